"""Columns of Python objects, and numbers on their way back into a column's own type."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral

import numpy as np

from cuprep.data.types import Kind
from cuprep_kernels.factorize import group_rows
from cuprep_kernels.runtime.arrays import Array, namespace

_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}  # by name, since pandas may not be installed
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_PLAIN_FLOATS = {float, np.float32, np.float64, type(None)}
_PLAIN = _PLAIN_FLOATS | {str, int, bool}
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_FLOAT64 = np.dtype(np.float64)
_PYTHON_TIMES: dict[type, str] = {datetime.date: "M8[D]", datetime.datetime: "M8[us]"}
_DENSE = 4  # whole numbers are their own codes, if they span at most this many values a row


def _present_types(cells: np.ndarray) -> set[type]:
    return {kind for kind in set(map(type, cells)) if kind.__name__ not in _MISSING_TYPES}


def is_missing(cell: object) -> bool:
    try:
        return type(cell).__name__ in _MISSING_TYPES or bool(cell != cell)
    except ValueError:  # an array
        return False


def missing_mask(column: Array) -> Array:
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.getmaskarray(column) | missing_mask(column.data)
    if column.dtype == object and set(map(type, column)) <= _PLAIN:
        return (column != column) | np.equal(column, np.array(None))
    if column.dtype.kind in "OT":
        return np.fromiter(map(is_missing, column), bool, len(column))
    return column != column


def as_text(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object and set(map(type, labels)) == {str}:
        return labels
    return objects([None if is_missing(label) else str(label) for label in labels])


def has_time_of_day(value: object) -> bool:
    if isinstance(value, np.datetime64):
        return not np.isnat(value) and value != value.astype("M8[D]")
    return isinstance(value, datetime.datetime) and value.time() != datetime.time()


def like(others: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels as objects, in the type that all of a column's other objects have, where they fit."""
    types, listed = _present_types(others), objects(labels)
    if types == {Decimal}:
        return objects([Decimal(str(x)) if type(x) in (int, float) else x for x in listed])
    if types == {bool}:
        return objects([bool(x) if type(x) is int and x in (0, 1) else x for x in listed])
    if types == {datetime.date}:
        is_day = [type(x) is datetime.datetime and not has_time_of_day(x) for x in listed]
        listed[is_day] = [x.date() for x in listed[is_day]]
    return listed


def spliced(where: np.ndarray, n_new: int) -> np.ndarray:
    """Positions in a column followed by new values, which put those in the rows `where`."""
    positions = np.arange(len(where))
    positions[where] = len(where) + np.arange(n_new)
    return positions


def kind_of_cells(cells: np.ndarray) -> Kind:
    types = _present_types(cells)
    if any(issubclass(kind, str | bytes) for kind in types):
        return "text"
    return "other" if any(map(is_time, types)) else "numeric"


def is_time(kind: type) -> bool:
    return issubclass(kind, _TIMES) or is_period(kind)


def is_period(kind: type) -> bool:
    """Whether this is pandas' `Period`, which derives from no standard type of time."""
    return kind.__name__ == "Period" and kind.__module__.startswith("pandas")


def numbers_from_cells(cells: np.ndarray, label: str) -> np.ndarray:
    """Integers stay integers, since float64 would round large ones."""
    if set(map(type, cells)) <= _PLAIN_FLOATS:
        values = cells.astype(np.float64)
        return masked(values, np.isnan(values))
    missing = missing_mask(cells)
    present = cells[~missing]
    types = _present_types(present)
    dtype: type = np.float64
    if types and all(issubclass(kind, Integral | np.bool_) for kind in types):
        low, high = int(present.min()), int(present.max())
        if all(issubclass(kind, bool | np.bool_) for kind in types):
            dtype = bool
        elif low >= -(2**63) and high < 2**63:
            dtype = np.int64
        elif low >= 0 and high < 2**64:
            dtype = np.uint64
    values = np.zeros(len(cells), dtype)
    try:
        values[~missing] = present
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{label} holds a value that is no float64 number: {error}") from None
    return masked(values, missing)


def masked(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, missing) if missing.any() else values


def unmasked(values: Array) -> Array:
    """Numbers with NaN where they are masked."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    return np.ma.filled(values if values.dtype.kind == "f" else values.astype(np.float64), np.nan)


def objects(cells: Sequence[object] | np.ndarray) -> np.ndarray:
    """A column of objects, in which tuples stay whole and times keep their unit."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind not in "mM":
        return cells.astype(object)
    return np.fromiter(cells, object, len(cells))


