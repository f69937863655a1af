"""How often the labels of two columns occur together. Rows with a missing side are left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuprep.accumulators.driver import Accumulator, Statistic
from cuprep.data.labels import union_labels
from cuprep.data.sources import Source
from cuprep_kernels.contingency import contingency
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

COUNT_WORK = 16  # one count costs about as much as this many multiply-adds


class Crosstab(NamedTuple):
    counts: Array
    rows: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True)
class JointCounts(Accumulator[Crosstab, Crosstab]):
    """The table of a source of two columns, whose labels it finds in the same pass."""

    copies: int  # of the table, that there must be room for

    def update(self, batch: Source) -> Crosstab:
        codes, (rows, columns) = batch.raw_codes(COUNT_WORK)
        self._require_room(len(rows), len(columns), backend_of(codes))
        counts = contingency(codes, np.array([[0, 1]]), (len(rows), len(columns)))[0]
        down, across = counts.any(axis=1), counts.any(axis=0)  # a label may meet only missing cells
        counts = batch.portable(counts[down][:, across])
        return Crosstab(counts, rows[to_host(down)], columns[to_host(across)])

    def merge(self, earlier: Crosstab, later: Crosstab) -> Crosstab:
        rows, down = union_labels(earlier.rows, later.rows)
        columns, across = union_labels(earlier.columns, later.columns)
        self._require_room(len(rows), len(columns), "cpu")
        counts = np.zeros((len(rows), len(columns)), np.int64)
        for part, i, j in zip((earlier, later), down, across, strict=True):
            counts[np.ix_(i, j)] += part.counts
        return Crosstab(counts, rows, columns)

    def result(self, state: Crosstab) -> Crosstab:
        return state

    def save(self, state: Crosstab) -> tuple[np.ndarray, ...]:
        return to_host(state.counts), state.rows, state.columns

    def load(self, saved: Sequence[np.ndarray]) -> Crosstab:
        return Crosstab._make(saved)

    def _require_room(self, height: int, width: int, backend: str) -> None:
        what = f"the contingency table of a and b, with {height:,} and {width:,} distinct values,"
        require_room(what, 8 * height * width, backend, self.copies)


class PairBlock(NamedTuple):
    """Pairs of columns, whose dense tables are padded to one shape."""

    pairs: np.ndarray
    shape: tuple[int, int]

    def tabulate(self, codes: Array, batch: Source) -> Array:
        return batch.portable(contingency(codes, *self))

    def merge(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return earlier + later


class SparseCounts(NamedTuple):
    """The occupied cells of a table, in order. A cell's two codes are its high and low 32 bits."""

    cells: np.ndarray
    counts: np.ndarray


class PairStripe(NamedTuple):
    """Some rows of the sparse table of two columns."""

    start: int
    stop: int

    def tabulate(self, codes: Array, batch: Source) -> SparseCounts:
        xp, (a, b) = namespace(codes), codes
        rows = xp.flatnonzero((a > self.start) & (a <= self.stop) & (b > 0))
        cells = (a.take(rows).astype(np.int64) << 32) | b.take(rows)
        return SparseCounts(*map(to_host, xp.unique(cells, return_counts=True)))

    def merge(self, earlier: SparseCounts, later: SparseCounts) -> SparseCounts:
        cells, places = np.unique(np.append(earlier.cells, later.cells), return_inverse=True)
        return SparseCounts(cells, np.bincount(places, np.append(earlier.counts, later.counts)))


@dataclass(frozen=True)
class PairTables(Statistic[list[Array], list[Array]]):
    """Tables of columns whose labels an earlier pass has found."""

    wanted: Sequence[PairBlock | PairStripe]
    labels: list[np.ndarray]
    work: float
    columns: tuple[int, int] | None = None  # the only two that are read, in ascending order

    def collect(self, source: Source) -> list[Array]:
        return source.reduce(self._update, self._merge)

    def result(self, state: list[Array]) -> list[Array]:
        return state

    def _update(self, batch: Source) -> list[Array]:
        which = slice(None)
        if self.columns:
            first, second = self.columns
            which = slice(first, second + 1, second - first)
        codes, own = batch.raw_codes(self.work, which)
        if own[0] is not self.labels[0]:  # the batch is only a part, with codes of its own
            dtype = np.uint8 if max(map(len, self.labels)) < 256 else np.int32
            places = [union_labels(*both)[1][1] for both in zip(self.labels, own, strict=True)]
            codes = lookup(codes, [np.append(0, each + 1).astype(dtype) for each in places])
        return [each.tabulate(codes, batch) for each in self.wanted]

    def _merge(self, earlier: list[Array], later: list[Array]) -> list[Array]:
        return [each.merge(a, b) for each, a, b in zip(self.wanted, earlier, later, strict=True)]
