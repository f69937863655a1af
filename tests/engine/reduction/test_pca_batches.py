import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from cuprep import PCA

CHANGES = {
    "plain": lambda X: X,
    "scales": lambda X: X * np.logspace(-3, 3, X.shape[1]),
    "far": lambda X: X + 1.7e9,
    "int64": lambda X: (X * 1000).astype(np.int64) + 2**62,
    "collinear": lambda X: X[:, :1] + 1e-7 * X,
}


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("shape", "count"), [((60, 4), None), ((60, 4), 2), ((14, 20), 0.999999)])
def test_batches_give_one_fit(backend, rng, shape, count, change, start):
    X = CHANGES[change](rng.normal(size=shape))
    first, *others = np.split(X, [7, 8])
    pca = getattr(PCA(count if shape[0] > shape[1] else None), start)(backend.put(first))
    for batch in others:
        pca.set_params(n_components=count).partial_fit(backend.put(batch))
    whole = PCA(count).fit(X)
    assert pca.n_samples_ == len(X)
    for name in ("explained_variance_", "explained_variance_ratio_", "mean_"):
        assert_allclose(getattr(pca, name), getattr(whole, name), rtol=1e-5, err_msg=name)
    assert_allclose(pca.noise_variance_, whole.noise_variance_, rtol=1e-5)
    assert_allclose(pca.components_, whole.components_, atol=1e-5)


@pytest.mark.parametrize(("count", "least"), [(None, 2), (0.9, 2), (1, 2), (3, 3), ("mle", 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_may_come_one_at_a_time(backend, rng, count, least, dtype):
    X, pca = (rng.normal(size=(6, 4)) * [9, 5, 1, 1] + 100).astype(dtype), PCA(count)
    for n in range(1, len(X) + 1):
        pca = pickle.loads(pickle.dumps(pca.partial_fit(backend.put(X[n - 1 : n]))))
        if n < least:
            with pytest.raises(NotFittedError, match="more rows"):
                pca.transform(X)
        else:
            expected = PCA(count).fit(X[:n]).explained_variance_
            assert_allclose(pca.explained_variance_, expected, 1e-5, 1e-9, strict=True)
    assert_allclose(pca.transform(X), PCA(count).fit_transform(X), atol=1e-4)


def test_more_components_than_columns_are_refused_at_once():
    with pytest.raises(ValueError, match="n_components=3"):
        PCA(3).partial_fit([[1, 2]])


def test_a_wide_fit_that_dropped_components_cannot_go_on(rng):
    X = rng.normal(size=(6, 9))
    with pytest.raises(ValueError, match="start with partial_fit"):
        PCA(2).fit(X).partial_fit(X)


@pytest.mark.parametrize("noise", [1, 1e-7])
@pytest.mark.parametrize("shape", [(700, 600), (100, 3000)])
def test_a_few_components_of_many_columns_make_a_small_pickle(rng, shape, noise):
    X = rng.normal(size=(shape[0], 1)) + noise * rng.normal(size=shape)
    pca = PCA(2).fit(X)
    assert len(pickle.dumps(pca)) < 200 * shape[1]
    with pytest.raises(ValueError, match="start with partial_fit"):
        pca.partial_fit(X)


def test_a_wide_collinear_float32_fit_goes_on_accurately(backend, rng):
    X = rng.normal(size=(14, 1)) * rng.normal(size=20) + 1e-6 * rng.normal(size=(14, 20))
    X = X.astype(np.float32)
    pca = PCA().fit(backend.put(X[:7])).partial_fit(backend.put(X[7:]))
    exact = np.linalg.svd(X - X.mean(axis=0, dtype=np.float64), compute_uv=False)
    assert_allclose(pca.explained_variance_[:13], exact[:13] ** 2 / 13, rtol=1e-5)


def test_more_components_come_only_if_fit_resolved_them(rng):
    X = rng.normal(size=(20_000, 8)).astype(np.float32)
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    pca = PCA(1).fit(X[:10_000]).partial_fit(X[10_000:15_000])
    with pytest.raises(ValueError, match="too few digits"):
        pca.set_params(n_components=8).partial_fit(X[15_000:])
    pca.set_params(n_components=7).partial_fit(X[15_000:])
    assert_allclose(pca.explained_variance_, PCA(7).fit(X).explained_variance_, rtol=1e-5)
