from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.utils import estimator_checks

from cuprep import SubsetSelector
from cuprep.reduction.subsets import trials
from cuprep.reduction.subsets.wilks import WilksScorer
from tests.engine.containers import LIBRARIES, frame, library_of, series
from tests.reference import subsets as reference

SEARCHES = ["forward", "backward", "annealing", "genetic"]
each_search = pytest.mark.parametrize("search", SEARCHES)
each_target = pytest.mark.parametrize("n_classes", [0, 3], ids=["numeric", "classes"])


def kept(X, y, *arguments, **options):
    return SubsetSelector(*arguments, **options).fit(X, y).get_support(indices=True).tolist()


def planted(rng, n_classes, n_rows=200, n_columns=8):
    """The first three columns are the signal."""
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, :3].sum(axis=1) + 0.3 * rng.normal(size=n_rows)
    return X, np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]) if n_classes else y


def quick(search):
    return {
        "search": search,
        "random_state": 0,
        "n_trials": 300 if search in SEARCHES[2:] else None,
    }


@pytest.mark.parametrize("n_classes", [0, 2, 4, 10])
@pytest.mark.parametrize("search", SEARCHES[:3])
def test_searches_and_scores_follow_their_definitions(backend, rng, search, n_classes):
    X, y = planted(rng, n_classes)
    X = X @ rng.normal(size=(8, 8))
    expected = getattr(reference, search, reference.exhaustive)(X, y, 4)
    fitted = SubsetSelector(4, search).fit(backend.put(X), backend.put(y))
    assert fitted.get_support(indices=True).tolist() == expected
    (wilks,) = reference.lambdas(X, y, [expected])
    assert fitted.score_ == pytest.approx(wilks if n_classes else 1 - wilks, abs=1e-7)
    assert fitted.criterion_ == ("wilks" if n_classes else "r2")
    assert fitted.n_subsets_scored_ == {"forward": 26, "backward": 27, "annealing": 70}[search]


@each_target
@pytest.mark.parametrize("path", ["growing", "shrinking"])
def test_costs_along_a_long_path_are_those_of_a_fresh_fit(rng, monkeypatch, n_classes, path):
    scorers = []
    monkeypatch.setattr(trials, "forward", lambda scorer: scorers.append(scorer) or scorer((0,)))
    X, y = planted(rng, n_classes, 400, 140)
    kept(X + X[:, ::-1] / 2, y, 1, "genetic", n_trials=1)
    for subset, cost in getattr(scorers[0], path)():
        assert not subset or cost == pytest.approx(scorers[0]._measure(subset), abs=1e-9)


@cache
def trap_and_best(name, *arguments):
    X, y = reference.trap(getattr(reference, name), *arguments)
    return X, y, reference.exhaustive(X, y, 4)


@pytest.mark.parametrize("search", SEARCHES[2:])
@pytest.mark.parametrize(
    ("trap", "least"),
    [
        (("suppressors", 2), 9),
        (("decoys", 0), 9),
        (("pair_beside_two", 2), 9),
        (("totals", 0), 9),
        (("factors", 0, 3, 200), 8),
        (("bands", 0, 0, 200), 8),
    ],
    ids=str,
)
@pytest.mark.rotates("search")
def test_random_search_finds_what_greedy_search_misses(monkeypatch, trap, least, search):
    X, y, best = trap_and_best(*trap)
    assert kept(X, y, 4) != best
    if kept(X, y, 4, "backward") == best:  # the search must then do without that start
        monkeypatch.setattr(trials, "backward", trials.forward)
    fits = [SubsetSelector(4, search, random_state=seed).fit(X, y) for seed in range(10)]
    assert sum(fit.get_support(indices=True).tolist() == best for fit in fits) >= least
    assert max(fit.n_subsets_scored_ for fit in fits) <= 5000


@each_search
def test_no_subset_is_measured_twice(rng, monkeypatch, search):
    seen, measure = [], WilksScorer._measure
    monkeypatch.setattr(WilksScorer, "_measure", lambda me, s: seen.append(s) or measure(me, s))
    fitted = SubsetSelector(4, **quick(search)).fit(*planted(rng, 0, n_columns=14))
    assert len(seen) == len(set(seen)) < fitted.n_subsets_scored_


@each_search
@each_target
@pytest.mark.parametrize(("n_rows", "n_columns"), [(100, 23), (2000, 23), (100, 300)])
def test_without_k_the_signal_stays_and_noise_goes(rng, search, n_classes, n_rows, n_columns):
    for _ in range(5):
        found = kept(*planted(rng, n_classes, n_rows, n_columns), **quick(search))
        assert found[:3] == [0, 1, 2]
        assert len(found) <= 4


@each_search
def test_nothing_is_kept_of_pure_noise(rng, search):
    assert kept(rng.normal(size=(300, 20)), rng.normal(size=300), **quick(search)) == []


@each_search
@each_target
def test_constant_and_collinear_columns(rng, search, n_classes):
    X, y = planted(rng, n_classes, n_columns=4)
    X = np.c_[np.full(len(X), 0.1), X, X[:, 0], 3 * X[:, 1] + 1]
    assert kept(X, y, **quick(search)) == [1, 2, 3]
    assert kept(X, y, 4, **quick(search)) == [1, 2, 3, 4]
    assert [len(kept(X, y, k, **quick(search))) for k in (5, 6, 7)] == [5, 6, 7]
    assert kept(np.ones((len(y), 3)), y, **quick(search)) == []


