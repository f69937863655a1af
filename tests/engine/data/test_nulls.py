"""Long polars and pyarrow columns with nulls, which reach the ops by conversions of their own."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep.data import as_table
from tests.engine.containers import values_of

N = 140_003
LAYOUTS = {
    "whole": lambda x: pa.chunked_array([x]),
    "sliced": lambda x: pa.chunked_array([pa.concat_arrays([x[:5], x]).slice(5)]),
    "chunks": lambda x: pa.chunked_array([x[:3], x[3:3], x[3:70_001], x[70_001:]]),
    "short chunks": lambda x: pa.chunked_array([x[i : i + 999] for i in range(0, N, 999)]),
}


def table_of(library, values, is_null, layout="whole"):
    table = pa.table({"x": LAYOUTS[layout](pa.array(values, mask=is_null))})
    if library == "polars":
        return pytest.importorskip("polars").from_arrow(table, rechunk=False)
    return table


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u2", "i8"])
def test_each_null_is_missing_and_no_other_cell(library, layout, dtype, rng):
    values, is_null = rng.integers(100, size=N).astype(dtype), rng.random(N) < 0.3
    is_null[:3] = False
    X = table_of(library, values, is_null, layout)
    filled = cuprep.SimpleImputer(strategy="constant", fill_value=101).fit_transform(X)
    assert_array_equal(values_of(filled)[:, 0], np.where(is_null, 101, values))
    assert_allclose(cuprep.StandardScaler().fit(X).mean_, values[~is_null].mean(dtype="f8"))


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_infinities_stay_and_what_a_null_hides_does_not(library):
    values, is_null = np.resize([np.inf, -np.inf, -0.0, 1.5, np.nan], N), np.arange(N) % 3 == 0
    found = as_table(table_of(library, values, is_null)).values(0)
    assert_array_equal(found, np.where(is_null, np.nan, values))


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
@pytest.mark.parametrize("base", [2**60, -(2**60)])
def test_large_integers_keep_their_last_digits(library, base, rng):
    offsets, is_null = rng.integers(10, size=N), rng.random(N) < 0.3
    scaled = cuprep.MinMaxScaler().fit_transform(table_of(library, base + offsets, is_null))
    assert_allclose(values_of(scaled)[:, 0], np.where(is_null, np.nan, offsets / 9), atol=1e-12)
