"""Repeated rows of a Dask collection.

Each partition finds its own repeats. Of each set of equal rows it then sends one (with a window,
the first and the last, if they are near its ends) to a partition chosen by their hash. There the
cells are compared, and the places of the repeats go back.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuprep.cleaning.duplicates import Keep, equal_rows, repeats, without_repeats
from cuprep.data import as_rows
from cuprep.data.equality import mark_repeats
from cuprep.data.sources.dask import DaskTable
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.sources.routing import row_hashes
from cuprep.data.sources.shuffle import (
    Parcels,
    collection,
    columns_of,
    compacted,
    concat_partitions,
    example_of,
    parts_beside,
    rows_of,
    shuffle,
    split_by,
    task,
)
from cuprep.data.types import Container
from cuprep_kernels.repeats import EqualPairs

if TYPE_CHECKING:
    from dask.delayed import Delayed


class _Search(NamedTuple):
    columns: list[int]
    keep: Keep
    window: int | None
    n_partitions: int

    def within(self, part: Container, start: int) -> tuple[np.ndarray, Parcels]:
        """Return a partition's own repeats, and the rows that must meet those of the others."""
        marks = np.zeros(len(part), bool)
        if not len(part):
            return marks, {}
        pairs = equal_rows(as_rows(part), self.columns)
        mark_repeats(marks, pairs, self.keep, self.window and min(self.window, len(part)))
        rows = self._representatives(pairs, len(part))
        cells = columns_of(rows_of(part, rows), self.columns)
        receivers = row_hashes(as_rows(cells)) % np.uint64(self.n_partitions)
        return marks, {
            receiver: (start, rows[own], compacted(rows_of(cells, own)))
            for receiver, own in split_by(receivers)
        }

    def _representatives(self, pairs: EqualPairs, n_rows: int) -> np.ndarray:
        is_first, is_last = np.ones((2, n_rows), bool)
        is_first[pairs.later] = is_last[pairs.earlier] = False
        if self.window is None:
            return np.flatnonzero(is_last if self.keep == "last" else is_first)
        is_first[self.window :] = is_last[: -self.window] = False
        return np.flatnonzero(is_first | is_last)

    def between(self, received: Parcels) -> Parcels:
        """Return, for each sender, which of its rows are repeats."""
        if len(received) < 2:
            return {}
        starts, own_rows, cells = zip(*received.values(), strict=True)
        counts, rows = list(map(len, own_rows)), np.concatenate(own_rows)
        marks, positions = np.zeros(len(rows), bool), rows + np.repeat(starts, counts)
        pairs = equal_rows(as_rows(concat_partitions(cells)), range(len(self.columns)))
        mark_repeats(marks, pairs, self.keep, self.window, positions)
        senders, repeated = np.repeat(list(received), counts)[marks], rows[marks]
        return {sender: repeated[own] for sender, own in split_by(senders)}


@repeats.register(DaskSource)
def _repeats(source: DaskSource, columns: list[int], keep: Keep, window: int | None) -> Container:
    table = source.table
    table.require_fixed_order("the result")
    marks = _marks(table, columns, keep, window)
    return collection(marks, np.zeros(0, bool), None if table.is_frame else table.native.chunks[0])


@without_repeats.register(DaskSource)
def _without_repeats(
    source: DaskSource, columns: list[int], keep: Keep, window: int | None
) -> Container:
    table, unmarked = source.table, task(_unmarked)
    targets = None if source.y is None else parts_beside(table, source.y, "y")
    marks = _marks(table, columns, keep, window)
    X = collection(list(map(unmarked, table.partitions.parts, marks)), example_of(table.native))
    if targets is None:
        return X
    return X, collection(list(map(unmarked, targets[0], marks)), targets[1])


def _marks(table: DaskTable, columns: list[int], keep: Keep, window: int | None) -> list["Delayed"]:
    parts = table.partitions.parts
    starts = [0] * len(parts)  # only a window needs them
    if window is not None:
        starts, window = np.cumsum([0, *table.sizes[:-1]]).tolist(), min(int(window), table.n_rows)
    search = _Search(columns, keep, window, len(parts))
    found = list(map(task(search.within), parts, starts))
    met = shuffle([each[1] for each in found], len(parts))
    replies = shuffle(list(map(task(search.between), met)), len(parts))
    return list(map(task(_with_repeats), [each[0] for each in found], replies))


def _with_repeats(own: np.ndarray, replies: Parcels) -> np.ndarray:
    marks = own.copy()
    for rows in replies.values():
        marks[rows] = True
    return marks


def _unmarked(part: Container, marks: np.ndarray) -> Container:
    return rows_of(part, np.flatnonzero(~marks))