@each_search
def test_perfect_fits(backend, rng, search):
    X, y = planted(rng, 3)
    X[:, 5] = y == 0
    X[:, 6] = (y == 1) + 0.2 * X[:, 6]
    assert {5, 6} <= set(kept(X, y, **quick(search))) <= {0, 1, 2, 5, 6}
    assert kept(X, y == 0, **quick(search)) == [5]
    assert kept(X, X[:, 1] - X[:, 4], **quick(search)) == [1, 4]


@each_search
def test_more_kept_columns_than_rows(rng, search):
    assert len(kept(*planted(rng, 0, 6, 30), 12, **quick(search))) == 12


def test_many_whole_numbers_are_not_classes_unasked(rng):
    X, y = planted(rng, 0)
    y = (4 * y).astype(int)
    with pytest.warns(UserWarning, match="target='classes'"):
        assert SubsetSelector().fit(X, y).criterion_ == "r2"
    assert SubsetSelector(target="numeric").fit(X, y + 2**60).score_ > 0.9
    assert SubsetSelector(target="classes").fit(X, y).criterion_ == "wilks"


def test_iris(backend, shared_data):
    data = np.loadtxt(shared_data / "iris_fisher.csv", delimiter=",", skiprows=1)
    X, names = data[:, :4], np.array(["setosa", "versicolor", "virginica"])[data[:, 4].astype(int)]
    assert kept(X, names, 2) == [1, 2]
    (wilks,) = reference.lambdas(X, names, [range(4)])
    assert SubsetSelector(4).fit(X, names).score_ == pytest.approx(wilks)


@given(st.integers(0, 999), st.sampled_from(SEARCHES), st.sampled_from([0, 3]))
def test_row_order_and_units_change_nothing(seed, search, n_classes):
    rng = np.random.default_rng(seed)
    (X, y), rows = planted(rng, n_classes, n_columns=14), rng.permutation(200)
    moved = (X[rows] + 1000) * 10.0 ** rng.integers(-9, 9, 14)
    assert kept(moved, y[rows], 5, **quick(search)) == kept(X, y, 5, **quick(search))


@pytest.mark.parametrize("search", SEARCHES[:2])
def test_cross_validation_agrees_with_scikit_learn(rng, search):
    (X, y), model = planted(rng, 3, n_columns=4), NearestCentroid()
    options = {"cv": 2, "scoring": "balanced_accuracy"}
    peer = SequentialFeatureSelector(model, n_features_to_select=2, direction=search, **options)
    ours = SubsetSelector(2, search, model, **options).fit(X, y)
    assert ours.get_support().tolist() == peer.fit(X, y).get_support().tolist()
    assert ours.score_ == pytest.approx(
        cross_val_score(model, ours.transform(X), y, **options).mean()
    )


@pytest.mark.parametrize("search", ["forward", "annealing", "genetic"])
def test_cross_validation_picks_k(rng, search):
    X, y = planted(rng, 0, n_columns=5)
    options = {"cv": KFold(2).split(X), "n_trials": None if search == "forward" else 8}
    assert kept(X, y, None, search, LinearRegression(), 0, **options)[:3] == [0, 1, 2]


class Constant(LinearRegression):
    def fit(self, X, y):
        return self


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_estimator_gets_the_callers_container(library):
    def has_town(model, X, y):
        assert library_of(X) == library_of(y) == library
        return float("town" in getattr(X, "column_names", X.columns))

    X = frame(library, {"age": [1.0, None, 3.0, 4.0], "town": list("abab")})
    assert kept(X, series(library, [1, 2, 3, 4]), estimator=Constant(), cv=2, scoring=has_town) == [
        1
    ]


def test_the_estimator_gets_arrays_where_they_lie(backend, rng):
    X, y = planted(rng, 0, 40, 5)
    X, y = backend.put(X), backend.put(y)

    def likeness(model, columns, target):
        assert type(columns) is type(target) is type(X)
        return -float(((columns.sum(axis=1) - target) ** 2).sum())

    assert kept(X, y, 3, "backward", Constant(), cv=2, scoring=likeness) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "y", "phrase"),
    [
        ({"k": 9}, [0, 1] * 5, "k=9 is more"),
        ({}, [1] * 10, "one class"),
        ({}, [0.5] * 10, "constant"),
        ({}, [0.5] * 9 + [np.nan], "missing"),
        ({}, list("abcdefghij"), "different class in each row"),
        ({"target": "numeric"}, list("ab") * 5, "must hold numbers"),
        ({"cv": 3}, [0, 1] * 5, "for an estimator"),
        ({"n_trials": 3}, [0, 1] * 5, "n_trials"),
        ({"estimator": Constant(), "target": "numeric"}, [0, 1] * 5, "target is not"),
        ({"estimator": Constant(), "scoring": lambda *_: np.nan}, [0, 1] * 5, "not finite"),
    ],
)
def test_refusals(rng, options, y, phrase):
    with pytest.raises(ValueError, match=phrase):
        SubsetSelector(**options).fit(rng.normal(size=(10, 3)), y)


@pytest.mark.filterwarnings("ignore:.*keeps no column:UserWarning")
@pytest.mark.parametrize("selector", [SubsetSelector(), SubsetSelector(1, "genetic")], ids=repr)
def test_check_estimator(selector):
    expected = {"check_estimators_nan_inf": "transform passes the kept columns on unread"}
    results = estimator_checks.check_estimator(
        selector, expected_failed_checks=expected, on_skip=None, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
