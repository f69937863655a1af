"""Which repeated rows are copies by accident, and which are observations of their own."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

import cuprep
from cuprep.cleaning.duplicates import equal_rows
from cuprep.data import Table
from cuprep.data.cells import unmasked
from cuprep.data.headings import names_key
from cuprep.parsing.kinds import Levels, levels_of
from cuprep.reporting.coincidence import are_beyond_chance, by_distinctiveness
from cuprep.reporting.reading import CleanedTable
from cuprep_kernels.runtime.transfer import to_host

_SAMPLE = 2**13  # rows that occur once
_MOST_APPENDED = 5  # times that a table may follow itself
_UNEVEN = 5  # different counts of rows, which no design has
_GLANCE = 2**8  # rows
_STRETCH = 12  # rows, whose values seldom come in one order twice
_ENOUGH_ROWS = 10  # to know a key by its values alone
_FEW_COPIES = 3  # of every row, which is a table loaded again and not a design
_MOST_MULTIPLIED = 0.25  # of the distinct rows may occur more than twice
_DRIFT = 0.1  # of a column's values lie between those of consecutive rows; in no order, 0.29 do
_NEARLY_ALL = 0.9
_FAR_MORE = 10  # times
_CODE = re.compile(r"^\S*(\d\S*\d|@|[A-Za-z][-_#]?\d)\S*$")


class Repeats(NamedTuple):
    total: int  # rows that equal an earlier one
    copies: np.ndarray  # the positions of those that chance does not explain


def find_repeats(reading: CleanedTable, target: Table | None) -> Repeats:
    """Rows with different values in `target` are no copies of each other."""
    firsts = _first_equal_rows(reading)
    rows = np.arange(len(firsts))
    count = int(np.count_nonzero(firsts < rows))
    if not count or reading.nested:  # rows may differ in cells that were not compared
        return Repeats(count, rows[:0])
    if target is not None:
        outcome = _levels(target, 0)
        both = firsts * len(outcome.counts) + outcome.codes
        _, starts, places = np.unique(both, return_index=True, return_inverse=True)
        if len(starts) > len(rows) - count // 2:  # so most repeats are known to be observations
            return Repeats(count, rows[:0])
        firsts = starts[places]
    length = _own_length(firsts, reading.table)
    is_copy = np.append(_are_copies(firsts[:length], reading), np.ones(len(rows) - length, bool))
    return Repeats(count, np.flatnonzero(is_copy))


def _first_equal_rows(reading: CleanedTable) -> np.ndarray:
    table = reading.table
    firsts = rows = np.arange(table.n_rows)
    compared = [j for j in range(table.n_columns) if j not in reading.nested]
    if not compared:
        return firsts
    if reading.numbers and table.names is None and table.native.dtype == object:
        # Objects are slow to compare, and most rows differ in their numbers already.
        numbers = np.stack([unmasked(each.values(0)) for each in reading.numbers.values()]).T
        if not len(rows := np.flatnonzero(cuprep.duplicated(numbers, keep=False))):
            return firsts
        table = table.take(rows)
    later, earlier = equal_rows(table, compared)
    firsts = firsts.copy()
    firsts[rows[later]] = rows[earlier]
    while len(later) and not np.array_equal(further := firsts[firsts], firsts):
        firsts = further
    return firsts


def _own_length(firsts: np.ndarray, table: Table) -> int:
    """Return the number of rows in the table proper, which may be followed by itself.

    A design that was run twice is followed by itself too, but its rows come in a pattern.
    """
    n = len(firsts)
    for length in (n // k for k in range(_MOST_APPENDED, 1, -1) if n % k == 0):
        if length >= 3 * _STRETCH and np.array_equal(firsts[length:], firsts[:-length]):
            if len(np.unique(np.bincount(firsts[:length]))) > _UNEVEN:
                return length
            head = table.take(np.arange(min(length, _GLANCE)))
            columns = (_levels(head, j).codes for j in range(table.n_columns))
            return length if any(map(_is_irregular, columns)) else n
    return n


def _is_irregular(codes: np.ndarray) -> bool:
    """Whether most stretches of a column differ from all others, and it is no factor of a grid."""
    n_levels, run = len(np.unique(codes)), int(np.argmax(codes != codes[0])) or 1
    grid = np.resize(codes[: n_levels * run : run].repeat(run), len(codes))
    if n_levels < len(codes) and np.array_equal(codes, grid):
        return False
    stretches = np.lib.stride_tricks.sliding_window_view(codes, _STRETCH)
    return len(np.unique(stretches, axis=0)) > max(len(stretches) / 2, 2 * _STRETCH)


def _are_copies(firsts: np.ndarray, reading: CleanedTable) -> np.ndarray:
    places = np.arange(len(firsts))
    sizes = np.bincount(firsts, minlength=len(firsts))
    repeated, single = np.flatnonzero(sizes > 1), np.flatnonzero(sizes == 1)
    if not len(repeated) or _are_multiplied(sizes[sizes > 0]):
        return np.zeros(len(firsts), bool)
    rows = np.append(repeated, single[:: len(single) // _SAMPLE + 1])
    sample = reading.table.take(rows)
    columns = [_levels(sample, j) for j in range(sample.n_columns)]
    weighed, is_rare = by_distinctiveness(columns), np.zeros(len(firsts), bool)
    is_rare[repeated] = are_beyond_chance(weighed, sizes[repeated], len(firsts))
    is_copy = is_rare[firsts]
    if all(_drifts(column, rows.argsort()) for column in weighed[:2]):
        is_copy[1:] &= firsts[1:] != firsts[:-1]  # a reading that has not changed since the last
    for j in (j for j, column in enumerate(columns) if column.counts[1:].max(initial=0) == 1):
        table, at = reading.source(j)
        whole = _levels(table, at)
        if _is_key(whole, reading.labels[j], sizes):
            is_copy |= whole.codes[: len(firsts)] > 0
            break
    return is_copy & (firsts < places)


def _levels(table: Table, j: int) -> Levels:
    levels = levels_of(table, j)
    return levels._replace(codes=to_host(levels.codes))


def _drifts(column: Levels, order: np.ndarray) -> bool:
    """Whether each row's value is near that of the row before, as in a series of readings."""
    steps = np.abs(np.diff(column.codes[order].astype(np.int64)))
    return len(steps) > 0 and bool(np.median(steps) < _DRIFT * len(column.labels))


