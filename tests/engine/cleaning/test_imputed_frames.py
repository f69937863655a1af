"""Frames are read and rebuilt many columns at a time, by routes that depend on their length."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import SimpleImputer, StandardScaler

each_length = pytest.mark.parametrize("n_rows", [6, 6000])


def columns(n_rows):
    cells = np.resize([1.0, np.nan, 2.5, 4.0, 8.0, np.nan], n_rows)
    return {"a": cells.astype("f4"), "n": np.arange(n_rows), "b": -cells, "c": cells.astype("f4")}


@each_length
@pytest.mark.parametrize("build", [pd.DataFrame, lambda x: pl.DataFrame(x, nan_to_null=True)])
def test_each_column_keeps_its_type(n_rows, build):
    given = columns(n_rows)
    frame = build(given)
    found = SimpleImputer(strategy="median").fit_transform(frame)
    assert list(found.dtypes) == list(frame.dtypes)
    for name, x in given.items():
        assert_array_equal(found[name], np.where(x == x, x, np.nanmedian(x)))


def test_a_narrow_column_widens_for_a_fill_beyond_its_range():
    imputer = SimpleImputer(strategy="constant", fill_value=1e300)
    assert imputer.fit_transform(pd.DataFrame(columns(6)))["a"].tolist()[:2] == [1, 1e300]


@each_length
def test_null_stays_null_and_nan_stays_nan(n_rows):
    frame = pl.DataFrame(columns(n_rows)).with_columns(pl.col("a", "b").fill_nan(None))
    found = StandardScaler().fit_transform(frame)
    assert found.null_count().equals(frame.null_count())
    assert found.dtypes == [pl.Float32, pl.Float64, pl.Float64, pl.Float32]
    assert_allclose(found.to_numpy(), StandardScaler().fit_transform(frame.to_numpy()), rtol=1e-6)


def test_a_write_to_a_pandas_result_changes_one_cell():
    frame = pd.DataFrame(columns(6) | {"t": pd.Series(list("uvwxyz"), dtype=object)})
    frame.index, before = [7] * 6, frame.to_numpy(copy=True).astype(str)
    found = SimpleImputer(columns="numeric").fit_transform(frame)
    assert list(found.dtypes) == list(frame.dtypes)
    found.iloc[0] = [0, 9, 0, 0, "new"]
    assert_array_equal(frame.to_numpy().astype(str), before)


@pytest.mark.parametrize("dtype", ["period[M]", object])
def test_periods_are_filled_as_periods(dtype):
    months = pd.Series(["2020-01", None, "2020-01", "2020-03"], dtype="period[M]").astype(dtype)
    found = SimpleImputer(strategy="most_frequent").fit_transform(months.to_frame("month"))
    pd.testing.assert_series_equal(found["month"], months.ffill(), check_names=False)
