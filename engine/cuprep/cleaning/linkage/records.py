"""A table's distinct rows, in an order that depends on their contents alone."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cuprep.cleaning.linkage.orders import counted_off, sorted_by
from cuprep.cleaning.linkage.quantities import (
    UNIX_TIMES,
    as_quantities,
    written_quantities,
)
from cuprep.cleaning.linkage.texts import plain_texts
from cuprep.data import Table
from cuprep.data.headings import names_rows, words_of
from cuprep_kernels.factorize import Coded
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

_TIME_NAME = re.compile(r"(?i)(^|[\W_])(time|year|quarter|month|week|day|hour|minute|age)s?$")
_GOODS = {"product", "item"}
_ENOUGH_ROWS = 20  # to know an identifier by its values alone
_YEARS = range(1500, 2100)
_LOOK_ALIKES = 0.25  # a row has fewer by chance, in columns that can tell rows apart


class RecordColumn(NamedTuple):
    codes: Array
    labels: np.ndarray
    is_text: bool

    def equal_pairs(self) -> int:
        """The ordered pairs of rows that it cannot tell apart, missing ones included."""
        counts = namespace(self.codes).bincount(self.codes).astype(np.int64)
        return int((counts * (counts - 1)).sum())


class Records(NamedTuple):
    """Record `r` stands for the equal rows `rows[starts[r]:starts[r + 1]]`."""

    rows: Array
    starts: Array

    @property
    def firsts(self) -> Array:
        return self.rows[self.starts[:-1]]

    def without_blanks(self, columns: Sequence[Array]) -> "Records":
        """Without the rows that have no value in these columns, which sort first."""
        if any(codes[self.rows[0]] for codes in columns):
            return self
        return Records(self.rows[int(self.starts[1]) :], self.starts[1:] - self.starts[1])

    def least(self, codes: Array) -> Array:
        """Each record's least code in a column, which may be one in which its rows differ."""
        record, _ = counted_off(namespace(codes).diff(self.starts))
        codes = codes[self.rows]
        return codes[sorted_by([record, codes])[self.starts[:-1]]]


def read_columns(table: Table, positions: Sequence[int], coded: Coded) -> dict[int, RecordColumn]:
    """Only the host compares text, so a table with any has all its codes there."""
    quantities = [as_quantities(labels) for labels in coded.labels]
    codes = to_host(coded.codes) if any(found is None for found in quantities) else coded.codes
    columns = {}
    for at, (j, values) in enumerate(zip(positions, quantities, strict=True)):
        if values is None:
            numbers = written_quantities(coded.labels[at])
            recoded, labels = numbers or plain_texts(coded.labels[at])
            columns[j] = RecordColumn(recoded[codes[at]], labels, is_text=numbers is None)
        elif values.dtype.kind == "f" and np.isinf(values).any():
            raise ValueError(f"{table.label(j)} has infinite values")
        else:
            columns[j] = RecordColumn(codes[at].astype(np.int32), values, is_text=False)
    return columns


def without_identifiers(table: Table, columns: dict[int, RecordColumn], coded: Coded) -> list[int]:
    """All columns but those that their name or their counting shows to number the rows.

    One that counts from anywhere but 0 or 1 stays if the others cannot do without it.
    """
    n, names = table.n_rows, table.names or [None] * table.n_columns
    kept = [j for j in columns if not _is_row_label(names[j], coded.labels[j], n)]
    rest = [j for j in kept if not _is_serial(names[j], coded.labels[j], n)]
    if rest != kept:
        chance = math.prod(columns[j].equal_pairs() / (n * (n - 1)) for j in rest)
        kept = rest if chance * (n - 1) < _LOOK_ALIKES else kept
    return kept or list(columns)


def numbers_rows(name: Hashable, labels: np.ndarray, n_rows: int) -> bool:
    """Whether its name or its counting shows a column to number the rows."""
    return _is_row_label(name, labels, n_rows) or _is_serial(name, labels, n_rows)


def _first_of_count(name: Hashable, labels: np.ndarray, n_rows: int) -> int | None:
    """Where the values start, if they are a whole number for each row, with none skipped."""
    values = as_quantities(labels) if len(labels) == n_rows else None
    if values is None or values.dtype.kind in "mM" or _TIME_NAME.search(str(name)):
        return None
    if int(values[-1]) - int(values[0]) != n_rows - 1 or (values % 1).any():
        return None
    return int(values[0])


def _is_row_label(name: Hashable, labels: np.ndarray, n_rows: int) -> bool:
    """Whether all values differ, and are named as an identifier or count up from 0 or 1."""
    if len(labels) == n_rows and isinstance(name, str) and _names_records(name):
        return labels.dtype.kind != "f" or not (labels % 1).any()
    return n_rows > 2 and _first_of_count(name, labels, n_rows) in (0, 1)


def _names_records(name: str) -> bool:
    """A serial number or a product's key names a thing, so rows that differ in it are others."""
    words = set(words_of(name))
    return names_rows(name) and not ("serial" in words or ("key" in words and words & _GOODS))


def _is_serial(name: Hashable, labels: np.ndarray, n_rows: int) -> bool:
    first = _first_of_count(name, labels, n_rows) if n_rows >= _ENOUGH_ROWS else None
    return first is not None and first not in _YEARS and first not in UNIX_TIMES


def distinct_records(columns: Sequence[Array]) -> Records:
    xp, rows = namespace(columns[0]), sorted_by(columns)
    is_border = xp.zeros(len(rows) + 1, bool)
    is_border[0] = is_border[-1] = True
    for codes in columns:
        is_border[1:-1] |= xp.diff(codes[rows]) != 0
        if is_border.all():
            break
    return Records(rows, xp.flatnonzero(is_border))


def row_pairs(
    records: Records, a: Array, b: Array, scores: Array, window: int
) -> tuple[Array, Array, Array]:
    """Pairs of records as pairs of rows, with those of equal rows. Copies keep to the window."""
    xp, (rows, starts) = namespace(a), records
    sizes = xp.diff(starts)
    used = xp.minimum(sizes, window + 1)
    pair, step = counted_off(used[a] * used[b])
    a, b = a[pair], b[pair]
    record, place = counted_off(sizes)
    copy, ahead = counted_off(xp.minimum(sizes[record] - place - 1, window))
    x = rows[xp.concatenate([starts[a] + step // used[b], copy])]
    y = rows[xp.concatenate([starts[b] + step % used[b], copy + ahead + 1])]
    left, right = xp.minimum(x, y), xp.maximum(x, y)
    order = xp.argsort(left * len(rows) + right)
    return left[order], right[order], xp.concatenate([scores[pair], xp.ones(len(copy))])[order]
