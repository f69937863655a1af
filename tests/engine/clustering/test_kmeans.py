"""KMeans against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import load_iris
from sklearn.utils import estimator_checks

from cuprep import KMeans
from tests.engine.containers import LIBRARIES, col, frame, library_of, names_of, values_of
from tests.reference.clustering import blobs, squared_distances


def assert_agrees(X, init, **options):
    ours, theirs = (
        kind(len(init), init=init, **options).fit(X) for kind in (KMeans, cluster.KMeans)
    )
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=1e-10, atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-10)
    assert ours.score(X[::2]) == pytest.approx(theirs.score(X[::2]), rel=1e-10)


def test_an_empty_cluster_takes_the_farthest_row(backend, rng):
    X = blobs(rng)
    assert_agrees(X, np.vstack([X[:2], X[:1] + 1000]))


def test_real_data(backend, shared_data):
    X = np.genfromtxt(shared_data / "penguins.csv", delimiter=",", usecols=range(2, 6))
    X = X[~np.isnan(X).any(axis=1)]
    assert_agrees(X, X[[0, 100, 200, 300]] + 0.123)


def test_the_known_optimum_on_iris(backend):
    model = KMeans(3, n_init=10, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(78.85144, abs=1e-5)
    assert sorted(np.bincount(model.labels_)) == [38, 50, 62]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_mean_inertia_is_within_a_hundredth(rng, init):
    X = rng.lognormal(size=(1000, 5))
    ours, theirs = (
        np.mean([kind(12, init=init, n_init=1, random_state=s).fit(X).inertia_ for s in range(30)])
        for kind in (KMeans, cluster.KMeans)
    )
    assert ours < 1.01 * theirs


def test_the_sample_for_seeding_misses_no_far_row(rng):
    X = rng.normal(size=(200_000, 2))
    X[[5, 70_000, 150_000]] = [[1e4, 0], [0, 1e4], [-1e4, 0]]
    model = KMeans(4, max_iter=1, random_state=0).fit(X)
    assert sorted(np.bincount(model.labels_)) == [1, 1, 1, len(X) - 3]


def test_random_starts_are_different_rows(backend):
    model = KMeans(6, init="random", n_init=1, max_iter=1, random_state=3).fit(col(range(6)))
    assert (model.inertia_, sorted(model.labels_)) == (0, list(range(6)))


def test_a_callable_start(backend, rng):
    X, calls = blobs(rng), []

    def first_rows(rows, count, random_state):
        calls.append(random_state.randint(2**30))
        return rows[:count]

    model = KMeans(4, init=first_rows, random_state=0).fit(backend.put(X))
    assert len(set(calls)) == 10
    assert_allclose(model.cluster_centers_, KMeans(4, init=X[:4]).fit(X).cluster_centers_)


def test_a_start_of_large_integers(backend):
    X = col([0, 1, 2, 20, 21, 22], np.int64) + 2**62
    model = KMeans(2, init=X[[5, 0]]).fit(X)
    assert (model.labels_.tolist(), model.inertia_) == ([1, 1, 1, 0, 0, 0], 4)


def test_row_order_changes_nothing_from_a_given_start(backend, rng):
    X = blobs(rng)
    first, second = (KMeans(5, init=X[:5]).fit(rows) for rows in (X, rng.permutation(X)))
    assert_allclose(first.cluster_centers_, second.cluster_centers_, rtol=1e-12)


def test_distances_stay_on_the_device(backend, rng):
    X, model = blobs(rng).astype(np.float32), KMeans(3, random_state=0)
    found = model.fit_transform(backend.put(X))
    assert isinstance(found, backend.xp.ndarray)
    assert found.dtype == np.float32
    assert_allclose(backend.get(found) ** 2, squared_distances(X, model.cluster_centers_), 1e-5)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_gives_a_frame(backend, rng, library):
    X = blobs(rng)
    found = KMeans(2, init=X[:2]).fit_transform(frame(library, X))
    assert (library_of(found), names_of(found)) == (library, ["kmeans0", "kmeans1"])
    assert_allclose(values_of(found), cluster.KMeans(2, init=X[:2]).fit_transform(X))


@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_output_checks(check):
    getattr(estimator_checks, check)("KMeans", KMeans(3))


def test_verbose_prints_each_round(capsys):
    KMeans(2, init=[[0], [5]], verbose=1).fit(col([1, 3, 10, 12]))
    assert capsys.readouterr().out.startswith("Iteration 0, inertia 79.0.\nIteration 1")


def test_a_given_start_is_tried_once():
    with pytest.warns(RuntimeWarning, match="only one init"):
        KMeans(2, init=[[0], [5]], n_init=3).fit(col([1, 3, 10]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "best"}, "init must be"),
        ({"init": [0, 1]}, "init must be a table"),
        ({"init": [[0]]}, "number of clusters 2"),
        ({"init": [[0, 1], [2, 3]]}, "number of features of the data 1"),
        ({"init": [[0], [np.nan]]}, "init has missing"),
        ({"n_init": 0}, "n_init must be"),
        ({"tol": -1}, "tol must be"),
        ({"algorithm": "full"}, "algorithm must be"),
    ],
    ids=str,
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, **options).fit(col([1, 2, 3]))
