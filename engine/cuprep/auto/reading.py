"""One column on its way through `ValueCleaner`, and out of it as numbers."""

import datetime
import warnings
from functools import cache
from typing import Any

import numpy as np

from cuprep.auto.kinds import FEW, Levels, levels_of, names_codes
from cuprep.auto.steps import Frozen, frozen
from cuprep.auto.units import in_unit
from cuprep.cleaning.values.cleaner import ValueCleaner
from cuprep.selector import columns_at
from cuprep.tables import Table, as_table, cells
from cuprep.tables.identifiers import is_identifier
from cuprep_kernels.runtime.arrays import Array

_STRAYS = 0.1  # the share of a column's cells that may be unreadable
_STRAY_WORDS = 3  # distinct unreadable cells, which may fill more than that share
_SECOND = np.timedelta64(1, "s")
_TYPES = {"number": "number", "date": "date", "category": "text", "boolean": "text", "text": "text"}


def alone(table: Table, j: int, name: str) -> Table:
    """One column as a table. A frame's takes this name, and pandas' periods become dates."""
    if table.names is None:
        return as_table(columns_at(table, np.array([j])))
    column = table.assembled([j], [name])
    if table.library == "pandas" and str(column.dtypes.iloc[0]).startswith("period["):
        column = column.iloc[:, 0].dt.to_timestamp().to_frame()
    return as_table(column)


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


@cache
def cleaner_of_numbers(decimal: str | None) -> Frozen:
    """It changes no number, and reads any text that later comes in their place."""
    return frozen(ValueCleaner(decimal=decimal, errors="missing").fit([[0.5]]))


def cleaned(
    column: Table, kind: str | None, conventions: dict[str, Any]
) -> tuple[ValueCleaner, Table]:
    """A cleaner fitted to the column, and its result. `kind` is the caller's, if any."""
    key = 0 if column.names is None else column.names[0]

    def read(declared: str | None) -> tuple[ValueCleaner, Table]:
        cleaner = ValueCleaner(types=declared and {key: declared}, errors="missing", **conventions)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* stays text, because")
            return cleaner, as_table(cleaner.fit_transform(column.native))

    if column.kind(0) != "text":
        return read("date" if kind == "date" else None)
    if kind is not None:
        return read(_TYPES[kind])
    cleaner, result = read(None)
    n_strays = n_changed(cleaner, "kept as text")
    if n_strays and not names_codes(key) and are_varied(levels := levels_of(result, 0)):
        if any(x[:1] == "0" and x[1:].isdigit() for x in map(str, levels.labels)):
            return cleaner, result  # leading zeros show codes
        for declared in ("number", "date"):
            other, values = read(declared)
            if n_changed(other, "unreadable") <= n_strays:
                n_words = np.count_nonzero(np.unique(levels.codes[values.gaps(0)]))
                if n_strays <= _STRAYS * column.n_rows or n_words <= _STRAY_WORDS:
                    return other, values
    return cleaner, result


def n_changed(cleaner: ValueCleaner, change: str) -> int:
    return sum(each["count"] for each in cleaner.changes_ if each["change"] == change)


def are_varied(levels: Levels) -> bool:
    """A few values that repeat (1, 2, 3+) are better off as categories than as amounts."""
    n_labels = len(levels.labels)
    return n_labels > FEW or (n_labels > 2 * _STRAY_WORDS and is_identifier(levels.counts))


def origin_of(column: Table) -> int:
    """What to take from a column's integers, so that float64 holds their differences."""
    if column.kind(0) != "numeric" or cells.fits_float(values := column.values(0)):
        return 0
    return int(values.min())


def first_second(column: Table) -> int:
    """The origin of a column of dates, since float64 blurs microseconds that count from 1970."""
    return int(np.nan_to_num(np.fmin.reduce(_seconds(column, 0))))


def amounts(column: Table, origin: int = 0, unit: str = "") -> Array:
    """Numbers, or the seconds of durations and since 1970, less `origin` and with NaN for gaps."""
    if column.kind(0) != "numeric":
        if not unit:
            return _seconds(column, origin)
        codes, labels = column.factorize(0)
        return np.append(in_unit(labels, unit), np.nan)[codes]
    values = column.values(0)
    if origin and values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        high, low = divmod(origin, 2**32)  # each half is exact in float64
        upper = (values >> 32).astype(np.float64) - high
        return cells.unmasked(upper * 2**32 + ((values & (2**32 - 1)).astype(np.float64) - low))
    values = cells.unmasked(values).astype(np.float64, copy=False)
    return values - float(origin) if origin else values


def _seconds(column: Table, origin: int) -> np.ndarray:
    if column.library == "pandas" and column.time_type(0) == "zoned":  # else each is an object
        column = as_table(column.native.iloc[:, 0].dt.tz_convert(None).to_frame())
    codes, labels = column.factorize(0)
    if labels.dtype.kind in "mM":
        spans = labels - np.datetime64(0, "D") if labels.dtype.kind == "M" else labels
        whole, rest = np.divmod(spans, _SECOND)
        seconds = (whole - origin) + rest / _SECOND
    else:
        seconds = np.fromiter((_seconds_of(x, origin) for x in labels), np.float64, len(labels))
    return np.append(seconds, np.nan)[codes]


def _seconds_of(cell: Any, origin: int) -> float:
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds() - origin
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        return (cell.replace(microsecond=0).timestamp() - origin) + cell.microsecond / 1e6
    if isinstance(cell, datetime.date | np.datetime64):
        return float((np.datetime64(cell, "us") - np.datetime64(origin, "s")) / _SECOND)
    return np.nan
