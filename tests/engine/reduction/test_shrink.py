"""`shrink` changes types, and no cell by more than it may."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import cuprep
from tests.engine.containers import LIBRARIES, cells, col, frame, names_of


def size_of(table):
    if isinstance(table, pd.DataFrame):
        return table.memory_usage(deep=True).sum()
    return table.nbytes if isinstance(table, pa.Table) else table.estimated_size()


def listed(column):
    return [None if pd.isna(x) else x for x in cells(column)]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([-128, 127], "i8", "i1"),
        ([0, 255], "i8", "u1"),
        ([-1, 128], "i4", "i2"),
        ([0, 2**32 - 1], "u8", "u4"),
        ([2**53 + 1], "i8", "i8"),
        ([-128, 127], "f8", "f4"),
        ([-129, 1], "f8", "f4"),
        ([-32768, 32767], "f4", "f4"),
        ([65535], "f8", "f4"),
        ([2**31 - 1, -(2**31)], "f8", "f8"),
        ([2**32 + 1], "f8", "f8"),
        ([-0.0, 1], "f8", "f4"),
        ([np.nan, np.inf, -np.inf, 2.0**-24], "f8", "f4"),
        ([50, 20], "f2", "f2"),
        ([2.0**-25], "f8", "f4"),
        ([0.1], "f8", "f8"),
        ([True], "?", "?"),
    ],
)
def test_an_array_loses_nothing(backend, values, dtype, expected):
    X = col(values, dtype)
    result = cuprep.shrink(placed := backend.put(X))
    assert (type(result), result.dtype) == (type(placed), expected)
    assert backend.get(result).astype(dtype).tobytes() == X.tobytes()


@given(st.lists(st.floats(), min_size=1), st.sampled_from([0, 1e-7, 1e-3, 0.5]))
def test_each_cell_is_within_the_tolerance(values, tolerance):
    X = col(values)
    result, finite = cuprep.shrink(X, tolerance).astype(float), np.isfinite(X)
    assert_array_equal(result[~finite], X[~finite])
    assert (abs(result[finite] - X[finite]) <= tolerance * abs(X[finite])).all()


@pytest.mark.parametrize(
    ("last", "expected"), [(1.1, "f2"), (7e4, "f4"), (1e-7, "f4"), (1e39, "f8")]
)
def test_the_last_cell_counts(backend, rng, last, expected):
    X = rng.uniform(1, 2, (5000, 3))
    X[-1, -1] = last
    assert cuprep.shrink(backend.put(X), 1e-3).dtype == expected


def test_whole_numbers_are_never_rounded(backend):
    X = np.array([[0.1, 2**24 + 1], [0.2, np.nan]])
    assert_array_equal(backend.get(cuprep.shrink(backend.put(X), 0.01)), X)


@pytest.mark.parametrize("library", LIBRARIES)
def test_whole_prices_stay_floats(backend, library):
    result = cuprep.shrink(frame(library, {"qty": [100, 3], "price": [50.0, 20.0]}))
    qty, price = (np.asarray(result[name]) for name in ("qty", "price"))
    assert (qty.dtype, price.dtype, (qty * price).tolist()) == ("i1", "f4", [5000, 60])


@pytest.mark.parametrize("dtype", ["Float64", "double[pyarrow]", object])
@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_floats_of_every_pandas_type_stay_floats(dtype, tolerance):
    assert cuprep.shrink(pd.Series([50.0, 20.0] * 9, dtype=dtype), tolerance).dtype.kind == "f"


@pytest.mark.parametrize("tolerance", [0, 1e-6])
def test_float16_needs_a_tolerance_as_coarse_as_itself(backend, tolerance):
    result = backend.get(cuprep.shrink(backend.put(np.full((400, 1), 300.5)), tolerance))
    assert (result.sum(), (result * result).max()) == (120_200, 90_300.25)


@given(st.lists(st.integers(-(2**33), 2**33), min_size=1), st.sampled_from([0, 1e-7, 1e-3, 0.5]))
def test_whole_floats_keep_their_kind_and_their_values(values, tolerance):
    result = cuprep.shrink(col(values, "f8"), tolerance)
    assert (result.dtype.kind, result.ravel().tolist()) == ("f", values)


@pytest.mark.parametrize(
    ("texts", "is_coded"), [(["west", None, "east"] * 50, True), ("abc", False)]
)
def test_string_views(texts, is_coded):
    views = pa.array(list(texts), pa.string_view())
    result = cuprep.shrink(pa.table({"plain": views, "coded": views.dictionary_encode()}))
    assert result.to_pydict() == {"plain": list(texts), "coded": list(texts)}
    assert pa.types.is_dictionary(result["plain"].type) == is_coded


def test_other_arrays():
    masked = cuprep.shrink(np.ma.masked_greater([[1, 2**40]], 9))
    assert (masked.dtype, masked.tolist()) == ("i1", [[1, None]])
    assert cuprep.shrink(np.array([["ab"]], "U9")).dtype == "U2"
    assert cuprep.shrink(np.array([[1, 2]], object)).dtype == "i1"
    assert cuprep.shrink([[2**70 + 1, 1]]).tolist() == [[2**70 + 1, 1]]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("repeats", [1, 6000])
def test_a_frame_keeps_its_cells_and_never_grows(library, repeats):
    columns = {
        "small": [1, 2, 3],
        "long": [2**53 + 1, 0, -1],
        "gaps": [1.0, None, 300.0],
        "fine": [0.1, np.inf, None],
        "text": ["west", None, "east"],
        "letters": ["a", "a", ""],
        "none": [None] * 3,
    }
    table = frame(library, {name: x * repeats for name, x in columns.items()})
    result = cuprep.shrink(table)
    assert names_of(result) == list(columns)
    for name in columns:
        assert listed(result[name]) == listed(table[name])
        alone = [x[[name]] if library == "pandas" else x.select([name]) for x in (result, table)]
        assert size_of(alone[0]) <= size_of(alone[1])
    assert size_of(result) < size_of(table) * (1 if repeats == 1 else 0.7)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1, None], "Int64", "Int8"),
        ([0.5, None], "Float64", "Float32"),
        ([1, None], "int64[pyarrow]", "int8[pyarrow]"),
        ([1, None], object, "Int8"),
        ([2**53 + 1, None], object, "Int64"),
        ([True, None], object, "boolean"),
        ([0.5, None], object, "float32"),
        ([1, True, 1.0, "1"], object, "object"),
        ([2**70, 1], object, "object"),
        (["a\0b", "a\0c", "a", None], object, "category"),
        (["b", "a", None], "string", "category"),
    ],
)
def test_pandas_types(values, dtype, expected):
    table = pd.DataFrame({0: pd.Series(values * 200, dtype=dtype)})
    table.index = pd.Index([7] * len(table), name="row")
    result = cuprep.shrink(table)
    assert str(result[0].dtype) == expected
    assert listed(result[0]) == listed(table[0])
    pd.testing.assert_index_equal(result.index, table.index)


def test_pandas_can_group_by_a_lossless_result():
    table = pd.DataFrame({"age": [30, np.nan, 30.5] * 2000})
    result = cuprep.shrink(table)
    assert result.groupby("age").size().tolist() == [2000, 2000]
    assert result["age"].sum() == table["age"].sum()
    assert cuprep.shrink(table, 1e-3)["age"].dtype == "f2"


@pytest.mark.parametrize("values", [[1, 2], [0.5, None], [0.1, 2], ["west", "east"]])
def test_a_series_is_like_a_column(values):
    series = pd.Series(values * 50, index=[7] * 100, name=("a", 1))
    pd.testing.assert_series_equal(
        cuprep.shrink(series), cuprep.shrink(series.to_frame()).iloc[:, 0]
    )
    column = pl.Series("a", values * 50, strict=False)
    expected = cuprep.shrink(column.to_frame())["a"]
    assert cuprep.shrink(column).equals(expected, check_dtypes=True, check_names=True)
    chunks = pa.chunked_array([values * 50])
    assert cuprep.shrink(chunks) == cuprep.shrink(pa.table({"a": chunks}))["a"]


def test_a_vector(backend):
    result = backend.get(cuprep.shrink(backend.put(np.array([1.0, 200]))))
    assert (result.dtype, result.tolist()) == ("f4", [1, 200])


@pytest.mark.parametrize("row", [0, 255, 256, 2**15 - 1, 2**15, -1])
@pytest.mark.parametrize(("odd", "expected"), [(0.5, "f2"), (2049, "f4"), (2**24 + 1, "f8")])
def test_no_stretch_of_rows_is_skipped(row, odd, expected):
    X = np.ones(600_000)
    X[row] = odd
    assert cuprep.shrink(X, 1e-3).dtype == expected
    X[row] = 0.1
    assert cuprep.shrink(X).dtype == "f8"


@pytest.mark.parametrize("first", ["west", None])
def test_a_label_that_comes_late(first):
    values = [first] * 20_000 + ["east", None] * 100
    result = cuprep.shrink(pl.Series(values, dtype=pl.String))
    assert result.to_list() == values


def test_categories_keep_their_order():
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)})
    pd.testing.assert_frame_equal(cuprep.shrink(sizes), sizes)
    wide = pa.table(sizes).cast(pa.schema({"size": pa.dictionary("int32", "string", True)}))
    result = cuprep.shrink(wide)["size"]
    assert result.type == pa.dictionary("int8", "string", True)
    assert result.chunk(0).dictionary.to_pylist() == ["S", "M", "L"]


def test_a_column_without_a_name():
    assert cuprep.shrink(pl.DataFrame({"a": [1], "": [2]})).columns == ["a", ""]


def test_null_and_nan_stay_apart():
    result = cuprep.shrink(pl.DataFrame({"x": [None, np.nan, -0.0]}))["x"]
    assert (result.dtype, str(result.to_list())) == (pl.Float32, "[None, nan, -0.0]")


def test_arrow_chunks_and_the_way_back_to_pandas():
    table = pd.DataFrame({"a": ["x", "y", "z"] * 50, "b": pd.array([1.0, None, 2] * 50)})
    whole = pa.table(table.set_axis(np.arange(150) ** 2))
    pieces = pa.concat_tables([whole.slice(0, 1), whole.slice(1), whole.slice(0, 0)])
    back = cuprep.shrink(pieces).to_pandas()
    assert back.index.tolist() == (np.arange(150) ** 2).tolist()
    assert [listed(back[name]) for name in "ab"] == [listed(table[name]) for name in "ab"]


@pytest.mark.parametrize("name", ["titanic.csv", "penguins_raw.csv", "bank.csv"])
def test_real_tables(shared_data, name):
    table = pd.read_csv(shared_data / name, sep=None, engine="python")
    result = cuprep.shrink(table)
    pd.testing.assert_frame_equal(result.astype(table.dtypes), table, check_exact=True)
    assert size_of(result) < 0.7 * size_of(table)


@pytest.mark.parametrize("tolerance", [-0.1, 1, np.nan, "0"])
def test_a_bad_tolerance(tolerance):
    with pytest.raises(ValueError, match="tolerance must be"):
        cuprep.shrink([[1]], tolerance)
