import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import KMeans
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes


def blobs(n_rows=200):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, 3)) + 4 * rng.normal(size=(4, 3))[rng.integers(4, size=n_rows)]


def assert_same_fit(X, **options):
    expected = KMeans(4, random_state=1, **options).fit(X)
    with passes() as made:
        found = KMeans(4, random_state=1, **options).fit(partitioned(X))
    assert found.n_iter_ == expected.n_iter_
    assert found.inertia_ == pytest.approx(expected.inertia_)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(found.predict(partitioned(X)).compute(), expected.labels_)
    return len(made) - found.n_iter_


@each_collection
def test_given_centres_take_a_pass_a_round(backend, collection):
    assert assert_same_fit(in_memory(collection, blobs()), init=blobs()[:4], tol=0) <= 2


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n_rows", [200, 20_000])
def test_drawn_centres_are_those_in_memory(init, n_rows):
    assert assert_same_fit(blobs(n_rows), init=init, n_init=1, max_iter=3) <= 4


def test_empty_clusters_take_the_same_rows(backend):
    X = np.tile(blobs(20).round(), (5, 1))  # with ties across partitions
    assert_same_fit(X, init=[[0, 0, 0], [90, 90, 90], [99, 99, 99], [-99, 0, 0]])


def test_timestamps():
    assert_same_fit((blobs() * 1e4).astype(np.int64) + 2**60)


@each_collection
def test_results_are_lazy_and_no_labels_are_kept(collection):
    X = in_memory(collection, blobs())
    model = KMeans(4, random_state=0).fit(X[:50]).fit(partitioned(X))
    with pytest.raises(AttributeError, match="call predict"):
        _ = model.labels_
    assert b"dask" not in pickle.dumps(model)
    with passes() as made:
        distances = model.transform(partitioned(X))
        assert model.score(partitioned(X)) == pytest.approx(-model.inertia_)
    assert len(made) == 1
    assert_allclose(distances.compute(), model.transform(X))
    assert len(model.fit(X).labels_) == len(X)


def test_refusals_read_nothing():
    with passes() as made, pytest.raises(ValueError, match="initial centers"):
        KMeans(2, init=blobs()[:3]).fit(partitioned(blobs()))
    assert not made
