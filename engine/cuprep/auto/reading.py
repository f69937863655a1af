"""One column on its way through `ValueCleaner`, and out of it as numbers."""

import datetime
import warnings
from typing import Any

import numpy as np

from cuprep.auto.kinds import FEW, levels_of, names_codes
from cuprep.cleaning.values.cleaner import ValueCleaner
from cuprep.selector import columns_at
from cuprep.tables import Table, as_table, cells
from cuprep_kernels.runtime.arrays import Array

_STRAYS = 0.1  # the share of a column's cells that may be unreadable
_TYPES = {"number": "number", "date": "date", "category": "text", "boolean": "text", "text": "text"}


def alone(table: Table, j: int, name: str | None) -> Table:
    """One column as a table. A frame's takes this name, and pandas' periods become dates."""
    if table.names is None:
        return as_table(columns_at(table, np.array([j])))
    column = table.assembled([j], [name or ""])
    if table.library == "pandas" and str(column.dtypes.iloc[0]).startswith("period["):
        column = column.iloc[:, 0].dt.to_timestamp().to_frame()
    return as_table(column)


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
    limit = _STRAYS * column.n_rows
    has_strays = 0 < n_changed(cleaner, "kept as text") <= limit
    if has_strays and not names_codes(key) and _are_varied_amounts(result):
        for declared in ("number", "date"):
            other, values = read(declared)
            if n_changed(other, "unreadable") <= n_changed(cleaner, "kept as text"):
                return other, values
    return cleaner, result


def n_changed(cleaner: ValueCleaner, change: str) -> int:
    return sum(each["count"] for each in cleaner.changes_ if each["change"] == change)


def _are_varied_amounts(column: Table) -> bool:
    """A few values (1, 2, 3+) are better off as categories, and leading zeros show codes."""
    texts = list(map(str, levels_of(column, 0).labels))
    return len(texts) > FEW and not any(x[:1] == "0" and x[1:].isdigit() for x in texts)


def origin_of(column: Table) -> int:
    """What to take from a column's integers, so that float64 holds their differences."""
    if column.kind(0) != "numeric" or cells.fits_float(values := column.values(0)):
        return 0
    return int(values.min())


def amounts(column: Table, origin: int = 0) -> Array:
    """Numbers less `origin`, or the seconds of durations and since 1970, with NaN for gaps."""
    if column.kind(0) != "numeric":
        return _seconds(column)
    values = column.values(0)
    if origin and values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        high, low = divmod(origin, 2**32)  # each half is exact in float64
        upper = (values >> 32).astype(np.float64) - high
        return cells.unmasked(upper * 2**32 + ((values & (2**32 - 1)).astype(np.float64) - low))
    return cells.unmasked(values).astype(np.float64) - float(origin)


def _seconds(column: Table) -> np.ndarray:
    if column.library == "pandas" and column.time_type(0) == "zoned":  # else each is an object
        column = as_table(column.native.iloc[:, 0].dt.tz_convert(None).to_frame())
    codes, labels = column.factorize(0)
    if labels.dtype.kind in "mM":
        spans = labels - np.datetime64(0, "D") if labels.dtype.kind == "M" else labels
        seconds = spans / np.timedelta64(1, "s")
    else:
        seconds = np.fromiter(map(_seconds_of, labels), np.float64, len(labels))
    return np.append(seconds, np.nan)[codes]


def _seconds_of(cell: Any) -> float:
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        return cell.timestamp()
    if isinstance(cell, datetime.date | np.datetime64):
        return float((np.datetime64(cell, "us") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    return np.nan
