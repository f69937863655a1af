"""The `cells` argument of `fill_cells`: a row, a column and a value for each entry."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from cuprep.data import Table, as_column
from cuprep.data.cells import missing_mask
from cuprep.data.nominal import coded
from cuprep.data.selection import find_column
from cuprep.data.types import Container
from cuprep_kernels.runtime.transfer import to_host


class Entries(NamedTuple):
    """The entries whose value is not missing. Rows and columns are positions."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    is_zoned: bool = False  # which NumPy's times do not show

    def at(self, which: np.ndarray) -> "Entries":
        return Entries(self.rows[which], self.columns[which], self.values[which], self.is_zoned)

    def by_column(self) -> Iterator[tuple[int, "Entries"]]:
        counts = np.bincount(self.columns)
        order = self.columns.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        for j, own in enumerate(np.split(order, counts.cumsum()[:-1])):
            if len(own):
                yield j, self.at(own)


def entries_in(cells: Container, table: Table) -> Entries:
    rows, columns, values = fields = [_field(cells, name) for name in ("row", "column", "value")]
    if len(set(map(len, fields))) > 1:
        raise ValueError("row, column and value must be equally long in cells")
    if not len(rows):
        return Entries(*np.empty((3, 0), np.int64))
    rows = _rows(as_column(rows, "row"), table)
    columns = _columns(as_column(columns, "column"), table)
    given = as_column(values, "value")
    values, missing = _values(given)
    entries = Entries(rows, columns, values, given.time_type(0) == "zoned")
    return entries.at(np.flatnonzero(~missing)) if missing.any() else entries


def _field(cells: Container, name: str) -> Container:
    try:
        return cells[name]
    except Exception:  # each library has error types of its own
        raise ValueError(
            f"cells must be a frame or dict with row, column and value, and has no {name!r}"
        ) from None


def _are_positions(values: np.ndarray, stop: int) -> bool:
    if np.ma.is_masked(values) or not 0 <= values.min() <= values.max() < stop:  # which NaN fails
        return False
    return values.dtype.kind != "f" or bool((np.floor(values) == values).all())


def _rows(field: Table, table: Table) -> np.ndarray:
    rows = to_host(field.values(0)) if field.kind(0) == "numeric" else None
    if rows is None or not _are_positions(rows, table.n_rows):
        raise ValueError(f"row must hold positions from 0 to {table.n_rows - 1:,} in cells")
    return np.asarray(rows, np.int64)


def _columns(field: Table, table: Table) -> np.ndarray:
    if field.is_exact(0):
        numbers = to_host(field.values(0))
        is_position = table.names is None and numbers.dtype.kind in "iu"
        if is_position and _are_positions(numbers, table.n_columns):
            return np.asarray(numbers, np.int64)
        with coded(field) as ((codes,), (names,)):
            codes = to_host(codes).astype(np.int32) - 1
    else:
        codes, names = field.factorize(0)
    if codes.min() < 0:
        raise ValueError("column has missing entries in cells")
    return np.array([_position(table, name) for name in names.tolist()]).take(codes)


def _position(table: Table, name: Hashable) -> int:
    found = find_column(table, name, "cells")
    if len(found) > 1:
        raise ValueError(f"cells names {name!r}, and several columns have that name")
    return found[0]


def _values(field: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the values, and which of them are missing."""
    if field.is_exact(0):
        values = to_host(field.values(0))
        return np.ma.getdata(values), missing_mask(values)
    codes, labels = field.factorize(0)
    return labels[codes] if len(labels) else codes, codes < 0
