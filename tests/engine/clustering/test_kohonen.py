"""The Kohonen layer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import cluster
from sklearn.datasets import load_iris

from cuprep import KohonenNetwork
from cuprep_kernels.assign.competition import compete
from tests.engine.containers import col
from tests.reference.clustering import squared_distances


def test_the_winner_alone_moves_by_the_rate():
    weights, wins = col([0, 10]), np.ones(2)
    compete(col([4]), weights, wins, 0.25, 0, 100)
    assert (weights.ravel().tolist(), wins.tolist()) == ([1, 10], [2, 1])


def test_the_conscience_holds_back_a_frequent_winner():
    weights = col([0, 10])
    compete(col([4]), weights, np.array([9.0, 1.0]), 0.25, 0, 100)
    assert weights.ravel().tolist() == [0, 8.5]


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_clusters_of_unequal_size(backend, rng, seed):
    X = np.repeat(col([0, 30, 100]), [900, 80, 20], axis=0) + rng.normal(size=(1000, 1))
    network = KohonenNetwork(3, random_state=seed).fit(X)
    assert_allclose(np.sort(network.weights_.ravel()), [0, 30, 100], atol=0.7)


def test_it_is_nearly_as_tight_as_kmeans(backend):
    X = load_iris().data
    weights = KohonenNetwork(3, random_state=0).fit(X).weights_
    best = cluster.KMeans(3, n_init=10, random_state=0).fit(X).inertia_
    assert squared_distances(X, weights).min(axis=1).sum() < 1.02 * best


@given(
    values=st.lists(st.integers(-50, 50), min_size=6, max_size=30, unique=True),
    rate=st.sampled_from([0.01, 0.5, 1]),
    n_steps=st.sampled_from([1, 20, 500]),
)
def test_no_unit_is_dead(backend, values, rate, n_steps):
    X = col(values + values[:1] * 50) ** 3
    assert set(KohonenNetwork(6, rate, n_steps=n_steps, random_state=0).fit_predict(X)) == set(
        range(6)
    )


@pytest.mark.parametrize(
    ("name", "value"), [("n_units", 0), ("learning_rate", 0), ("learning_rate", 2), ("n_steps", 0)]
)
def test_bad_arguments(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        KohonenNetwork(**{name: value}).fit(np.eye(9))
