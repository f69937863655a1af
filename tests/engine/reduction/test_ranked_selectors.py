"""`InformationGainSelector` and `ForestSelector`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils import estimator_checks

import cuprep
from cuprep import ForestSelector, InformationGainSelector
from cuprep.reduction import forest_sample
from tests.engine.containers import LIBRARIES, frame, names_of
from tests.engine.reduction.planted import additive, categories, interacting, with_noise

forest = partial(ForestSelector, random_state=0)
each_selector = pytest.mark.parametrize(
    "make", [InformationGainSelector, partial(forest, n_estimators=30)], ids=["gain", "forest"]
)


def kept(selector, X, y):
    return selector.fit(X, y).get_feature_names_out().tolist()


def assert_finds_the_signal(selector, X, y):
    names = kept(selector, X, y)
    signal = [name for name in X if "noise" not in name]
    assert names[: len(signal)] == signal
    assert len(names) <= len(signal) + 1
    assert sorted(selector.ranking_[: len(signal)]) == list(range(1, len(signal) + 1))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_rows", [300, 3000, 100_000])
def test_the_gain_keeps_planted_signal(seed, n_rows):
    X, y = additive(seed, n_rows)
    assert_finds_the_signal(InformationGainSelector(), X, y > 0)


@pytest.mark.parametrize(("seed", "n_rows"), [(0, 300), (1, 300), (2, 300), (3, 3000)])
@pytest.mark.parametrize("plant", [additive, interacting])
def test_the_forest_keeps_planted_signal(plant, seed, n_rows):
    X, y = plant(seed, n_rows)
    assert_finds_the_signal(forest(), X, y if seed % 2 else y > 0)


def test_the_forest_on_many_rows():
    X, y = additive(0, 100_000)
    assert_finds_the_signal(forest(), X, y > 0)


def test_the_forest_keeps_duplicated_signal():
    X, y = additive(0, 600)
    for name in ("linear", "weak", "group"):
        X.insert(0, f"{name} again", X[name])
    assert_finds_the_signal(forest(), X, y > 0)


@each_selector
def test_many_classes_and_a_category_with_many_levels(rng, make):
    group, x = rng.integers(50, size=2000), rng.normal(size=2000)
    y = np.where(
        rng.random(2000) < 0.5, rng.integers(5, size=50)[group], np.digitize(x, [-1, 0, 1])
    )
    assert_finds_the_signal(make(), with_noise(rng, {"x": x, "group": categories(group)}, 2000), y)


def test_a_rare_class_stays_in_the_forests_sample(rng, monkeypatch):
    monkeypatch.setattr(forest_sample, "_MOST_ROWS", 200)
    X = rng.normal(size=(20_000, 4))
    assert forest().fit(X, X[:, 2] > 3).get_support(indices=True).tolist() == [2]


@each_selector
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_mixed_frame(backend, rng, make, library):
    y = rng.integers(2, size=200)
    columns = {
        "id": [f"row {i}" for i in range(200)],
        "day": (rng.integers(60, size=200) + 40 * y).astype("M8[D]").astype("M8[ms]"),
        "zip": [f"z{i}" for i in rng.integers(70, size=200)],
        "word": np.where(rng.random(200) < 0.4, None, np.array(["no", "yes"])[y]).tolist(),
        "size": np.where(rng.random(200) < 0.2, np.nan, rng.normal(2.0 * y)),
        "empty": np.full(200, np.nan),
        "one": np.ones(200),
    }
    table = frame(library, columns)
    result = make(3).fit_transform(table, y)
    assert type(result) is type(table)
    assert names_of(result) == ["day", "word", "size"]
    assert kept(make(4), table, y) == ["day", "zip", "word", "size"]
    assert kept(make("all"), table, y) == list(columns)[1:]
    with pytest.warns(UserWarning, match="only 6 of the columns are not identifiers"):
        assert kept(make(7), table, y) == list(columns)[1:]


def test_a_noise_category_with_more_gain_ranks_below_signal(rng):
    y = rng.integers(2, size=300)
    X = pd.DataFrame({"zip": categories(rng.integers(100, size=300)), "x": rng.normal(y * 0.6)})
    selector = InformationGainSelector(1)
    assert kept(selector, X, y) == ["x"]
    assert selector.scores_[0] > selector.scores_[1]


def test_a_few_perfect_cells_rank_below_a_whole_column(rng):
    y = rng.integers(2, size=1000)
    X = np.column_stack([np.where(np.arange(1000) < 40, y, np.nan), rng.normal(1.5 * y)])
    assert InformationGainSelector().fit(X, y).ranking_.tolist() == [2, 1]


def test_the_published_weather_ranking(backend, shared_data):
    lines = (shared_data / "weather.nominal.arff").read_text().partition("@data")[2].split()
    names = ["outlook", "temperature", "humidity", "windy", "play"]
    X = pd.DataFrame([line.split(",") for line in lines], columns=names)
    y = X.pop("play")
    selector = InformationGainSelector(threshold=0.1)
    assert kept(selector, X, y) == ["outlook", "humidity"]
    assert_allclose(selector.scores_, [0.2467, 0.0292, 0.1518, 0.0481], atol=1e-4)
    assert selector.ranking_.tolist() == [1, 4, 2, 3]
    assert kept(InformationGainSelector(1, 0.1), X, y) == ["outlook"]


@each_selector
def test_titanic(shared_data, make):
    X = pd.read_csv(shared_data / "titanic.csv")
    y = X.pop("Survived")
    names = set(kept(make(), X, y))
    assert {"Sex", "Pclass"} <= names
    assert not names & {"PassengerId", "Name", "Ticket", "Cabin"}


def test_p_values_are_pearsons_in_a_large_table(backend, rng):
    x, y = rng.integers(4, size=(2, 5000))
    found = InformationGainSelector(categorical=[0]).fit(x[:, None], y).pvalues_
    assert_allclose(found, stats.chi2_contingency(pd.crosstab(x, y)).pvalue, atol=2e-3)


@pytest.mark.parametrize(("n_levels", "categorical"), [(100, range(400)), (10**6, None)])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.1, 0.05)])
def test_noise_seldom_has_a_small_p_value(rng, n_levels, categorical, shares):
    X, y = rng.integers(n_levels, size=(300, 400)), rng.choice(len(shares), 300, p=shares)
    pvalues = InformationGainSelector(categorical=categorical).fit(X, y).pvalues_
    assert (pvalues < 0.05).mean() < 0.08


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=2, max_size=30), st.integers(1, 3))
def test_k_best_of_any_table(rows, k):
    X, y = np.array(rows), np.arange(len(rows)) % 2
    selector = InformationGainSelector(k).fit(X, y)
    assert_array_equal(selector.get_support(), selector.ranking_ <= k)
    assert_array_equal(selector.scores_, cuprep.information_gain(X, y))
    assert ((selector.pvalues_ >= 0) & (selector.pvalues_ <= 1)).all()


@each_selector
def test_row_order_threads_and_unlabelled_rows_change_nothing(backend, rng, make):
    X, y = additive(0, 400)
    X, y = X.iloc[:, [0, 1, 2, 3, -1]], (y > 0).astype(float)
    with cuprep.config_context(backend="cpu", n_threads=1):
        expected = make().fit(X[20:], y[20:])
    y[:20], rows = np.nan, rng.permutation(400)
    with cuprep.config_context(n_threads=3):
        found = make().fit(X.iloc[rows], y[rows])
    assert_allclose(found.scores_, expected.scores_, rtol=1e-12)
    assert_array_equal(found.ranking_, expected.ranking_)


@each_selector
def test_integers_that_floats_cannot_tell_apart(backend, rng, make):
    X = rng.integers(100, size=(200, 3))
    selector = make().fit(backend.put(X + 2**60), backend.put(X[:, 1] > 50))
    assert selector.get_support().tolist() == [False, True, False]


def test_the_task_decides_how_whole_numbers_are_read(rng):
    X = rng.normal(size=(400, 3))
    y = (X[:, 0] * 8).round()
    scores = {
        task: forest(n_estimators=5, task=task).fit(X, y).scores_
        for task in ("auto", "classification", "regression")
    }
    assert_array_equal(scores["auto"], scores["regression"])
    assert scores["classification"][0] < scores["regression"][0]
    with pytest.raises(ValueError, match="y must hold numbers"):
        forest(task="regression").fit(X, y.astype(str))


def test_the_gain_refuses_a_quantity(rng):
    with pytest.raises(ValueError, match=r"y is continuous.*cut it into bins"):
        InformationGainSelector().fit(rng.normal(size=(50, 2)), rng.normal(size=50))


@each_selector
@pytest.mark.parametrize(
    ("k", "y", "message"),
    [
        (4, [0, 1] * 5, "k=4 is more than the number of columns"),
        (0, [0, 1] * 5, "k must be"),
        (1, ["a"] * 9 + [None], "only one class"),
        (1, [np.nan] * 10, "only missing values"),
        (1, [0, 1], "y has 2"),
        (1, None, "requires y"),
    ],
)
def test_bad_input_leaves_the_fit_as_it_was(rng, make, k, y, message):
    selector = make(2).fit(rng.normal(size=(10, 5)), [0, 1] * 5)
    before = selector.get_support()
    with pytest.raises(ValueError, match=message):
        selector.set_params(k=k).fit(rng.normal(size=(10, 3)), y)
    assert_array_equal(selector.get_support(), before)


@pytest.mark.parametrize(
    "selector", [InformationGainSelector(1), forest(1, n_estimators=2)], ids=repr
)
def test_check_estimator(selector):
    results = estimator_checks.check_estimator(selector, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_many_small_classes_do_not_let_noise_in(rng):
    for _ in range(6):
        X, y = rng.integers(3, size=(342, 20)), rng.integers(94, size=342)
        X = np.c_[y, X]
        kept = InformationGainSelector().fit(X, y).get_support()
        assert kept[0]
        assert kept[1:].sum() <= 1


@each_selector
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "write",
    [
        str,
        "${:,.2f}".format,
        "{:.3f} kg".format,
        lambda x: f"{x:.3f}".replace(".", ",") if x % 1 > 0.05 else "n/a",
        lambda x: f"{pd.Timestamp(int(x * 1e14)):%d %B %Y}",
    ],
    ids=["plain", "money", "unit", "comma", "date"],
)
def test_quantities_written_as_text_are_no_identifiers(make, library, write, rng):
    x = rng.uniform(0, 3000, 200)
    columns = {"dose": list(map(write, x)), "noise": rng.normal(size=200)}
    X = frame(library, columns | {"name": [f"p{i}" for i in range(200)]})
    assert kept(make(), X, x > 1500) == ["dose"]


@each_selector
def test_dates_that_read_two_ways_are_refused(make):
    X = pd.DataFrame({"day": [f"{d:02}/{m:02}/2020" for d in range(1, 9) for m in range(1, 9)]})
    with pytest.raises(ValueError, match=r"(?s)'day'.*dayfirst"):
        make().fit(X, np.arange(64) % 2)


@each_selector
@pytest.mark.parametrize("share", [1, 0.6])
@pytest.mark.parametrize("kind", ["numbers", "constant", "labels", "dates", "identifiers"])
def test_being_missing_is_information(backend, make, kind, share, rng):
    y, noise = np.arange(300) % 2, rng.normal(size=300)
    values = {
        "numbers": rng.normal(size=300),
        "constant": np.ones(300),
        "labels": rng.choice(["a", "b", "c"], 300),
        "dates": pd.to_datetime(rng.integers(10**9, size=300), unit="s"),
        "identifiers": [f"p{i}" for i in range(300)],
    }[kind]
    X = pd.DataFrame({"noise": noise, "gappy": values, "random gaps": noise[::-1]})
    X["gappy"] = X["gappy"].mask((y == 1) & (rng.random(300) < share))
    X["random gaps"] = X["random gaps"].mask(rng.random(300) < 0.5)
    assert kept(make(), X, y) == ["gappy"]


def test_the_score_adds_what_being_missing_tells(backend):
    X, y = np.where(np.arange(100) % 2, np.nan, 1.0)[:, None], np.arange(100) % 2
    selector = InformationGainSelector(threshold=0.9).fit(backend.put(X), backend.put(y))
    assert (selector.scores_.tolist(), selector.get_support().tolist()) == ([1], [True])
