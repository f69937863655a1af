import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from cuprep_kernels.ranks import doubled_ranks, rank_scatter
from cuprep_kernels.runtime.matrix import Matrix


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_share_their_average_rank(backend, rng, dtype):
    X = np.c_[rng.normal(size=300), rng.integers(-2, 3, 300) * 0.0, rng.integers(0, 9, 300)]
    X = np.where(rng.random(X.shape) < 0.2, np.nan, X).astype(dtype)
    expected = np.nan_to_num(2 * rankdata(X, axis=0, nan_policy="omit"))
    assert_array_equal(backend.get(doubled_ranks(Matrix.of(backend.put(X)))).T, expected)


def test_each_pair_is_ranked_within_its_shared_rows(backend):
    ranks = np.uint32([[2, 5, 5, 8, 0], [8, 0, 2, 5, 5]])
    counts, products, squares = map(backend.get, rank_scatter(backend.put(ranks), np.full(2, 4)))
    assert_array_equal(counts, [[4, 3], [3, 4]])
    assert_array_equal(products, [[18, -4], [-4, 18]])
    assert_array_equal(squares, [[18, 8], [8, 18]])


@pytest.mark.cpu
@pytest.mark.parametrize("n_missing", [0, 1])
def test_sums_pass_64_bits(n_missing):
    n = 3_100_000
    ranks = np.zeros((2, n + n_missing), np.uint32)
    ranks[0, :n] = 2 * np.arange(1, n + 1)
    ranks[1, :n] = ranks[0, :n][::-1]
    total = float((n**3 - n) // 3)
    assert total > 2**63
    found = rank_scatter(ranks, np.full(2, n)).products
    assert_allclose(found, [[total, -total], [-total, total]], rtol=1e-13)
