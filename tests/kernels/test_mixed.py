import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep_kernels.mixed import nearest_mixed, vote
from tests.reference import mixed as naive


def check(backend, X, categories, weight, k):
    codes = backend.put(np.ascontiguousarray(categories.T, np.int32))
    distances, rows = map(backend.get, nearest_mixed(backend.put(X), codes, weight, k))
    true_distances, true_rows = naive.nearest(X, categories, weight, k)
    assert_array_equal(rows, true_rows)
    assert_allclose(distances, true_distances, rtol=1e-12)


@pytest.mark.parametrize(("n_rows", "k"), [(2, 1), (33, 32), (333, 5)])
@pytest.mark.parametrize("weight", [0.01, 0.7, 30.0])
def test_the_nearest_rows(backend, rng, n_rows, k, weight):
    X = rng.normal(1e4, 1, (n_rows, 3)).astype(np.float32)
    check(backend, X, rng.integers([2, 7, 100], size=(n_rows, 3)), weight, k)


@pytest.mark.parametrize("n_values", [1, 2, 5])
def test_ties_go_to_the_earlier_row(backend, rng, n_values):
    X = rng.integers(n_values, size=(300, 2)).astype(float)
    check(backend, X, rng.integers(n_values, size=(300, 2)), 1.0, 4)


def test_the_commonest_code_wins_and_ties_are_fair(backend):
    codes = np.array([[9, 1, 2, 2, 3, 2], [9, 4, 5, 6, 5, 4]], np.uint8)
    neighbors, seeds = np.array([[1, 2, 3, 4, 5]]), np.zeros(2000, np.int64)
    winners = backend.get(vote(*map(backend.put, (codes, neighbors, seeds)), 7))
    clear, tied = np.take_along_axis(codes, winners, axis=1)
    assert set(clear) == {2}
    assert set(tied) == {4, 5}
    assert (tied == 4).mean() == pytest.approx(0.5, abs=0.04)
