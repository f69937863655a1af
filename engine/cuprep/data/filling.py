"""Writing values into some cells of a column of any type, and changing no other cell."""

from collections.abc import Sequence
from datetime import datetime
from numbers import Real

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.table import Categorical, Part, Table, TimeType
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_backend, to_host

PLACEHOLDERS = {"numeric": 0, "text": "missing_value"}  # for a column that has no other fill

_EXACT = 2**53


def is_number(value: object) -> bool:
    if type(value) is float or type(value) is int:  # an abstract class takes far longer to ask
        return True
    return isinstance(value, (Real, np.bool_)) and not isinstance(value, np.timedelta64)


def float_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Return those of the columns that hold floats, which ops can read exactly."""
    if (block := table.block()) is not None:
        return list(columns) if block.dtype.kind == "f" and table.is_exact(0) else []
    return list(filter(table.is_float, columns))


def floats_keep_missing(table: Table, values: np.ndarray) -> bool:
    """Whether NaN can stand for the missing cells. A polars column may have both null and NaN."""
    return table.library != "polars" or not np.isnan(values).any()


def absolute(values: Array, origin: float) -> Array:
    """Return numbers with their matrix's origin added. Past 2**53 they come as integers."""
    if not origin:
        return values
    values = to_host(values)
    if not (np.abs(values + origin) >= _EXACT).any():
        return values + origin
    missing = np.isnan(values)
    dtype = np.dtype(np.uint64 if np.nanmax(values) + origin >= 2**63 else np.int64)
    whole = cells.in_type(np.where(missing, 0, values), np.float64(origin), dtype)
    return np.where(missing, None, whole.astype(object)) if missing.any() else whole


def filled(table: Table, j: int, values: Array, where: Array | None = None) -> Part:
    """Return column `j` with `values` in its missing cells, or in the rows of the mask `where`.

    `values` is one value, or a 1-D array with an entry for each such row or for every row.
    For text, it may be a `Categorical` with a code for every row.
    The column keeps its type if the values fit it, and else takes the nearest that holds both.
    """
    where = table.missing_mask(j) if where is None else where
    if not (n_missing_cells := int(namespace(where).count_nonzero(where))):
        return j
    if isinstance(values, Categorical):
        return table.with_codes(j, where, values)
    if not getattr(values, "ndim", 0):
        values = np.array([values]) if isinstance(values, np.generic) else cells.objects([values])
    elif len(values) > n_missing_cells:
        values = values[to_backend(where, "cuda" if is_on_gpu(values) else "cpu")]
    given = values
    values = values if is_on_gpu(values) else cells.tightened(values)
    kind, are_numbers = table.kind(j), ArrayTable(values).kind(0) == "numeric"
    holds_objects = table.names is None and table.native.dtype == object
    try:
        if table.is_exact(j) and values.dtype.kind in "fiub":
            are_floats_in_array = table.names is None and values.dtype.kind == "f"
            if are_floats_in_array and not cells.fits_float(table.native):
                values = namespace(values).rint(values)  # an array has one type for all columns
            return table.with_numbers(j, _with_numbers(_own_values(table, j), where, values))
        where = to_host(where) if table.gpu_data is None else where
        values = to_host(given if holds_objects else values)
        if holds_objects or all(map(cells.is_missing, values)):
            return table.with_labels(j, where, values)
        is_blank = kind == "numeric" and table.missing_mask(j).all()
        if is_blank and not (are_numbers and _declares_decimals(table, j)):
            return _in_blank_column(to_host(where), values)  # whose type was an accident
        if kind != "text" and (kind == "numeric") != are_numbers:
            raise TypeError(f"the column holds {'numbers' if kind == 'numeric' else 'no numbers'}")
        if table.is_exact(j):
            return filled(table, j, cells.numbers_from_cells(values, "the fill"), where)
        if time_type := table.time_type(j):
            _check_times(time_type, values)
        return table.with_labels(j, where, values)
    except MemoryError:
        raise
    except Exception as error:  # each library has error types of its own
        shown = to_host(values[:1]).tolist()[0]
        raise ValueError(f"{table.label(j)} cannot be filled with {shown!r}: {error}") from error


