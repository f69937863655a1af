"""Repeated rows of a Dask collection.

Each partition finds its own repeats. Of each set of equal rows it then sends one (with a window,
the first and the last, if they are near its ends) to a partition chosen by their hash. There the
cells are compared, and the places of the repeats go back.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import Table, as_rows
from cuprep.data.equality import equal_pairs, mark_repeats
from cuprep.data.sources.dask import DaskTable
from cuprep.data.sources.routing import row_hashes
from cuprep.data.sources.shuffle import (
    Parcels,
    collection,
    concat_partitions,
    example_of,
    parts_beside,
    rows_of,
    shuffle,
    split_by,
    task,
)
from cuprep_kernels.repeats import EqualPairs
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_host


class _Search(NamedTuple):
    columns: list[int]
    keep: Any
    window: int | None
    n_partitions: int

    def within(self, part: Any, start: int) -> tuple[np.ndarray, Parcels]:
        """A partition's own repeats, and the rows that must meet those of the others."""
        marks = np.zeros(len(part), bool)
        if not len(part):
            return marks, {}
        pairs = _pairs(as_rows(part), self.columns)
        mark_repeats(marks, pairs, self.keep, self.window and min(self.window, len(part)))
        rows = self._envoys(pairs, len(part))
        cells = _cells(rows_of(part, rows), self.columns)
        receivers = row_hashes(as_rows(cells)) % np.uint64(self.n_partitions)
        return marks, {
            receiver: (start, rows[own], _lean(rows_of(cells, own)))
            for receiver, own in split_by(receivers)
        }

    def _envoys(self, pairs: EqualPairs, n_rows: int) -> np.ndarray:
        is_first, is_last = np.ones((2, n_rows), bool)
        is_first[pairs.later] = is_last[pairs.earlier] = False
        if self.window is None:
            return np.flatnonzero(is_last if self.keep == "last" else is_first)
        is_first[self.window :] = is_last[: -self.window] = False
        return np.flatnonzero(is_first | is_last)

    def between(self, received: Parcels) -> Parcels:
        """For each sender, which of its rows are repeats."""
        if len(received) < 2:
            return {}
        starts, own_rows, cells = zip(*received.values(), strict=True)
        counts, rows = list(map(len, own_rows)), np.concatenate(own_rows)
        marks, positions = np.zeros(len(rows), bool), rows + np.repeat(starts, counts)
        pairs = _pairs(as_rows(concat_partitions(cells)), range(len(self.columns)))
        mark_repeats(marks, pairs, self.keep, self.window, positions)
        senders, repeats = np.repeat(list(received), counts)[marks], rows[marks]
        return {sender: repeats[own] for sender, own in split_by(senders)}


def parted_marks(table: DaskTable, columns: list[int], keep: Any, window: int | None) -> Any:
    table.require_fixed_order("the result")
    marks = _marks(table, columns, keep, window)
    return collection(marks, np.zeros(0, bool), None if table.is_frame else table.native.chunks[0])


def partitioned_unique(
    table: DaskTable, columns: list[int], keep: Any, window: int | None, y: Any
) -> Any:
    parts, unmarked = table.partitions.parts, task(_unmarked)
    targets = None if y is None else parts_beside(table, y, "y")
    marks = _marks(table, columns, keep, window)
    X = collection(list(map(unmarked, parts, marks)), example_of(table.native))
    if targets is None:
        return X
    return X, collection(list(map(unmarked, targets[0], marks)), targets[1])


def _marks(table: DaskTable, columns: list[int], keep: Any, window: int | None) -> list[Any]:
    parts = table.partitions.parts
    starts = [0] * len(parts)  # only a window needs them
    if window is not None:
        starts, window = np.cumsum([0, *table.sizes[:-1]]).tolist(), min(int(window), table.n_rows)
    search = _Search(columns, keep, window, len(parts))
    found = list(map(task(search.within), parts, starts))
    met = shuffle([each[1] for each in found], len(parts))
    repeats = shuffle(list(map(task(search.between), met)), len(parts))
    return list(map(task(_with_repeats), [each[0] for each in found], repeats))


def _pairs(table: Table, columns: Sequence[int]) -> EqualPairs:
    with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
        return EqualPairs(*map(to_host, equal_pairs(table, columns, backend)))


def _cells(part: Any, columns: list[int]) -> Any:
    """Only what is compared, in two dimensions and with no labels."""
    if not hasattr(part, "iloc"):
        return part.reshape(len(part), -1)[:, columns]
    frame = part.to_frame() if part.ndim == 1 else part.iloc[:, columns]
    return frame.set_axis(range(len(columns)), axis=1)


def _lean(cells: Any) -> Any:
    """With no index, and no categories besides those that these rows have."""
    if not hasattr(cells, "iloc"):
        return cells
    cells = cells.reset_index(drop=True)
    for j in np.flatnonzero(cells.dtypes == "category").tolist():
        cells[j] = cells[j].cat.remove_unused_categories()
    return cells


def _with_repeats(own: np.ndarray, repeats: Parcels) -> np.ndarray:
    marks = own.copy()
    for rows in repeats.values():
        marks[rows] = True
    return marks


def _unmarked(part: Any, marks: np.ndarray) -> Any:
    return rows_of(part, np.flatnonzero(~marks))
