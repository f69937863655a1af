import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuprep_kernels.neighbors import METRICS, cpu, cpu_products, cpu_search, embed, nearest
from tests.reference import hard_tables
from tests.reference import neighbors as naive


def search(backend, X, k, metric="euclidean", queries=None):
    def embedded(rows):
        rows = rows.astype(np.result_type(rows.dtype, np.float32))
        return embed(backend.put(rows), np.zeros(rows.shape[1]), METRICS[metric])

    queries = None if queries is None else embedded(queries)
    return map(backend.get, nearest(embedded(X), queries, k, METRICS[metric]))


def check(backend, X, k, metric="euclidean", queries=None, n_checked=400):
    """Distances must be the smallest, and belong to the rows listed, which are all different."""
    distances, rows = search(backend, X, k, metric, queries)
    asked = X if queries is None else queries
    for i in np.unique(np.linspace(0, len(asked) - 1, n_checked).astype(int)):
        true = naive.distances(X, asked[i], metric)
        if queries is None:
            true[i] = np.inf
        assert_allclose(distances[i], np.sort(true)[:k], rtol=1e-12, atol=1e-300)
        assert_allclose(distances[i], true[rows[i]], rtol=1e-12, atol=1e-300)
        assert len(set(rows[i])) == k


@pytest.fixture
def sweeping(backend, monkeypatch):
    """Makes small tables take the path of large ones."""
    if backend.name == "cpu":
        without_pruning(monkeypatch)
        monkeypatch.setattr(cpu_search, "_products_pay", lambda _: False)
    else:
        monkeypatch.setattr("cuprep_kernels.neighbors.cuda_sweep.LEAST_ROWS", 256)
    return backend


def without_pruning(monkeypatch):
    monkeypatch.setattr(cpu, "few_queries", lambda _: 0)
    monkeypatch.setattr(cpu_search, "_LEAST_TO_PROBE", 256)
    monkeypatch.setattr(cpu_search, "_PRUNED_SHARE", 0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n_rows", "width", "k"), [(2, 2, 1), (33, 3, 32), (700, 2, 7), (300, 21, 40)]
)
def test_walk(backend, rng, n_rows, width, k, dtype, metric):
    X = rng.normal(size=(n_rows + 50, width)).astype(dtype)
    metric = "euclidean" if metric == "cosine" and width == 2 else metric  # angles there cancel
    check(backend, X[:n_rows], k, metric)
    check(backend, X[:n_rows], k, metric, queries=3 * X[n_rows:])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [9, 50, 70, 128])
def test_sweep(sweeping, rng, width, metric):
    X = rng.normal(size=(650, width)).astype(np.float32)
    check(sweeping, X[:581], 6, metric)
    check(sweeping, X[:581], 6, metric, queries=X[581:])


@pytest.mark.parametrize("table", hard_tables.FOR_NEIGHBORS, ids=lambda table: table.__name__)
def test_sweep_on_hard_tables(sweeping, rng, table):
    check(sweeping, table(rng, 600), 10)


@pytest.mark.parametrize("size", [1e-30, 1e-21, 1e25])
def test_squares_that_leave_float32(sweeping, rng, size):
    check(sweeping, (rng.normal(size=(400, 12)) * size).astype(np.float32), 5)


def test_pairs_at_the_very_edge_of_a_filter(sweeping, rng):
    """All rows lie almost equally far from the query, and far from the table's centre."""
    directions = rng.normal(size=(900, 48))
    shell = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    shell *= 1 + 2e-3 * rng.random((900, 1))
    query = rng.normal(size=(1, 48))
    X = np.vstack([query + shell, rng.normal(size=(1200, 48))]).astype(np.float32)
    check(sweeping, X, 5, queries=query.astype(np.float32))


@pytest.mark.parametrize(
    "table", [*hard_tables.FOR_NEIGHBORS, None], ids=lambda t: t and t.__name__
)
def test_large_tables(backend, rng, table):
    n_rows = 700 if backend.emulated else 100_000
    if backend.name == "cpu":
        n_rows = 2000 if backend.is_plain else 6000
    X = table(rng, n_rows) if table else rng.standard_normal((n_rows, 64), np.float32)
    check(backend, X, 20, n_checked=60)


def close_tenths(rng, n_rows):
    """They nearly tie, and the cluster far away is too tight for a product to tell apart."""
    return rng.integers(0, 3, (n_rows, 301)) / 10 + 1e4 * (rng.random((n_rows, 1)) < 0.4)


@pytest.mark.parametrize("table", [*hard_tables.FOR_NEIGHBORS, close_tenths])
@pytest.mark.parametrize("is_flat", [False, True])
def test_products_give_the_bits_of_the_walk(rng, monkeypatch, table, is_flat):
    X = table(rng, 700)
    X = X.astype(np.result_type(X.dtype, np.float32))
    searches = [(None, 1, 0), (None, 30, 0), (X[::2] + 1, 7, 0), (X[:3], 699, METRICS["cosine"])]
    monkeypatch.setattr(cpu_search, "_products_pay", lambda _: False)
    expected = [nearest(X, *search) for search in searches]
    without_pruning(monkeypatch)
    monkeypatch.setattr(cpu, "few_queries", lambda _: 700 * is_flat)
    monkeypatch.setattr(cpu_search, "_products_pay", lambda _: True)
    monkeypatch.setattr(cpu_products, "_BLOCK_ROWS", 288)
    for search, lists in zip(searches, expected, strict=True):
        assert_array_equal(nearest(X, *search), lists)


def test_without_tensor_cores(virtual_gpu, rng, monkeypatch):
    monkeypatch.setattr("cuprep_kernels.neighbors.cuda_sweep.LEAST_ROWS", 256)
    virtual_gpu.set_compute_capability("75")
    check(virtual_gpu, rng.normal(size=(400, 20)), 5)


@given(st.integers(2, 150), st.integers(1, 5), st.integers(1, 4), st.integers(1, 30))
def test_ties_go_to_the_earlier_row(backend, n_rows, width, n_values, k):
    X = np.random.default_rng(n_rows).integers(n_values, size=(n_rows, width))
    k = min(k, n_rows - 1)
    assert_array_equal(list(search(backend, X, k)), naive.kneighbors(X, k))


def test_both_back_ends_get_the_same_bits(backend, rng):
    """Tenths are not exact, so only the same arithmetic orders their near-ties in the same way."""
    X = rng.integers(0, 5, (500, 7)) / 10
    assert_array_equal(list(search(backend, X, 9)), nearest(X, None, 9, METRICS["euclidean"]))
