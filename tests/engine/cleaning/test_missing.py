from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cuprep import SimpleImputer, drop_missing, fill_cells, missing_cells
from tests.engine.cleaning.test_simple_imputer import MIXED, mixed_frames
from tests.engine.containers import LIBRARIES, cells, frame, library_of

STAIRS = np.array([[1, 2, np.inf], [nan, 2, 3], [nan, nan, 3], [nan, nan, nan]])


@pytest.mark.parametrize(
    ("most", "n_kept"), [(0, 1), (1, 2), (1 / 3, 2), (0.9, 3), (1.0, 4), (9, 4)]
)
def test_counts_and_shares(backend, most, n_kept):
    X, y = drop_missing(backend.put(STAIRS), most, y=backend.put(np.arange(4)))
    assert_array_equal(backend.get(X), STAIRS[:n_kept])
    assert_array_equal(backend.get(y), np.arange(n_kept))


def test_subset_and_no_rows_left(backend):
    assert len(drop_missing(backend.put(STAIRS), subset=[1])) == 2
    assert drop_missing(backend.put(STAIRS[1:])).shape == (0, 3)
    with pytest.raises(ValueError, match="max_missing must be"):
        drop_missing(STAIRS, 1.5)


def test_adult_has_30162_complete_rows(shared_data):
    options = {"header": None, "skipinitialspace": True, "na_values": "?"}
    X = pd.read_csv(shared_data / "adult.data.gz", **options)
    assert len(kept := drop_missing(X)) == 30_162
    assert kept.equals(X.dropna())


@pytest.mark.parametrize("X", list(mixed_frames()), ids=library_of)
def test_mixed_frames(X):
    assert cells(drop_missing(X)["count"]) == [1, 4, 1]
    listed = missing_cells(X)
    assert library_of(listed) == library_of(X)
    rows, columns = cells(listed["row"]), cells(listed["column"])
    assert (rows, columns) == ([1] * 6 + [3], [*MIXED, "time"])
    values = ["7", "yew", "false", cells(X["time"])[0], "0.5", str(2**60 + 9), None]
    result = fill_cells(X, {"row": rows, "column": columns, "value": values})
    expected = [7, "yew", False, values[3], 0.5, 2**60 + 9]
    assert [cells(result[name])[1] for name in MIXED] == expected
    assert cells(missing_cells(result)["row"]) == [3]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_complete_frame_has_an_empty_list(library):
    X = frame(library, {"a": [1, 2]})
    listed = missing_cells(X)
    assert len(listed) == 0
    result = fill_cells(X, {"row": listed["row"], "column": listed["column"], "value": []})
    assert cells(result["a"]) == [1, 2]


def test_arrays_round_trip(backend):
    X = backend.put(STAIRS)
    listed = missing_cells(X)
    backwards = {name: values[::-1] for name, values in listed.items()}
    expected = STAIRS.copy()
    expected[np.isnan(STAIRS)] = np.arange(6)[::-1]
    assert_array_equal(backend.get(fill_cells(X, {**backwards, "value": range(6)})), expected)
    assert_array_equal(backend.get(X), STAIRS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"row": [0]}, "not missing"),
        ({"row": [-1]}, "positions from 0 to 1"),
        ({"column": ["b"]}, "no such column"),
        ({"value": ["many"]}, "column 'a' cannot be filled with 'many'"),
        ({"value": [1, 2]}, "equally long"),
        ({"row": [1, 1], "column": ["a", "a"], "value": [1, 2]}, "more than once"),
    ],
)
def test_bad_cells(change, message):
    good = {"row": [1], "column": ["a"], "value": [2]}
    with pytest.raises(ValueError, match=message):
        fill_cells(pd.DataFrame({"a": [1, nan]}), good | change)


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_fills_times_and_a_blank_column(library):
    X = frame(library, {"time": MIXED["time"][:2], "blank": [nan, nan]})
    given = {"row": [1, 1], "column": ["time", "blank"], "value": ["2020-01-20", "yew"]}
    result = fill_cells(X, frame(library, given))
    assert cells(result["time"]) == MIXED["time"][:1] * 2
    assert pd.isna(cells(result["blank"])[0])
    assert cells(result["blank"])[1] == "yew"
    with pytest.raises(ValueError, match="ISO 8601"):
        fill_cells(X, given | {"value": ["01/02/2020", None]})


