"""One column of each library in its smallest form. A column that has none comes back itself."""

import sys
from typing import Any

import numpy as np

from cuprep.data import as_column, cells
from cuprep.data.adapters import arrow
from cuprep.reduction.narrow_types import code_type, converted, narrowest

# The last is what pandas 2 calls floats with None among them.
_EXACT_OBJECTS = {"integer", "floating", "boolean", "mixed-integer-float"}
_HEAD = 2**13  # rows, which mostly hold every label


def of_pandas(column: Any, tolerance: float) -> Any:
    """A series that is indexed by position."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, pandas.ArrowDtype):
        smaller = of_arrow(column.array.__arrow_array__(), tolerance)
        return pandas.Series(pandas.arrays.ArrowExtensionArray(smaller))
    if isinstance(dtype, pandas.StringDtype) and dtype.storage == "python":
        return _of_texts(column)
    if isinstance(dtype, pandas.StringDtype):
        return _categorical(column, *column.array.factorize())
    if dtype == np.dtype(object):
        return _of_objects(column, tolerance)
    if dtype.kind not in "fiu":
        return column
    if isinstance(dtype, np.dtype):
        narrow = narrowest(values := column.to_numpy(), tolerance)
        return column if narrow == dtype else pandas.Series(converted(values, narrow), copy=False)
    if not hasattr(dtype, "numpy_dtype"):  # such as sparse
        return column
    values = column.to_numpy(dtype.numpy_dtype, na_value=0)
    narrow = narrowest(values, tolerance, has_half=False)
    if narrow == values.dtype:
        return column
    return _nullable(converted(values, narrow), column.isna().to_numpy(copy=True))


def _nullable(values: np.ndarray, missing: np.ndarray) -> Any:
    pandas = sys.modules["pandas"]
    kind = {"f": "Floating", "b": "Boolean"}.get(values.dtype.kind, "Integer")
    return pandas.Series(getattr(pandas.arrays, f"{kind}Array")(values, missing), copy=False)


def _of_objects(column: Any, tolerance: float) -> Any:
    """Only cells of one kind are converted: a category would take 1, 1.0 and True for the same."""
    pandas, objects = sys.modules["pandas"], column.to_numpy()
    kind = pandas.api.types.infer_dtype(objects, skipna=True)
    if kind == "string":
        return _of_texts(column)
    if kind not in _EXACT_OBJECTS or (values := exact_numbers(objects)) is None:
        return column
    data = np.ma.filled(values, np.nan if values.dtype.kind == "f" else 0)
    data = converted(data, narrowest(data, tolerance))
    if np.ma.is_masked(values) and values.dtype.kind != "f":
        return _nullable(data, np.ma.getmaskarray(values))
    return pandas.Series(data, copy=False)


def exact_numbers(objects: np.ndarray) -> np.ndarray | None:
    """Objects as numbers, masked where missing, if that changes none of them."""
    types = set(map(type, objects[~cells.missing_mask(objects)]))
    is_integer = all(kind is int or issubclass(kind, np.integer) for kind in types)
    is_plain = is_integer or types <= {float, np.float32, np.float64} or types <= {bool, np.bool_}
    if not types or not is_plain or np.timedelta64 in types:
        return None
    try:
        values = cells.numbers_from_cells(objects, "a column")
    except ValueError:  # an integer beyond float64
        return None
    return None if is_integer and values.dtype.kind == "f" else values


def _ranks(order: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Each label's place once sorted, and a last entry that leaves the code -1 as it is."""
    ranks = np.full(len(order) + 1, -1, dtype)
    ranks[order] = np.arange(len(order))
    return ranks


def _of_texts(column: Any) -> Any:
    codes, labels = as_column(column, "a column").factorize(0)
    try:
        "".join(labels).encode()
    except UnicodeEncodeError:  # pandas cannot hash categories with a lone surrogate
        return column
    return _categorical(column, codes, sys.modules["pandas"].Index(labels, dtype=object))


