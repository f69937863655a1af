"""A messy frame goes in, and finite numbers under clear names come out."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.utils.estimator_checks import check_estimator

from cuprep import AutoPreprocessor, MinMaxScaler
from tests.engine.containers import names_of, values_of
from tests.engine.contracts.test_pickles import globals_in

N = 120
CONVERTERS = {
    "pandas": lambda X: X,
    "nullable": lambda X: X.convert_dtypes(),
    "objects": lambda X: X.astype(object),
    "polars": pl.from_pandas,
    "pyarrow": lambda X: pa.table(X.reset_index(drop=True)),
}


@pytest.fixture
def messy(rng):
    height, rows = rng.normal(170, 10, N), np.arange(N)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=N), "D")
    columns = {
        "id": rows + 1,
        "height": height,
        "inches": height / 2.54,
        "price": [f"{x:,.2f}" if i % 9 else "n/a" for i, x in enumerate(rng.random(N) * 9000)],
        "city": rng.choice([" Paris", "PARIS", "Paris", "Paris", "Rome", "Oslo", "?"], N),
        "zip": rng.choice(["01234", "02345", "90210"], N),
        "grade": rng.integers(1, 4, N),
        "member": rng.random(N) < 0.5,
        "joined": days.strftime("%Y-%m-%d"),
        "name": [f"Lee{i}, {title}. Sam" for i, title in enumerate(rng.choice(["Mr", "Dr"], N))],
        "planet": "Earth",
    }
    return pd.DataFrame(columns).set_axis(rows % 7)


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_any_frame_gives_the_same_numbers_in_its_own_library(backend, messy, convert):
    X, auto = convert(messy), AutoPreprocessor()
    result, expected = auto.fit_transform(X), AutoPreprocessor().fit_transform(messy)
    assert type(result) is type(auto.explain()) is type(X)
    assert names_of(result) == list(expected) == auto.get_feature_names_out().tolist()
    assert np.isfinite(values_of(result)).all()
    assert_allclose(values_of(result), expected, atol=1e-12)
    assert_allclose(auto.transform(messy), expected, atol=1e-12)


def test_what_becomes_of_each_column(messy):
    before, auto = messy.copy(), AutoPreprocessor()
    result, told = auto.fit_transform(messy), auto.explain().set_index("column")
    pd.testing.assert_frame_equal(messy, before)
    assert result.index.equals(messy.index)
    assert told.index[told.treatment == "dropped"].tolist() == ["id", "inches", "planet"]
    assert "'height'" in told.reason["inches"]
    assert told.n_features.sum() == result.shape[1]
    assert_allclose(result.height, (messy.height - messy.height.mean()) / messy.height.std(ddof=0))
    expected = {
        "price_missing": messy.price == "n/a",
        "city_Paris": messy.city.str.lower().str.contains("paris"),
        "city_missing": messy.city == "?",
        "zip_01234": messy.zip == "01234",
        "grade_2": messy.grade == 2,
        "member": messy.member,
        "joined_monday": pd.to_datetime(messy.joined).dt.day_of_week == 0,
        "name_has_dr": messy.name.str.contains("Dr"),
    }
    for name, values in expected.items():
        assert_array_equal(result[name], values, name)


def test_neither_other_rows_nor_the_target_change_a_row(messy, rng):
    auto, order = AutoPreprocessor(), rng.permutation(N)
    whole = auto.fit_transform(messy, rng.random(N))
    saved = pickle.dumps(auto)
    for i in (0, 1, 50):
        assert_allclose(auto.transform(messy.iloc[[i]]), whole.iloc[[i]], atol=1e-12)
    assert_allclose(pickle.loads(saved).transform(messy), whole, atol=1e-12)
    shuffled = AutoPreprocessor().fit_transform(messy.iloc[order])
    assert_allclose(shuffled, whole.iloc[order], atol=1e-9)
    ours = {name for module, name in globals_in(saved) if module.partition(".")[0] != "numpy"}
    assert ours <= {"_new", "bool", "frozenset"}


@pytest.mark.parametrize("cell", [None, np.nan, "never seen", ""])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_row_of_gaps_or_unreadable_cells(messy, cell, library):
    auto = AutoPreprocessor(errors="missing").fit(messy)
    result = auto.transform(library({name: [cell] for name in messy}))
    assert np.isfinite(values_of(result)).all()
    assert [result[name][0] for name in ("price_missing", "city_Rome", "grade_1")] == [1, 0, 0]


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_extra_reordered_and_retyped_columns(messy, zone):
    auto = AutoPreprocessor().fit(messy)
    new = messy.astype({"zip": float, "grade": str, "member": str, "city": "category"})
    new = new.assign(extra=1, joined=pd.to_datetime(new.joined).dt.tz_localize(zone).array)
    assert_allclose(auto.transform(new.iloc[:, ::-1]), auto.transform(messy), atol=1e-12)


def test_a_missing_column_is_named_unless_the_caller_dropped_it(messy):
    auto = AutoPreprocessor({"zip": "drop"}).fit(messy)
    assert auto.transform(messy.drop(columns="zip")).equals(auto.transform(messy))
    with pytest.raises(ValueError, match=r"missing columns.*'city'"):
        auto.transform(messy.drop(columns="city"))


def test_overrides(messy, rng):
    overrides = {"id": "number", "grade": "category", "zip": "number", "inches": MinMaxScaler()}
    overrides |= {"name": CountVectorizer(min_df=2), "city": TargetEncoder()}
    overrides |= {"height": FunctionTransformer(np.log), "planet": "category"}
    auto, y = AutoPreprocessor(overrides), rng.random(N)
    result = auto.fit_transform(messy, y)
    assert {"id", "grade_3", "zip", "name_dr", "planet_Earth"} <= set(result)
    assert "grade" not in result
    assert_allclose([result.inches.min(), result.inches.max()], [0, 1], atol=1e-12)
    assert_allclose(auto.transform(messy).height, np.log(messy.height))
    assert result.city.nunique() > messy.city.nunique()  # so it was cross-fitted
    assert not hasattr(overrides["inches"], "n_features_in_")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"town": "drop"}, "'town'"),
        ({"city": "colour"}, "overrides"),
        ({"city": "boolean"}, "'city' has 3 values"),
        ({"name": "number"}, "'name' a number"),
        ({"city": "date"}, "'city' a date"),
        ({"height": "date"}, "overrides makes column 'height'"),
        ({"city": FunctionTransformer()}, "'city' must return numbers"),
    ],
)
def test_a_bad_override_leaves_the_fit_as_it_was(messy, overrides, message):
    auto = AutoPreprocessor().fit(messy)
    before = auto.transform(messy)
    with pytest.raises(ValueError, match=message):
        auto.set_params(overrides=overrides).fit(messy)
    assert auto.transform(messy).equals(before)


def test_an_ambiguous_column_is_settled_through_this_class():
    X = pd.DataFrame({"when": ["03/04/2020", "04/03/2020", "05/01/2020"]})
    with pytest.raises(ValueError, match=r"'when'.*AutoPreprocessor dayfirst=True"):
        AutoPreprocessor().fit(X)
    assert AutoPreprocessor(dayfirst={"when": True}).fit_transform(X).when_time.argmax() == 0
    mixed = pd.DataFrame({"due": ["03/04/2020", "13/01/2020", "01/13/2020"]})
    with pytest.raises(ValueError, match=r"overrides=\{'due': 'category'\}"):
        AutoPreprocessor().fit(mixed)
    assert AutoPreprocessor({"due": "category"}).fit_transform(mixed).shape == (3, 3)


def test_a_few_stray_cells_do_not_make_numbers_text(rng):
    X = pd.DataFrame({"size": ["oops", "to do", *map(str, rng.random(60).round(4))]})
    assert AutoPreprocessor().fit_transform(X).size_missing.tolist() == [1, 1] + [0] * 60


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n_rows", [12, 100])
@pytest.mark.parametrize(
    "write",
    [
        lambda i: f"{i}.5" if i % 6 else "pending",
        lambda i: f"{i}.5kg",
        lambda i: f"{i // 60:02}:{i % 60:02}",
        lambda i: datetime.time(i // 60, i % 60),
    ],
    ids=["strays", "unit", "clock", "time"],
)
def test_amounts_in_other_forms_are_numbers(library, n_rows, write):
    X = library({"x": [write(i) for i in range(n_rows)]})
    kept = np.flatnonzero(np.arange(n_rows) % 6)
    for auto in (AutoPreprocessor(), AutoPreprocessor({"x": "number"})):
        result = values_of(auto.fit_transform(X))
        assert auto.kinds_ == {"x": "number"}
        assert_allclose(np.corrcoef(result[kept, 0], kept)[0, 1], 1)
        assert_allclose(values_of(auto.transform(X[3:4])), result[3:4])
        with pytest.warns(UserWarning, match="'x' has unreadable cells.*'900lb'"):
            assert values_of(auto.transform(library({"x": ["900lb"]})))[0, 0] == pytest.approx(0)
        assert values_of(auto.transform(library({"x": [None]})))[0, 0] == pytest.approx(0)


@pytest.mark.parametrize(
    "cells", [["yes", "no"], ["Y", "N", "yes", "no"], ["TRUE", "false"], [True, False], [1, 0]]
)
def test_any_spelling_of_yes_is_one(cells):
    auto = AutoPreprocessor().fit(pd.DataFrame({"paid": cells * 2}))
    for new in (["Yes", "No"], ["y", "n"], [True, False], [1.0, 0.0]):
        assert auto.transform(pd.DataFrame({"paid": new})).to_numpy().tolist() == [[1], [0]]


@pytest.mark.parametrize("cells", [["a", "b", "c"], [10, 20, 35]])
def test_a_few_types_that_occur_once_are_not_identifiers(cells):
    X = pd.DataFrame({"fault_type": cells + [None] * 30})
    assert AutoPreprocessor().fit_transform(X).shape[1] == 4


def test_many_categories_take_bounded_width(rng):
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(400, size=4000)]})
    auto = AutoPreprocessor(max_categories=10)
    assert auto.fit_transform(X).shape[1] == 11
    assert auto.transform(pd.DataFrame({"shop": ["new"]})).iloc[0, -2:].tolist() == [1, 0]


def test_a_long_tail_also_comes_on_a_log_scale(rng):
    X = pd.DataFrame({"pay": rng.lognormal(0, 1.5, 500), "tags": [[1, 2]] * 500})
    result = AutoPreprocessor().fit(X).transform(X)
    assert list(result) == ["pay", "pay_log"]
    assert result.pay_log.skew() < result.pay.skew() / 2
    assert_array_equal(result.pay_log.rank(), X.pay.rank())


def test_a_category_outlives_its_integer_code(rng):
    codes = rng.integers(16, size=400)
    X = pd.DataFrame({"years": codes, "school": [f"level {code}" for code in codes]})
    assert AutoPreprocessor().fit(X).explain().n_features.tolist() == [0, 16]


def test_periods_are_dates():
    X = pd.DataFrame({"month": pd.period_range("2020", periods=30, freq="M")})
    assert AutoPreprocessor().fit(X).transform(X).month_time.is_monotonic_increasing


def test_large_integers_keep_their_differences():
    steps = np.array([0, 1, 2, 5])
    result = AutoPreprocessor().fit_transform(pd.DataFrame({"ticks": 2**62 + steps}))
    assert_allclose(result.ticks, (steps - 2) / steps.std())


def test_labels_may_repeat_or_not_be_text(rng):
    X = pd.DataFrame(rng.random((30, 3)), columns=["a", "a", 7])
    result = AutoPreprocessor().fit(X).transform(X.iloc[:, [2, 0, 1]])
    assert list(result) == ["a", "a_2", "7"]
    assert_allclose(result, (X - X.mean()) / X.std(ddof=0))


def test_infinity_is_refused_by_name(messy):
    auto, bad = AutoPreprocessor().fit(messy), messy.assign(height=[np.inf, *range(N - 1)])
    for call in (auto.transform, auto.fit):
        with pytest.raises(ValueError, match="'height' has infinite"):
            call(bad)


def test_an_array_keeps_its_device_and_precision(backend, rng):
    X = np.column_stack([rng.random(90) ** 12, rng.integers(3, size=90), rng.integers(2, size=90)])
    X[3] = np.nan
    placed = backend.put(X.astype(np.float32))
    result = AutoPreprocessor().fit(placed).transform(placed)
    assert (type(result), result.dtype) == (type(placed), np.float32)
    assert_allclose(backend.get(result), AutoPreprocessor().fit_transform(X), atol=1e-5)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_set_output(messy, output):
    result = AutoPreprocessor().set_output(transform=output).fit_transform(messy)
    assert type(result).__module__.startswith(output.replace("default", "numpy"))
    assert_allclose(values_of(result), AutoPreprocessor().fit_transform(messy))


@settings(max_examples=20, deadline=None)
@given(st.lists(st.none() | st.text("ab ?", max_size=4), min_size=4, max_size=30))
def test_any_text_gives_finite_numbers(cells):
    X = pd.DataFrame({"x": np.arange(len(cells)) / 3, "text": cells})
    result = AutoPreprocessor().fit(X.iloc[::2]).transform(X)
    assert len(result) == len(X)
    assert np.isfinite(result.to_numpy()).all()


def test_scikit_learns_checks():
    check_estimator(AutoPreprocessor(), on_skip=None)
