"""A column that has a type, as float64 numbers."""

import datetime
from typing import Any

import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep.data.times import in_utc
from cuprep_kernels.runtime.arrays import Array

_SECOND = np.timedelta64(1, "s")
POINTS = datetime.date, np.datetime64
DURATIONS = datetime.timedelta, np.timedelta64


def as_numbers(table: Table, j: int) -> Table | None:
    """A column that an array of numbers holds with no loss, which is the cheapest to read."""
    if table.kind(j) != "numeric":
        return None
    try:
        values = table.values(j)
    except (TypeError, ValueError):  # objects, which may be lists
        return None
    may_be_rounded = not table.is_exact(j) and values.dtype.kind == "f"
    if may_be_rounded and (np.abs(cells.unmasked(values)) >= 10**15).any():
        return None
    return as_table((cells.unmasked(values) if values.dtype.kind == "f" else values)[:, None])


def origin_of(values: Array) -> int:
    """What to take from a column's integers, so that float64 holds their differences."""
    return 0 if cells.fits_float(values) else int(values.min())


def floats(values: Array, origin: int) -> Array:
    """Return numbers less `origin`, with NaN where they are missing."""
    if origin and values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        high, low = divmod(origin, 2**32)  # each half is exact in float64
        upper = (values >> 32).astype(np.float64) - high
        return cells.unmasked(upper * 2**32 + ((values & (2**32 - 1)).astype(np.float64) - low))
    values = cells.unmasked(values).astype(np.float64, copy=False)
    return values - float(origin) if origin else values


def typed_times(
    table: Table, j: int, types: tuple[type, type]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Codes and labels of a column whose cells are all `POINTS`, or all `DURATIONS`."""
    if table.kind(j) != "other":
        return None
    table, j = in_utc(table, j)
    codes, labels = table.factorize(j)
    if labels.dtype != object:
        return (codes, labels) if issubclass(labels.dtype.type, types) else None
    labels = cells.objects([x.to_timestamp() if cells.is_period(type(x)) else x for x in labels])
    return (codes, labels) if all(isinstance(x, types) for x in labels) else None


def first_second(times: np.ndarray) -> int:
    """The origin of a column of dates, since float64 blurs microseconds that count from 1970."""
    return int(np.nan_to_num(np.fmin.reduce(seconds(times, 0), initial=np.nan)))


def seconds(times: np.ndarray, origin: int) -> np.ndarray:
    """Return the seconds of durations or since 1970, less `origin`, and NaN where missing."""
    if times.dtype == object:
        return np.fromiter((seconds_of(x, origin) for x in times), np.float64, len(times))
    spans = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    with np.errstate(invalid="ignore"):
        whole, rest = np.divmod(spans, _SECOND)
    return (whole - origin) + rest / _SECOND


def seconds_of(cell: Any, origin: int) -> float:
    if isinstance(cell, DURATIONS):
        return float(np.timedelta64(cell, "us") / _SECOND) - origin
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        return (cell.replace(microsecond=0).timestamp() - origin) + cell.microsecond / 1e6
    return float((np.datetime64(cell, "us") - np.datetime64(origin, "s")) / _SECOND)
