import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import config_context
from cuprep_kernels import order
from cuprep_kernels.moments import moments
from cuprep_kernels.order import order_statistics, quantiles
from cuprep_kernels.order.definitions import METHODS
from cuprep_kernels.runtime.matrix import Matrix
from tests.kernels.inputs import each_float, each_layout, matrix


def awkward_columns(rng, n, dtype):
    normal, coin, limits = rng.normal(size=n), rng.random(n), np.finfo(dtype)
    columns = [
        normal,
        np.sort(normal) + 1e6,
        np.exp(6 * normal),
        rng.integers(0, 4, n),
        np.where(coin < 0.7, 0.0, normal) * rng.choice([-1, 1], n),
        np.where(coin < 0.4, -1e30, normal),
        np.where(coin < 0.3, np.nan, normal),
        np.where(coin < 0.99, np.nan, normal),
        np.full(n, np.nan),
        np.full(n, 0.7),
        1 + limits.eps * rng.integers(0, 9, n),
        limits.smallest_subnormal * rng.integers(-50, 50, n),
        np.sign(normal) * 2.0 ** rng.uniform(limits.minexp, limits.maxexp - 1, n),
        np.where(coin < 0.5, limits.min, limits.max),
        np.where(np.arange(n) % (n // 255 | 1) == 0, 5, normal * 1e9),  # misleads the sample
    ]
    return np.column_stack(columns).astype(dtype)


def check_ranks(backend, X, shares, layout="rows"):
    with matrix(backend, X, layout) as numbers:
        summary = moments(numbers)
        ranks = (shares[:, None] * np.maximum(summary.n_values - 1, 0)).astype(np.int64)
        found = order_statistics(numbers, summary, ranks)
    assert found.dtype == np.float64
    assert_array_equal(found, np.take_along_axis(np.sort(X, axis=0), ranks, axis=0))
    assert not np.signbit(found[found == 0]).any()


@pytest.mark.parametrize(("n_rows", "n_ranks"), [(1, 2), (300, 9), (5003, 5), (20_001, 300)])
@each_layout
@each_float
def test_agrees_with_sorting(backend, rng, n_rows, n_ranks, layout, dtype):
    shares = rng.permutation(np.linspace(0, 1, n_ranks))
    check_ranks(backend, awkward_columns(rng, n_rows, dtype), shares, layout)


@pytest.mark.parametrize("n_ranks", [3, 70])
@each_float
def test_each_kind_of_column_by_itself(backend, rng, n_ranks, dtype):
    """With no tied column beside it, a column gets buckets of another kind."""
    for column in awkward_columns(rng, 5003, dtype).T:
        check_ranks(backend, column[:, None].copy(), np.linspace(0.01, 0.99, n_ranks))


@given(cells=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=30))
def test_ties_that_the_sample_misses(backend, cells):
    rng = np.random.default_rng(0)
    X = rng.choice(cells, (2550, 2))
    X[::11] = rng.normal(size=X[::11].shape)
    check_ranks(backend, X, rng.random(6))


@pytest.mark.parametrize("shape", [(150_000, 1), (200_000, 3), (2100, 259), (1000, 300)], ids=str)
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_many_chunks_and_many_columns(backend, rng, shape, layout):
    X = rng.normal(size=shape).astype(np.float32)
    X[::2, -1] = X[::2, -1].round()
    check_ranks(backend, X, np.array([0.1, 0.5, 0.5, 0.999]), layout)


def test_a_table_beyond_the_memory_limit(backend, rng):
    with config_context(memory_limit=200_000):
        X = awkward_columns(rng, 6000, np.float64)
        check_ranks(backend, X, np.linspace(0, 1, 7), "columns")


@given(
    cells=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=30),
    seed=st.integers(0, 99),
)
def test_any_values_with_any_ties(backend, monkeypatch, cells, seed):
    monkeypatch.setattr(order, "SHORT_ROWS", 0)
    rng = np.random.default_rng(seed)
    check_ranks(backend, rng.choice(cells, (700, 2)), rng.random(6))


def test_large_integers_are_exact_about_their_origin(backend, rng):
    X = 2**62 + rng.permutation(3001)[:, None]
    with matrix(backend, X) as numbers:
        median = quantiles(numbers, moments(numbers), [0.5]).item()
        assert int(numbers.origin.item()) + int(median) == 2**62 + 1500


@pytest.mark.parametrize("method", METHODS)
def test_every_method_agrees_with_numpy(backend, rng, method):
    X = rng.normal(size=(41, 41))
    X[np.tril_indices(41, -1)] = np.nan
    shares = np.r_[np.linspace(0, 1, 21), np.arange(9) / 8, rng.random(5)]
    with matrix(backend, X) as numbers:
        found = quantiles(numbers, moments(numbers), shares, method)
    assert_allclose(found, np.nanquantile(X, shares, axis=0, method=method), rtol=1e-14)


def test_an_unknown_method_is_named():
    X = Matrix.of(np.ones((3, 1)))
    with pytest.raises(ValueError, match="not 'best'"):
        quantiles(X, moments(X), [0.5], "best")


@pytest.mark.parametrize("n_shares", [3, 255])
@pytest.mark.parametrize("decimals", [0, 9])
def test_memory_is_under_a_quarter_of_the_table(rng, n_shares, decimals):
    X = Matrix.of(rng.normal(size=(1_000_000, 4)).round(decimals))
    with config_context(n_threads=2):
        summary, shares = moments(X), np.linspace(0.1, 0.9, n_shares)
        quantiles(X, summary, shares)
        tracemalloc.start()
        quantiles(X, summary, shares)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4