def as_objects(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Return a column of objects, with None where it is missing."""
    column = objects(values.data if isinstance(values, np.ma.MaskedArray) else values)
    column[missing] = None
    return column


def in_numpy_type(cells: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Return objects that are all numbers, or all Python's dates, in NumPy's type for them."""
    present = cells[~missing]
    types = set(map(type, present))
    if types and all(issubclass(kind, int | float | np.number | np.bool_) for kind in types):
        numbers = numbers_from_cells(cells, "a column")
        return numbers if numbers[~missing].tolist() == present.tolist() else cells
    unit = _PYTHON_TIMES.get(types.pop()) if len(types) == 1 else None
    if unit and not any(getattr(time, "tzinfo", None) for time in present):
        return cells.astype(unit)
    return cells


def fits_float(values: np.ndarray, dtype: np.dtype = _FLOAT64) -> bool:
    """Whether a float type holds these numbers exactly."""
    if values.dtype.kind not in "iu" or not values.size:
        return True
    digits = np.finfo(dtype).nmant + 1
    if 8 * values.dtype.itemsize <= digits:
        return True
    values = np.ma.filled(values, 0) if np.ma.isMaskedArray(values) else values
    return max(-int(values.min()), int(values.max())) <= 2**digits


def plain(labels: np.ndarray) -> np.ndarray:
    """With pandas' zoned times as Python's equal ones, which a pickle can hold without it."""
    if labels.dtype != object or not len(labels) or not hasattr(labels[0], "to_pydatetime"):
        return labels
    return objects([x.to_pydatetime() if getattr(x, "nanosecond", 1) == 0 else x for x in labels])


def tightened(cells: np.ndarray) -> np.ndarray:
    """Objects as an array of numbers, with NaN where missing, if that changes no value."""
    if cells.dtype != object or not all(issubclass(k, _NUMBERS) for k in _present_types(cells)):
        return cells
    values = numbers_from_cells(cells, "a label")
    if values.dtype == bool and np.ma.is_masked(values):
        return cells
    values = unmasked(values)
    present = values == values
    return values if values[present].tolist() == cells[present].tolist() else cells


def label_order(labels: np.ndarray) -> np.ndarray:
    try:
        return np.argsort(labels)
    except TypeError:  # such as numbers among text
        return np.argsort([f"{type(label).__name__} {label}" for label in labels])


def factorize_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if cells.dtype.kind in "US" and cells.size * cells.itemsize and not np.ma.isMaskedArray(cells):
        word = np.uint32 if cells.dtype.kind == "U" else np.uint8
        groups = group_rows(np.ascontiguousarray(cells).view(word).reshape(len(cells), -1))
        return groups.codes, cells[groups.firsts]
    listed = cells.tolist() if cells.dtype.kind in "OUST" else list(cells)
    codes = dict.fromkeys(listed, -1)
    labels = [cell for cell in codes if type(cell) is str or not is_missing(cell)]
    codes.update(zip(labels, range(len(labels)), strict=True))
    coded = np.fromiter(map(codes.__getitem__, listed), np.int32, len(listed))
    return coded, np.fromiter(labels, object, len(labels)).astype(cells.dtype)


def word_codes(words: np.ndarray) -> np.ndarray:
    """Return codes for 64-bit values, which are equal if their bits are."""
    return group_rows(np.ascontiguousarray(words).view(np.uint32).reshape(-1, 2)).codes


def number_codes(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Return codes below a few times the length, which are equal if the numbers are."""
    if missing is not None and missing.any():
        values = np.where(missing, 0 if missing.all() else values[missing.argmin()], values)
    low, high, is_float = values.min().item(), values.max().item(), values.dtype.kind == "f"
    is_narrow = high - low <= _DENSE * len(values) and max(-low, high) < 2**63
    if is_narrow and not (is_float and (np.rint(values) != values).any()):
        return np.subtract(values, int(low), dtype=np.int64, casting="unsafe")
    # Adding zero turns -0.0 into 0.0.
    words = np.add(values, 0.0, dtype=np.float64) if is_float else values.astype(np.int64)
    return word_codes(words).astype(np.int64)


def in_type(values: Array, origin: np.ndarray | np.floating, dtype: np.dtype) -> Array:
    """`values + origin` as `dtype`. Integers are rounded to nearest, and added as integers."""
    dtype = dtype.newbyteorder("=")  # CuPy has no other
    if dtype.kind not in "iub":
        return (values + origin if np.any(origin) else values).astype(dtype, copy=False)
    xp = namespace(values)
    values = xp.rint(values)
    if dtype.kind == "b" or dtype.itemsize < 8:
        return values.astype(dtype)
    # Each half is exact in float64, and the sum wraps to the right value in either 64-bit type.
    high = xp.floor(values / 2**32)
    low = (values - high * 2**32).astype(np.int64)
    base_high, base_low = (xp.asarray(part.astype(np.int64)) for part in np.divmod(origin, 2**32))
    whole = (((high.astype(np.int64) + base_high) << 32) + low + base_low).astype(dtype)
    largest = np.iinfo(dtype).max  # which float64 rounds up, to a value that would wrap around
    return xp.where(values < xp.asarray(float(largest) - origin), whole, dtype.type(largest))


def in_precision(values: Array, dtype: np.dtype) -> Array:
    """A float64 result in the data's own precision, unless that would overflow or flush to 0."""
    return each_in_precision(values[None], dtype)[0]


def each_in_precision(results: Array, dtype: np.dtype) -> list[Array]:
    """`in_precision` for each result along the first axis."""
    if dtype == np.float64:
        return list(results)
    with np.errstate(over="ignore"):
        narrow = results.astype(dtype)
    if not results.size:
        return list(narrow)
    xp = namespace(results)
    sizes = xp.where(xp.isfinite(results), xp.abs(results), 0.0).reshape(len(results), -1)
    largest = sizes.max(axis=1).tolist()
    return [(narrow if x == 0 or 1e-30 < x < 1e38 else results)[i] for i, x in enumerate(largest)]


def is_sparse(X: object) -> bool:
    """Whether it is a sparse matrix of SciPy's or of CuPy's."""
    return hasattr(type(X), "tocsr")
