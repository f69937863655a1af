import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import cuprep
from cuprep import NearestNeighbors
from cuprep_kernels import neighbors as op
from tests.reference import neighbors as naive

WEIGHTS = np.array([0.5, 3])
METRICS = [
    ("cosine", {}),
    ("sqeuclidean", {}),
    ("correlation", {}),
    ("haversine", {}),
    ("minkowski", {"p": 1, "w": WEIGHTS}),
    ("seuclidean", {"V": WEIGHTS}),
    ("mahalanobis", {"VI": np.array([[2.0, -1], [-1, 1]])}),
]


def assert_within(found, distances, radii):
    """`found` has the rows within each radius, in their own order."""
    for lengths, rows, true, radius in zip(*found, distances, radii, strict=True):
        assert_array_equal(rows, np.flatnonzero(true <= radius))
        assert_allclose(lengths, true[rows], atol=1e-12)


@pytest.mark.parametrize(("metric", "parameters"), METRICS)
def test_each_metric_is_that_of_scipy(backend, rng, metric, parameters):
    X, queries = np.split(rng.normal(size=(90, 4 if metric == "correlation" else 2)), [80])
    between = haversine_distances if metric == "haversine" else cdist
    true = between(queries, X, *[metric] * (between is cdist), **parameters)
    search = NearestNeighbors(metric=metric, p=None, metric_params=parameters).fit(backend.put(X))
    distances, rows = map(backend.get, search.kneighbors(backend.put(queries)))
    assert_array_equal(rows, true.argsort()[:, :5])
    assert_allclose(distances, np.sort(true)[:, :5], atol=1e-12)
    radii = np.linspace(0, 4, 10)
    assert_within(search.radius_neighbors(backend.put(queries), radii), true, radii)


@settings(max_examples=8)
@given(st.integers(2, 90), st.integers(1, 3), st.integers(1, 30), st.sampled_from([0, 1, np.inf]))
def test_ties_and_copies(backend, monkeypatch, n_rows, n_values, k, radius):
    monkeypatch.setattr("cuprep_kernels.neighbors.radius._MOST_ROOM", 20)
    X, k = np.random.default_rng(n_rows).integers(n_values, size=(n_rows, 2)), min(k, n_rows - 1)
    search, true = NearestNeighbors(n_neighbors=2, radius=radius).fit(X), cdist(X, X)
    assert_array_equal(search.kneighbors(n_neighbors=k), naive.kneighbors(X, k))
    assert_array_equal(search.kneighbors(X, k)[1], true.argsort(kind="stable")[:, :k])
    np.fill_diagonal(true, np.nan)
    assert_within(search.radius_neighbors(), true, [radius] * n_rows)
    for rows, lengths in zip(search.radius_neighbors(sort_results=True)[1], true, strict=True):
        assert_array_equal(rows, lengths.argsort(kind="stable")[: len(rows)])


@pytest.mark.parametrize("width", [2, 70])
def test_radii_that_take_in_few_rows_and_many(cpu_kernels, rng, width):
    X = rng.normal(size=(2100, width))
    true = cdist(X[:600], X)
    radii = np.sort(true)[np.arange(600), np.arange(600) % 300] + 1e-9
    assert_within(NearestNeighbors().fit(X).radius_neighbors(X[:600], radii), true, radii)


def test_the_index_is_built_once_and_never_saved(backend, rng, monkeypatch):
    X = rng.normal(size=(200, 3))
    search = NearestNeighbors().fit(X)
    saved, first = pickle.dumps(search), search.kneighbors(X[:3])
    with monkeypatch.context() as patch:
        patch.delattr(op, "grow")
        search.kneighbors(n_neighbors=50)
        search.radius_neighbors(X)
    assert pickle.dumps(search) == saved
    assert_array_equal(pickle.loads(saved).kneighbors(X[:3]), first)
    assert search.fit(X[::-1]).kneighbors(X[:1], 1)[1].item() == 199


def test_large_integers_keep_their_differences(backend):
    search = NearestNeighbors(n_neighbors=1).fit(2**62 + np.array([[0], [3], [7]]))
    assert_array_equal(search.kneighbors(), [[[3], [3], [4]], [[1], [0], [1]]])
    assert search.radius_neighbors([[2**62 + 6]])[1][0].tolist() == [2]


def test_rows_that_overfill_the_gpu(virtual_gpu, rng, monkeypatch):
    monkeypatch.setattr("cuprep_kernels.neighbors.blocks.LEAST_ROWS", 64)
    X = rng.normal(size=(150, 2))
    with cuprep.config_context(memory_limit=2000):
        search = NearestNeighbors().fit(X)
        assert_allclose(search.kneighbors(), naive.kneighbors(X, 5))
        assert_within(search.radius_neighbors(X[:4]), cdist(X[:4], X), [1] * 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "chebyshev"}, "metric must be .*'cosine'.* not 'chebyshev'"),
        ({"p": 3}, "p must be a number that is 1 or 2"),
        ({"metric": "cosine", "metric_params": {"w": 1}}, "'w', which 'cosine' does not take"),
        ({"metric_params": {"w": [1, -1, 1]}}, "weights of at least 0"),
        ({"metric": "seuclidean"}, r"needs metric_params\['V'\]"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(3)}}, "positive definite"),
        ({"metric": "haversine"}, "a latitude and a longitude"),
    ],
)
def test_a_metric_that_it_lacks_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**arguments).fit(np.eye(3))


@pytest.mark.parametrize("radius", [None, -1, np.nan, [1, 2]])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises(ValueError, match="radius must be"):
        NearestNeighbors(radius=None).fit(np.eye(3)).radius_neighbors(radius=radius)