def _categorical(column: Any, codes: np.ndarray, labels: Any) -> Any:
    if not 0 < len(labels) < np.count_nonzero(codes >= 0):
        return column
    pandas, order = sys.modules["pandas"], labels.argsort()
    categories = pandas.Index(labels.take(order), dtype=column.dtype)
    codes = _ranks(order, code_type(len(order))).take(codes)
    coded = pandas.Series(pandas.Categorical.from_codes(codes, categories, validate=False))
    # A list of every object's size takes longer than the coding, and is seldom needed.
    size = coded.memory_usage(index=False, deep=True)
    is_smaller = any(size < column.memory_usage(index=False, deep=deep) for deep in (False, True))
    return coded if is_smaller else column


def of_arrow(column: Any, tolerance: float) -> Any:
    """A chunked array."""
    pyarrow, dtype = sys.modules["pyarrow"], column.type
    if pyarrow.types.is_dictionary(dtype):
        n_labels = sum(len(chunk.dictionary) for chunk in column.chunks)  # so that they can merge
        codes = pyarrow.from_numpy_dtype(code_type(n_labels + 1))
        smaller = column.cast(pyarrow.dictionary(codes, dtype.value_type, dtype.ordered))
    elif str(dtype) in ("string", "large_string", "string_view"):
        smaller = _dictionary(column)
    elif pyarrow.types.is_integer(dtype) or str(dtype) in ("float", "double"):
        values = (column.fill_null(0) if column.null_count else column).to_numpy()
        narrow = pyarrow.from_numpy_dtype(narrowest(values, tolerance, has_half=False))
        smaller = column.cast(narrow, safe=False)
    else:
        return column
    return smaller if _arrow_bytes(smaller) < _arrow_bytes(column) else column


def _arrow_bytes(column: Any) -> int:
    try:
        return column.nbytes
    except TypeError:  # pyarrow 18 cannot tell which bytes a view uses
        return column.get_total_buffer_size()


def _dictionary(column: Any) -> Any:
    pyarrow, encoded = sys.modules["pyarrow"], arrow.decoded(column).dictionary_encode()
    labels = encoded.chunks[-1].dictionary
    if not 0 < len(labels) < len(column) - column.null_count:
        return column
    order = pyarrow.compute.sort_indices(labels)
    ranks = pyarrow.array(_ranks(order.to_numpy(), code_type(len(order) + 1)))
    codes = ranks.take(pyarrow.concat_arrays([chunk.indices for chunk in encoded.chunks]))
    coded = pyarrow.DictionaryArray.from_arrays(codes, labels.take(order), safe=False)
    return pyarrow.chunked_array([coded])


def of_polars(column: Any, tolerance: float) -> Any:
    """A series."""
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype == polars.String:
        return _enum(column)
    if not (dtype.is_integer() or dtype.is_float()):
        return column
    if "128" in str(dtype):  # which NumPy lacks
        return column.shrink_dtype()
    filled = column.fill_null(0) if column.null_count() else column
    narrow = narrowest(values := filled.to_numpy(), tolerance, has_half=False)
    if narrow == values.dtype:
        return column
    if filled is column:  # NumPy's cast is quicker, as it checks no range
        return polars.Series(column.name, converted(values, narrow))
    return column.cast(polars.Series(np.empty(0, narrow)).dtype)


def _enum(column: Any) -> Any:
    """Labels that repeat are guessed from the first rows, which saves hashing every cell twice."""
    enum, labels = sys.modules["polars"].Enum, column.head(_HEAD).unique().drop_nulls()
    coded = column.cast(enum(labels.sort()), strict=False) if 0 < len(labels) < _HEAD / 8 else None
    if coded is None or coded.null_count() > column.null_count():
        coded, labels = None, column.unique().drop_nulls()
    if not 0 < len(labels) < column.count():
        return column
    coded = column.cast(enum(labels.sort())) if coded is None else coded
    size = coded.to_physical().estimated_size() + labels.estimated_size()
    return coded if max(size, coded.estimated_size()) < column.estimated_size() else column
