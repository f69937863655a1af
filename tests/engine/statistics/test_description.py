import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import describe
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, names_of
from tests.engine.contracts.test_published import NIST

FIELDS = "column count missing mean std min q25 median q75 max skew distinct mode"
SETS = {
    "adult": ("adult.data.gz", {"header": None, "na_values": " ?"}, ["1"]),
    "bank": ("bank.csv", {"sep": ";"}, ["y"]),
    "titanic": ("titanic.csv", {}, ["Embarked", "Pclass"]),
}
CONVERT = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}


def rows_of(result):
    names = names_of(result)
    columns = [[None if pd.isna(x) else x for x in cells(result[name])] for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def check_row(row, x):
    counts = [row[name] for name in ("column", "count", "missing", "distinct")]
    assert counts == [x.name, x.count(), x.isna().sum(), x.nunique()]
    if not x.count():
        assert row["min"] is row["mode"] is row["mean"] is None
    elif x.dtype.kind in "if":
        assert (row["min"], row["max"]) == (x.min(), x.max())
        assert float(row["mode"]) == row.get("mode_number", row["mode"]) == x.mode()[0]
        found = [row[name] for name in ("mean", "std", "q25", "median", "q75", "skew")]
        expected = [x.mean(), x.std(), *x.quantile([0.25, 0.5, 0.75]), x.skew()]
        assert_allclose(np.array(found, float), expected, rtol=1e-10, atol=1e-12)
    else:
        ends = [row.get(f"{name}_text", row[name]) for name in ("min", "max")]
        assert [*ends, row["mode"], row["mean"]] == [x.min(), x.max(), x.mode()[0], None]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", SETS)
def test_agrees_with_pandas(backend, shared_data, name, library):
    path, options, keys = SETS[name]
    data = pd.read_csv(shared_data / path, nrows=300 if backend.emulated else None, **options)
    data = data.rename(columns=str)
    result = describe(X := CONVERT[library](data))
    assert library_of(result) == library
    assert names_of(result)[:13] == FIELDS.split()
    for row, column in zip(rows_of(result), data, strict=True):
        check_row(row, data[column])
    groups = data.groupby(keys, dropna=False)
    expected = [(key, part[j]) for key, part in groups for j in data if j not in keys]
    for row, (key, x) in zip(rows_of(describe(X, keys)), expected, strict=True):
        assert [row[j] for j in keys] == [None if pd.isna(k) else k for k in key]
        check_row(row, x)


@pytest.mark.parametrize("name", NIST)
def test_nist(backend, shared_data, name):
    text = (shared_data / "nist" / f"{name}.dat").read_text(encoding="latin-1")
    result = describe(backend.put(np.array(text.rpartition("-----")[2].split(), float)))
    assert isinstance(result["mean"], backend.xp.ndarray)
    assert_allclose(backend.get(result["mean"]), NIST[name][0], rtol=1e-14)
    assert_allclose(backend.get(result["std"]), NIST[name][1], rtol=1e-8)


@pytest.mark.parametrize("library", LIBRARIES)
def test_mixed_values_lose_nothing(backend, library):
    days = [dt.date(2020, 1, day) for day in (3, 1, 3)]
    columns = {"id": [2**60 + 1, 2**60 + 2, 2**60 + 3], "day": days, "ok": [True, False, True]}
    columns |= {"price": [Decimal("0.1"), None, Decimal("0.3")], "blank": [None] * 3}
    big, day, ok, price, blank = rows_of(describe(frame(library, columns)))
    assert (int(big.get("max_text", big["max"])), big["std"], big["distinct"]) == (2**60 + 3, 1, 3)
    assert [str(day.get("min_text", day["min"])), str(day["mode"])] == ["2020-01-01", "2020-01-03"]
    assert (ok["mean"], ok["min"], str(ok["mode"]).lower()) == (pytest.approx(2 / 3), 0, "true")
    assert (price["mean"], str(price["mode"])) == (pytest.approx(0.2), "0.1")
    assert (blank["count"], blank["missing"], blank["mode"]) == (0, 3, None)


@pytest.mark.parametrize("library", LIBRARIES)
def test_types_of_keys_and_declared_order(backend, library):
    size = pd.Categorical(["small", "large", None, "large"], ["small", "large"], ordered=True)
    when = pd.date_range("2020-01-01", periods=4, tz="Asia/Tokyo")
    X = CONVERT[library](pd.DataFrame({"size": size, "when": when}))
    X = X.cast({"size": pl.Enum(["small", "large"])}) if library == "polars" else X
    first, second = rows_of(describe(X))
    assert first.get("min_text", first["min"]) == "small"
    assert pd.Timestamp(second["mode"]) == when[0]
    assert [row["size"] for row in rows_of(describe(X, "size"))] == ["small", "large", None]
    assert [row["when"] for row in rows_of(describe(X, "when"))] == list(when)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_key_named_like_a_statistic(backend, library):
    X = frame(library, {"count": [7, 7], "by_count": [8, 8], "mean": [1, 2]})
    (row,) = rows_of(describe(X, ["count", "by_count"]))
    assert (row["by_by_count"], row["by_count"], row["count"], row["mean"]) == (7, 8, 2, 1.5)


def test_any_index_and_labels(backend):
    X = pd.DataFrame([[1, 2.0, "a"], [1, 4.0, "b"]], index=["r", "r"], columns=[10, 20, 20])
    rows = rows_of(describe(X, 10))
    assert [(row[10], row["column"], row["max"]) for row in rows] == [(1, 20, 4), (1, 20, "b")]


def test_row_order_and_layout_change_nothing(backend, rng):
    X = rng.normal(size=(500 if backend.emulated else 9000, 4)).round(1).astype(np.float32)
    X[rng.random(X.shape) < 0.1] = np.nan
    first = describe(backend.put(X), [1, 3])
    second = describe(np.asfortranarray(rng.permutation(X)), [1, 3])
    assert second["mean"].dtype == np.float32
    assert (second["count"] + second["missing"]).sum() == 2 * len(X)
    for name, values in second.items():
        assert_allclose(backend.get(first[name]), values, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-300, 1, 4e307])
