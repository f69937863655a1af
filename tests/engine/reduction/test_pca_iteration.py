"""A few components of a large table, which need no whole scatter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import PCA, config_context
from cuprep.reduction.components import axes

SHAPE = 540, 600


def noise(rng):
    return rng.normal(size=SHAPE) * np.geomspace(8, 1, SHAPE[1])


def factors(rng, sizes, blur):
    signal = (rng.normal(size=(SHAPE[0], len(sizes))) * sizes) @ rng.normal(size=(len(sizes), 600))
    return signal + blur * rng.normal(size=SHAPE)


ITERATED = {
    "noise": noise,
    "far from zero": lambda rng: noise(rng) + 1e5,
    "huge": lambda rng: noise(rng) * 1e25,
    "tiny": lambda rng: noise(rng) * 1e-25,
    "one strong factor": lambda rng: factors(rng, [300, 2, 1], 1),
    "rank five": lambda rng: factors(rng, [5, 4, 3, 2, 1], 0),
}
LEFT_TO_THE_SCATTER = {
    "nearly rank three": lambda rng: factors(rng, [3, 2, 1], 1e-6),
    "one column a million times the rest": lambda rng: noise(rng) * np.r_[1e6, np.ones(599)],
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ITERATED | LEFT_TO_THE_SCATTER)
def test_it_is_as_exact_as_a_full_decomposition(rng, monkeypatch, name, dtype):
    X = (ITERATED | LEFT_TO_THE_SCATTER)[name](rng).astype(dtype)
    if name in ITERATED:
        monkeypatch.delattr(axes, "_from_rows")
    pca = PCA(3).fit(X)
    _, sizes, vectors = np.linalg.svd(X - X.mean(axis=0, dtype=np.float64), full_matrices=False)
    variances = sizes**2 / (len(X) - 1)
    assert_allclose(pca.explained_variance_, variances[:3], rtol=2e-6)
    assert_allclose(pca.noise_variance_, variances[3:].mean(), rtol=1e-5)
    signs = np.sign((pca.components_ * vectors[:3]).sum(axis=1, keepdims=True))
    assert_allclose(pca.components_, vectors[:3] * signs, atol=2e-5 if X.dtype == "f4" else 1e-8)


def test_back_end_threads_row_order_and_memory_limit_change_nothing(backend, rng):
    X = noise(rng)
    found = PCA(2).fit(backend.put(X)).components_
    with config_context(n_threads=1):
        assert_array_equal(PCA(2).fit(backend.put(X)).components_, found)
    assert_allclose(PCA(2).fit(backend.put(X[::-1])).components_, found, atol=1e-9)
    with config_context(backend="cpu", memory_limit=X.nbytes):
        assert_allclose(PCA(2).fit(X).components_, found, atol=1e-9)


def test_equal_variances_are_all_found():
    X = np.eye(600)[np.arange(1200) % 600] * np.r_[[3] * 6, np.linspace(2, 1, 594)]
    expected = np.linalg.eigvalsh(np.cov(X, rowvar=False))[::-1]
    assert_allclose(PCA(7).fit(X).explained_variance_, expected[:7])


def with_variances(rng, variances, directions):
    """A table whose axes are the first `directions`, each less its parts along those before."""
    scores = rng.normal(size=(640, len(variances)))
    scores = np.linalg.qr(scores - scores.mean(axis=0))[0] * np.sqrt(639 * variances)
    return scores @ np.linalg.qr(directions.T)[0].T


SPECTRA = {
    "one just above many equals": np.r_[1.00004, np.ones(500), np.linspace(0.5, 0.1, 99)],
    "the largest comes fifth": np.r_[1, 0.99, 0.98, 0.97, 1.01, np.linspace(0.95, 0.1, 595)],
    "little is left": np.r_[1, np.full(599, 0.021 / 599)],
}


@pytest.mark.parametrize("name", SPECTRA)
def test_no_spectrum_misleads_it(rng, name):
    variances = np.sort(SPECTRA[name])[::-1]
    X = with_variances(rng, SPECTRA[name], np.random.default_rng(0).standard_normal((600, 600)))
    for dtype in np.float32, np.float64:
        pca = PCA(1).fit(X.astype(dtype))
        assert_allclose(pca.explained_variance_, variances[0], rtol=2e-6)
        assert_allclose(pca.noise_variance_, variances[1:].mean(), rtol=2e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_few_varying_columns_among_constant_ones(rng, dtype):
    X = np.zeros((640, 600), dtype)
    X[:, :3] = rng.normal(size=(640, 3))
    expected = np.linalg.eigvalsh(np.cov(X[:, :3], rowvar=False))[::-1]
    assert_allclose(PCA(2).fit(X).explained_variance_, expected[:2], rtol=1e-5)


def test_balanced_indicators_give_every_component_asked_for():
    for width in [*range(17, 80), 100]:
        count, X = width // 8, np.tile(np.eye(width), (2, 1))
        for wanted in 1, count:
            pca = PCA(wanted).fit(X)
            assert_allclose(pca.explained_variance_, np.full(wanted, 2 / (len(X) - 1)))
            assert_allclose(pca.components_ @ pca.components_.T, np.eye(wanted), atol=1e-12)
