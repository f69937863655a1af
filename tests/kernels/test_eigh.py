import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuprep_kernels.eigh import eigh, fix_signs


@pytest.mark.parametrize("n_wanted", [1, 3, 40])
def test_agrees_with_numpy(backend, rng, n_wanted):
    X = rng.normal(size=(100, 40))
    values, vectors = eigh(backend.put(X.T @ X), n_wanted)
    assert_allclose(values, np.linalg.eigvalsh(X.T @ X)[::-1][:n_wanted])
    assert_allclose(vectors @ X.T @ X, values[:, None] * vectors, atol=1e-10)
    assert (vectors.max(axis=1) > -vectors.min(axis=1)).all()


@pytest.mark.parametrize("width", [6, 40])
def test_small_values_survive_columns_of_very_different_scale(backend, rng, width):
    """The determinant is the product of the values, and is known exactly for scaled columns."""
    X, scales = rng.normal(size=(200, width)), rng.permutation(np.logspace(-4, 4, width))
    values, _ = eigh(backend.put((X * scales).T @ (X * scales)), width)
    expected = np.linalg.slogdet(X.T @ X)[1] + 2 * np.log(scales).sum()
    assert np.log(values).sum() == pytest.approx(expected, abs=1e-7)


def test_no_value_is_negative(backend, rng):
    X = rng.normal(size=(3, 20))
    assert (eigh(backend.put(X.T @ X), 20)[0] >= 0).all()


def test_rounding_does_not_choose_the_sign():
    assert (fix_signs(np.array([[-1, 1 + 1e-15], [-1 - 1e-15, 1]]))[:, 0] > 0).all()