def second_filled(X, value):
    return fill_cells(X, {"row": [1], "column": ["a"], "value": value})


def in_each_library(column):
    X = pl.DataFrame({"a": column})
    return X, X.to_arrow(), X.to_pandas(use_pyarrow_extension_array=True)


def test_times_are_never_shifted_or_cut():
    naive = pl.Series([datetime(2020, 1, 1), None])
    zoned = naive.dt.replace_time_zone("Asia/Tokyo")
    for column, values, message in [
        (zoned, (["2020-05-05T10:00"], naive[:1]), "a time zone"),
        (naive, (["2020-05-05T10:00+09:00"], zoned[:1]), "no time zone"),
        (naive.dt.date(), (["2020-05-05T10:00"], naive[:1].dt.offset_by("1h")), "time of day"),
    ]:
        for X in in_each_library(column):
            for value in values:
                with pytest.raises(ValueError, match=f"column 'a'.*{message}"):
                    second_filled(X, value)
            first, second = cells(second_filled(X, column[:1])["a"])
            assert first == second


@pytest.mark.parametrize(
    ("first", "dtype", "value"),
    [
        (1, "category", "1"),
        (date(2020, 1, 1), object, "2020-01-01"),
        (Decimal("0.1"), object, 0.1),
        (False, object, 0),
    ],
)
def test_a_value_takes_the_type_of_the_other_cells(first, dtype, value):
    X = pd.DataFrame({"a": pd.Series([first, None], dtype=dtype)})
    new = second_filled(X, [value])["a"].tolist()[1]
    assert (new, type(new)) == (first, type(first))


@pytest.mark.parametrize("column", [[[1, 2], None, [3]], [{"x": 1}, None, {"x": 2}]])
def test_nested_columns_can_be_dropped_from_but_not_imputed(column):
    X = pl.DataFrame({"a": column})
    for table in (X, X.to_arrow(), X.to_pandas()):
        assert len(drop_missing(table)) == 2
        with pytest.raises((TypeError, ValueError), match="column 'a'"):
            SimpleImputer(strategy="auto").fit(table)


def test_nan_and_null_both_drop_a_polars_row():
    X = pl.DataFrame({"x": [nan, None, 1.0, 2.0], "*": ["a", "b", None, "d"], "n": range(4)})
    assert drop_missing(X)["n"].to_list() == [3]
    assert drop_missing(X, subset="x")["n"].to_list() == [2, 3]
    assert drop_missing(X, subset="*")["n"].to_list() == [0, 1, 3]
    assert len(drop_missing(pl.DataFrame({"x": [np.inf, -np.inf]}))) == 2
    assert drop_missing(X[1:3]).shape == (0, 3)


@pytest.mark.parametrize(
    "layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-1, ::2]]
)
def test_entries_in_any_order_reach_their_cells_of_a_wide_array(layout):
    rng = np.random.default_rng(0)
    X = layout(np.where(rng.random((30, 600)) < 0.2, np.nan, 1).astype(np.float32))
    rows, columns = rng.permutation(np.argwhere(np.isnan(X)))[5:].T
    values, expected = rng.random(len(rows)), X.copy()
    expected[rows, columns] = values
    found = fill_cells(X, {"row": rows, "column": columns, "value": values})
    assert found.dtype == np.float32
    assert_array_equal(found, expected)


@pytest.mark.parametrize("gap", [np.nan, None])
def test_a_column_may_be_named_from_either_end(gap):
    X = np.array([[1, gap], [2, gap]])
    found = fill_cells(X, {"row": [0, 1], "column": [1, -1], "value": [5, 6]})
    assert found.tolist() == [[1, 5], [2, 6]]
    with pytest.raises(ValueError, match="more than once"):
        fill_cells(X, {"row": [0, 0], "column": [1, -1], "value": [5, 6]})