def _are_multiplied(sizes: np.ndarray) -> bool:
    """Whether rows occur as often as a group has members, which no accident would bring about."""
    if sizes.min() == sizes.max():
        return bool(sizes[0] > _FEW_COPIES)
    return bool(np.mean(sizes > 2) > _MOST_MULTIPLIED)


def _is_key(column: Levels, name: Hashable, sizes: np.ndarray) -> bool:
    """Whether each distinct row has its own value, which is an identifier, a code or a serial."""
    n_values, labels = len(column.labels), column.labels
    n_distinct = np.count_nonzero(sizes[column.codes[: len(sizes)] > 0])
    if n_values < n_distinct or n_values < column.counts[0]:
        return False
    if names_key(name) or n_values < _ENOUGH_ROWS:
        return names_key(name)
    n_repeated, is_reloaded = np.count_nonzero(sizes > 1), not (sizes == 1).any()
    if labels.dtype.kind in "fiuM":
        steps = np.diff(labels).astype(np.float64)
        filled = n_values / (steps.sum() / steps.min() + 1)  # of the places at its finest step
        # As many draws from these places would have given far more ties, or left more places empty.
        return bool(filled >= _NEARLY_ALL or filled * n_values / 2 >= _FAR_MORE * n_repeated)
    are_codes = all(_CODE.search(str(label)) for label in labels[:: n_values // _SAMPLE + 1])
    return are_codes and bool(is_reloaded or n_repeated <= (1 - _NEARLY_ALL) * n_values)
