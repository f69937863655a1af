"""FuzzyCMeans. What all clusterers promise is in test_clusterers.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from cuprep import FuzzyCMeans, KMeans
from tests.engine.containers import col
from tests.reference.clustering import blobs
from tests.reference.cmeans import log_memberships, next_centres, objective

IRIS = load_iris().data
R_CENTRES = [  # from R's cmeans
    [5.003966, 3.414092, 1.482810, 0.253544],
    [5.888868, 2.761046, 4.363857, 1.397266],
    [6.774933, 3.052359, 5.646684, 2.053509],
]


def fitted(X, k=3, m=2, **options):
    return FuzzyCMeans(k, m, random_state=0, **options).fit(X)


def test_the_published_centres_on_iris(backend, shared_data):
    X = np.loadtxt(shared_data / "iris_fisher.csv", delimiter=",", skiprows=1)[:, :4]
    assert_allclose(fitted(backend.put(X)).cluster_centers_, R_CENTRES, rtol=0, atol=2e-4)


def test_any_seed_and_row_order(rng):
    for seed in range(100):
        model = FuzzyCMeans(3, random_state=seed).fit(rng.permutation(IRIS))
        assert_allclose(model.cluster_centers_, R_CENTRES, rtol=0, atol=2e-4)


@pytest.mark.parametrize("m", [1.01, 2, 10])
def test_the_fit_is_a_fixed_point(backend, m):
    model = fitted(backend.put(IRIS), m=m)
    centres = model.cluster_centers_
    assert_allclose(next_centres(IRIS, centres, m), centres, atol=2e-5)
    assert_allclose(model.membership_, np.exp(log_memberships(IRIS, centres, m)), atol=1e-9)
    assert model.objective_ == pytest.approx(objective(IRIS, centres, m), rel=1e-9)
    assert_array_equal(model.labels_, model.membership_.argmax(axis=1))
    shares = model.set_params(m=3).predict_proba(backend.put(IRIS[::-1].copy()))
    assert isinstance(shares, backend.xp.ndarray)
    assert_allclose(backend.get(shares), model.membership_[::-1], atol=1e-12)


def test_little_fuzziness_is_k_means():
    model = fitted(IRIS, m=1.0001)
    hard = KMeans(3, init=model.cluster_centers_).fit(IRIS)
    assert_allclose(model.cluster_centers_, hard.cluster_centers_)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_units_change_nothing(backend, scale, offset):
    model, plain = fitted(IRIS * scale + offset), fitted(IRIS)
    assert model.n_iter_ == plain.n_iter_
    assert_allclose(model.membership_, plain.membership_, atol=1e-5)


def test_a_far_cluster_does_not_end_the_fit_early():
    model = fitted(np.vstack([IRIS, IRIS[:50] + 1e13]), 4)
    assert_allclose(model.cluster_centers_[:3], R_CENTRES, rtol=0, atol=2e-4)


@pytest.mark.parametrize("m", [1.01, 2, 10])
def test_repeated_centres_share_their_rows(backend, m):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = fitted(col([0.1, 0.1, 0.1, 0.7, 0.7]), m=m)
    assert_array_equal(model.membership_, [[0.5, 0.5, 0]] * 3 + [[0, 0, 1]] * 2)
    assert model.objective_ == 0


def test_collapse_is_reported(rng):
    with pytest.warns(ConvergenceWarning, match=r"clusters \(1\).*collapsed") as caught:
        fitted(rng.normal(size=(500, 30)))
    assert caught[0].filename == __file__


def test_rounds_from_given_centres(backend, rng):
    X, starts = blobs(rng), rng.normal(size=(3, 4))
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 rounds"):
        model = fitted(X, init=starts, max_iter=2)
    assert model.n_iter_ == 2
    assert_allclose(model.cluster_centers_, next_centres(X, next_centres(X, starts, 2), 2))


@pytest.mark.parametrize(
    "bad", [{"m": 1}, {"m": np.inf}, {"m": np.nan}, {"tol": -1}, {"init": "random"}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        fitted(IRIS, **bad)