def _own_values(table: Table, j: int) -> Array:
    """`values` gives NaN for integers or booleans that are all missing, as a batch's may be."""
    values = table.values(j)
    if is_on_gpu(values) or values.dtype.kind != "f" or table.dtype_of(j).kind == "f":
        return values
    return cells.masked(np.zeros(len(values), table.dtype_of(j)), np.isnan(values))


def _declares_decimals(table: Table, j: int) -> bool:
    """No reader guesses that type for a column with no values, so it is kept."""
    if table.names is None or table.is_column:
        return False
    return str(table.declared_types()[j]).lower().startswith("decimal")


def _check_times(time_type: TimeType, values: np.ndarray) -> None:
    """Libraries would shift or cut such times in silence. NumPy's times stand for UTC."""
    if values.dtype.kind == "M":
        given, has_time = [], bool((values > values.astype("M8[D]")).any())
    else:
        given = [x for x in values if not cells.is_missing(x)]
        has_time = any(map(cells.has_time_of_day, given))
    if time_type == "date" and has_time:
        raise ValueError("the column holds dates, with no time of day")
    is_zoned = time_type == "zoned"
    if any(isinstance(x, datetime) and (x.tzinfo is not None) != is_zoned for x in given):
        raise ValueError(f"the column's times have {'a' if is_zoned else 'no'} time zone")


def _in_blank_column(where: np.ndarray, values: np.ndarray) -> Categorical:
    codes = np.full(len(where), len(values))
    codes[where] = np.arange(len(values))
    if where.all():
        return Categorical(codes, values)
    blank = np.array(["NaT"], values.dtype) if values.dtype.kind in "mM" else cells.objects([None])
    return Categorical(codes, np.concatenate([values, blank]))


def _with_numbers(column: Array, where: Array, values: Array) -> Array:
    """Cells that are still missing are masked, or on a GPU are NaN."""
    backend = "cuda" if is_on_gpu(column) else "cpu"
    where, values = to_backend(where, backend), to_backend(values, backend)
    xp, absent = namespace(column), values != values
    if backend == "cuda" and bool(absent.any()):
        column = column if column.dtype.kind == "f" else column.astype(np.float64)
    data = column if backend == "cuda" else np.ma.getdata(column)
    out = data.astype(_type_for(column, where, values[~absent]))
    if out.dtype.kind != "f" and values.dtype.kind == "f":
        values = xp.rint(xp.where(absent, 0.0, values))
    out[where] = values.astype(out.dtype)
    if backend == "cuda":
        return out
    left = cells.missing_mask(column) & ~where
    if absent.any():
        left[where] = absent
    return cells.masked(out, left)


def _type_for(column: Array, where: Array, values: Array) -> np.dtype:
    """Integers that float64 would round stay integers, and take a fraction rounded."""
    if column.dtype == np.float64 or not len(values):
        return column.dtype
    low, high = values.min().item(), values.max().item()
    if column.dtype.kind == "f":
        fits = max(-low, high) <= float(np.finfo(column.dtype).max)
        return column.dtype if fits else np.dtype(np.float64)
    is_whole = values.dtype.kind != "f" or bool((namespace(values).rint(values) == values).all())
    if is_whole and _spans(column.dtype, low, high):
        return column.dtype
    observed = np.ma.compressed(to_host(column[~where]))
    if is_whole and _spans(np.dtype(np.int64), low, max(high, int(observed.max(initial=0)))):
        return np.dtype(np.int64)
    if cells.fits_float(observed):
        return np.dtype(np.float64)
    if _spans(column.dtype, low, high):
        return column.dtype
    raise OverflowError("no type holds both that and the column's integers")


def _spans(dtype: np.dtype, low: float, high: float) -> bool:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return least <= low and high <= most