def test_any_magnitude(backend, scale):
    result = describe(col([-4, 1, 4]) * scale)
    expected = pd.Series([-4, 1, 4]).agg(["mean", "std", "skew"]) * [scale, scale, 1]
    assert_allclose([result[name][0] for name in expected.index], expected, rtol=1e-12)


def test_a_constant_column(backend):
    result = describe(np.full((7, 1), 0.7))
    assert_array_equal([result[name][0] for name in ("mean", "std", "skew")], [0.7, 0, np.nan])


@pytest.mark.parametrize(
    ("columns", "by", "message"),
    [
        ({"a": [1, np.inf, np.nan]}, None, "column 'a' has infinite"),
        ({"a": [1]}, "b", "by names 'b'"),
        ({"a": [1]}, "a", "none is left"),
        ({"a": []}, None, "empty"),
    ],
)
def test_bad_input(backend, columns, by, message):
    with pytest.raises(ValueError, match=message):
        describe(pd.DataFrame(columns), by)


@pytest.mark.parametrize("library", LIBRARIES)
def test_long_and_varied_text(rng, library):
    text = pd.Series([f"é{i}" for i in rng.integers(0, 9000, 17_000)])
    key = rng.integers(0, 4, len(text))
    data = pd.DataFrame({"key": key, "text": text.mask(key % 2 == 1)})
    X = CONVERT[library](data)
    check_row(rows_of(describe(X))[1], data["text"])
    assert rows_of(describe(X["text"]))[0]["distinct"] == data["text"].nunique()
    for row, (_, x) in zip(rows_of(describe(X, "key")), data.groupby("key")["text"], strict=True):
        check_row(row, x.rename("text"))


def test_pandas_gets_its_own_times():
    times = {"day": pd.date_range("2020", periods=2), "wait": pd.to_timedelta([2, 1], "h")}
    day, wait = describe(pd.DataFrame(times))["min"]
    assert (type(day), day) == (pd.Timestamp, pd.Timestamp("2020"))
    assert (type(wait), wait) == (pd.Timedelta, pd.Timedelta(hours=1))


def test_half_a_million_groups(rng):
    keys = np.append(np.arange(500_000), rng.integers(0, 500_000, 500_000))
    table = pd.DataFrame({"key": rng.permutation(keys), "x": rng.normal(size=len(keys)).round(1)})
    table.loc[::7, "x"] = np.nan
    expected = table.groupby("key")["x"].agg(["count", "mean", "std", "min", "median", "nunique"])
    found = describe(table, by="key")
    assert_array_equal(found["key"], expected.index)
    found = found[["count", "mean", "std", "min", "median", "distinct"]]
    assert_allclose(found, expected, atol=1e-12)
