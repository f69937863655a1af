"""Columns of Python objects, and numbers on their way back into a column's own type."""

import datetime
from numbers import Integral
from typing import Any

import numpy as np

from cuprep.tables.table import Kind
from cuprep_kernels.runtime.arrays import Array, namespace

_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}  # by name, since pandas may not be installed
_NOT_NUMBERS = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def _present_types(cells: np.ndarray) -> set[type]:
    return {kind for kind in set(map(type, cells)) if kind.__name__ not in _MISSING_TYPES}


def _is_missing(cell: Any) -> bool:
    return type(cell).__name__ in _MISSING_TYPES or bool(cell != cell)


def kind_of_cells(cells: np.ndarray) -> Kind:
    types = _present_types(cells)
    if any(issubclass(kind, str | bytes) for kind in types):
        return "text"
    return "other" if any(issubclass(kind, _NOT_NUMBERS) for kind in types) else "numeric"


def numbers_from_cells(cells: np.ndarray, label: str) -> np.ndarray:
    """Integers stay integers, since float64 would round large ones."""
    missing = np.fromiter(map(_is_missing, cells), bool, len(cells))
    present = cells[~missing]
    types = _present_types(present)
    dtype: Any = np.float64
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


def factorize_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    listed = cells.tolist() if cells.dtype.kind in "OUST" else list(cells)
    codes = dict.fromkeys(listed, -1)
    labels = [cell for cell in codes if not _is_missing(cell)]
    codes.update(zip(labels, range(len(labels)), strict=True))
    coded = np.fromiter(map(codes.__getitem__, listed), np.int32, len(listed))
    return coded, np.fromiter(labels, object, len(labels)).astype(cells.dtype)


def in_type(values: Array, origin: Any, dtype: np.dtype) -> Array:
    """`values + origin` as `dtype`. Integers are rounded to nearest, and added as integers."""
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
    if dtype == np.float64:
        return values
    with np.errstate(over="ignore"):
        narrow = values.astype(dtype)
    xp = namespace(values)
    largest = float(xp.where(values == values, xp.abs(values), 0.0).max()) if values.size else 0
    return narrow if largest == 0 or 1e-30 < largest < 1e38 else values
