"""Clusters of one column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster

import cuprep
from cuprep.algorithms import line_clusters
from cuprep.algorithms.line_clusters import kohonen_weights
from cuprep.base.arguments import stream_keys
from cuprep_kernels.runtime.by_column import sorted_rows

COLUMNS = {
    "normal": lambda rng: rng.normal(size=999),
    "skewed": lambda rng: rng.lognormal(0, 2, 2000),
    "heavy tails": lambda rng: rng.standard_cauchy(500),
    "far": lambda rng: rng.normal(size=500) + 1e9,
    "ties": lambda rng: np.array([0, 0.5, 2, 3, 9, 10]),
    "two values": lambda rng: np.array([1.0, 1, 1, 6, 6]),
    "constant": lambda rng: np.full(9, 3.0),
}


def kmeans_centres(values, starts):
    ordered = sorted_rows(values[None])
    return line_clusters.kmeans_centres(ordered, np.array([len(values)]), {0: starts})[0]


def even_starts(values, count):
    edges = np.linspace(values.min(), values.max(), count + 1)
    return (edges[1:] + edges[:-1]) / 2


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("name", COLUMNS)
def test_kmeans_agrees_with_scikit_learn(backend, rng, name, count):
    values = COLUMNS[name](rng)
    starts, given = even_starts(values, count), backend.put(values.copy())
    theirs = cluster.KMeans(count, init=starts[:, None]).fit(values[:, None])
    expected = np.sort(theirs.cluster_centers_[:, 0])
    assert_allclose(kmeans_centres(given, starts), expected, rtol=1e-14, atol=1e-10)
    assert_array_equal(backend.get(given), values)


def test_a_sentinel_blurs_no_other_centre(backend):
    values = np.array([-1e30, 1, 2, 10, 11])
    assert kmeans_centres(backend.put(values), values[[0, 1, 4]]).tolist() == [-1e30, 1.5, 10.5]


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_extreme_sizes(backend, rng, unit):
    values, starts = rng.normal(size=200), np.array([-1.0, 0, 1])
    plain, scaled = backend.put(values), backend.put(values * unit)
    assert_allclose(kmeans_centres(scaled, starts * unit) / unit, kmeans_centres(plain, starts))
    assert_allclose(kohonen_weights(scaled, 3, 0) / unit, kohonen_weights(plain, 3, 0))


def test_kohonen_weights_are_the_networks(backend, rng):
    values = rng.lognormal(size=300)
    network = cuprep.KohonenNetwork(4, random_state=7).fit(values[:, None])
    found = kohonen_weights(backend.put(values), 4, stream_keys(7, 1)[0])
    assert_allclose(found, np.sort(network.weights_[:, 0]))


def test_more_units_than_values(backend):
    values = backend.put(np.array([1, 6], np.float32))
    assert set(kohonen_weights(values, 4, 0)) == {1, 6}
    assert set(kmeans_centres(values, np.array([1.0, 2, 3, 4]))) == {1, 6}
