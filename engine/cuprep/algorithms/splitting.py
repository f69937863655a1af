"""Cutting a column again and again, always where it gains most."""

import heapq
import math
from collections.abc import Callable

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.tally import (
    ClassCounts,
    Split,
    borders,
    class_split,
    class_totals,
    merged,
    part_of,
)
from cuprep_kernels.tally.indexed import Index
from cuprep_kernels.tally.scores import TIE, Criterion

_SCANS = 32  # of the whole table, which cuts that halve their intervals never need
_FEW_CLASSES = 256  # with more, a short interval is quicker to search among its own

Splitter = Callable[[int, int], Split]
"""Gives the best cut between two places."""


def best_first(split: Splitter, n_values: int, max_bins: int | None) -> list[int]:
    """The places of the cuts, in order. Of intervals that gain alike, the lowest is cut first."""
    places: list[int] = []
    waiting: list[tuple[float, int, int, int]] = []
    intervals, n_settled = [(0, n_values)], 0
    with Progress(n_values) as progress:
        while len(places) + 1 < (max_bins or n_values):
            for start, stop in intervals:
                gain, place = split(start, stop) if stop - start > 1 else (0, start)
                if gain:
                    heapq.heappush(waiting, (-round(math.log(gain, TIE)), start, place, stop))
                else:
                    n_settled += stop - start
            if not waiting:
                break
            _, start, place, stop = heapq.heappop(waiting)
            places.append(place)
            intervals = [(start, place), (place, stop)]
            progress.reach(max(n_settled, len(places) * n_values // (max_bins or n_values)))
    return sorted(places)


def mdl_places(table: ClassCounts, criterion: Criterion, max_bins: int | None) -> Array:
    """The best cut is always at a border (Fayyad and Irani, 1992), so a run counts as one value."""
    xp, n_values = namespace(table.starts), len(table.starts) - 1
    n_runs = int(xp.count_nonzero(table.classes[1:] != table.classes[:-1]))
    if 4 * n_runs > n_values:  # merging would cost more than it saves
        return xp.asarray(best_first(MdlSplitter(table, criterion), n_values, max_bins), np.int64)
    changes = borders(table, False)
    split = MdlSplitter(merged(table, changes), criterion)
    return changes.take(xp.asarray(best_first(split, len(changes) + 1, max_bins), np.int64) - 1)


class MdlSplitter:
    """The best cut, if it saves more bits than describing it takes: Fayyad and Irani (1993).

    Intervals are scanned whole, until that has cost so much that an index would pay.
    """

    def __init__(self, table: ClassCounts, criterion: Criterion) -> None:
        self._table, self._criterion = table, criterion
        self._allowance = _SCANS * (len(table.starts) + criterion.n_classes)
        self._index: Index | None = None

    def __call__(self, start: int, stop: int) -> Split:
        split, below, above = self._best(start, stop)
        if not split.gain:
            return split
        whole = below + above
        cost = math.log2(whole.sum() - 1) + math.log2(3 ** int(np.count_nonzero(whole)) - 2)
        cost -= _bits_of_shares(whole) - _bits_of_shares(below) - _bits_of_shares(above)
        return split if split.gain > cost else Split(0.0, start)

    def _best(self, start: int, stop: int) -> tuple[Split, np.ndarray, np.ndarray]:
        n_classes = self._criterion.n_classes
        self._allowance -= stop - start + n_classes
        if self._allowance >= 0:
            return _scanned(self._table, start, stop, self._criterion)
        index = self._index = self._index or Index(self._table, self._criterion)
        if n_classes <= max(_FEW_CLASSES, stop - start):
            return index.split(start, stop)
        part, n_present = part_of(index.table, start, stop)
        criterion = index.criterion._replace(n_classes=n_present)
        (gain, place), below, above = _scanned(part, 0, stop - start, criterion)
        return Split(gain, start + place), below, above


def _scanned(
    table: ClassCounts, start: int, stop: int, criterion: Criterion
) -> tuple[Split, np.ndarray, np.ndarray]:
    """The best cut, and if there is one, each class's rows on its two sides."""
    split = class_split(table, start, stop, criterion)
    if not split.gain:
        return split, np.empty(0), np.empty(0)
    below = class_totals(table, start, split.place, criterion.n_classes)
    return split, below, class_totals(table, split.place, stop, criterion.n_classes)


def _bits_of_shares(counts: np.ndarray) -> float:
    """The number of classes that are present, times their entropy."""
    present = counts[counts > 0].tolist()
    total = sum(present)
    return len(present) * sum(count * math.log2(total / count) for count in present) / total
