"""Cutting columns again and again, always where each gains most.

The columns of a batch go in step: a round asks at once for the best cut in all their new intervals.
"""

import heapq
import math
from collections.abc import Callable, Iterator

import numpy as np

from cuprep_kernels.runtime.arrays import is_on_gpu
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.tally import (
    ClassCounts,
    Split,
    Splits,
    borders,
    class_splits,
    merged,
    on_host,
    part_of,
)
from cuprep_kernels.tally.indexed import Index
from cuprep_kernels.tally.scores import TIE, Criterion

_SCANS = 32  # of a whole column, which cuts that halve their intervals never need
_FEW_CLASSES = 256  # with more, a short interval is quicker to search among its own

Interval = tuple[int, int, int]
"""A column's position in the batch, and two places in it."""
Splitter = Callable[[list[Interval]], list[tuple[float, int]]]
"""Gives the `Split` of each interval."""
_Judged = tuple[Split, np.ndarray, np.ndarray]
"""A cut, and each class's rows on its two sides."""


def best_first(split: Splitter, columns: np.ndarray, max_bins: int | None) -> list[list[int]]:
    """The places of each column's cuts, in order.

    Of intervals that gain alike, the lowest is cut first. With no limit the order cannot matter,
    and a round makes every cut that it finds.
    """
    fresh = [(c, start, stop) for c, (start, stop) in enumerate(columns.tolist())]
    places: list[list[int]] = [[] for _ in fresh]
    waiting: list[list[tuple[float, int, int, int]]] = [[] for _ in fresh]
    n_values = sum(stop - start for _, start, stop in fresh)
    n_done = 0  # of the cuts that a limit allows, or else of the values
    with Progress(max_bins * len(fresh) if max_bins else n_values) as progress:
        while fresh:
            asked = [each for each in fresh if each[2] - each[1] > 1]
            found = split(asked) if asked else []
            for (c, start, stop), (gain, place) in zip(asked, found, strict=True):
                if gain:
                    heapq.heappush(waiting[c], (-round(math.log(gain, TIE)), start, place, stop))
            active, fresh = dict.fromkeys([each[0] for each in fresh]), []
            for c in active:
                for _ in range(min(len(waiting[c]), 1) if max_bins else len(waiting[c])):
                    _, start, place, stop = heapq.heappop(waiting[c])
                    places[c].append(place)
                    if len(places[c]) + 1 != max_bins:
                        fresh += (c, start, place), (c, place, stop)
            n_done = n_done + len(active) if max_bins else n_values - _length(fresh)
            progress.reach(n_done)
    return list(map(sorted, places))


def _length(intervals: list[Interval]) -> int:
    return sum([stop - start for _, start, stop in intervals])


def _ends(intervals: list[Interval]) -> np.ndarray:
    return np.array([each[1:] for each in intervals], np.int64)


def any_gain(splits: Callable[[np.ndarray], Splits]) -> Splitter:
    """The splitter that takes every cut that one of `tally`'s ops finds."""

    def split(intervals: list[Interval]) -> list[tuple[float, int]]:
        gains, places, _ = splits(_ends(intervals))
        return list(zip(gains.tolist(), places.tolist(), strict=True))

    return split


def mdl_places(
    table: ClassCounts, columns: np.ndarray, criterion: Criterion, max_bins: int | None
) -> list[list[int]]:
    """The best cut is always at a border (Fayyad and Irani, 1992), so a run counts as one value.

    Merging runs saves time only in a long column with long runs, which the CPU scans.
    """
    is_long = len(columns) == 1 and not is_on_gpu(table.starts)
    if not is_long or 4 * np.count_nonzero(table.classes[1:] != table.classes[:-1]) >= len(
        table.starts
    ):
        return best_first(MdlSplitter(table, columns, criterion), columns, max_bins)
    changes = borders(table, columns, False)
    runs = np.array([[0, len(changes) + 1]])
    (places,) = best_first(MdlSplitter(merged(table, changes), runs, criterion), runs, max_bins)
    return [changes.take(np.array(places, np.int64) - 1).tolist()]


class MdlSplitter:
    """The best cut, if it saves more bits than describing it takes: Fayyad and Irani (1993).

    A column's intervals are scanned whole, until that has cost so much that an index would pay.
    """

    def __init__(self, table: ClassCounts, columns: np.ndarray, criterion: Criterion) -> None:
        self._table, self._columns, self._criterion = table, columns.tolist(), criterion
        sizes = (stop - start + 1 for start, stop in self._columns)
        self._allowances = [_SCANS * (size + criterion.n_classes) for size in sizes]
        self._indexes: dict[int, Index] = {}

    def __call__(self, intervals: list[Interval]) -> list[tuple[float, int]]:
        for c, start, stop in intervals:
            self._allowances[c] -= stop - start + self._criterion.n_classes
        affordable = [each for each in intervals if self._allowances[each[0]] >= 0]
        scanned = _scanned(self._table, affordable, self._criterion)
        return [
            _if_it_pays(*(next(scanned) if self._allowances[c] >= 0 else self._searched(c, *ends)))
            for c, *ends in intervals
        ]

    def _searched(self, c: int, start: int, stop: int) -> _Judged:
        first, last = self._columns[c]
        if c not in self._indexes:
            self._indexes[c] = Index(on_host(self._table, first, last), self._criterion)
        index = self._indexes[c]
        if self._criterion.n_classes <= max(_FEW_CLASSES, stop - start):
            (gain, place), below, above = index.split(start - first, stop - first)
            return Split(gain, first + place), below, above
        part, n_present = part_of(index.table, start - first, stop - first)
        criterion = index.criterion._replace(n_classes=n_present)
        (gain, place), below, above = next(_scanned(part, [(c, 0, stop - start)], criterion))
        return Split(gain, start + place), below, above


def _scanned(
    table: ClassCounts, intervals: list[Interval], criterion: Criterion
) -> Iterator[_Judged]:
    for some in in_blocks(len(intervals), criterion.n_classes, table.backend):
        gains, places, sides = class_splits(table, _ends(intervals[some]), criterion, True)
        assert sides is not None
        for i, (gain, place) in enumerate(zip(gains.tolist(), places.tolist(), strict=True)):
            yield Split(gain, place), sides[i, 0], sides[i, 1]


def _if_it_pays(split: Split, below: np.ndarray, above: np.ndarray) -> Split:
    if not split.gain:
        return split
    whole = below + above
    cost = math.log2(whole.sum() - 1) + math.log2(3 ** int(np.count_nonzero(whole)) - 2)
    cost -= _bits_of_shares(whole) - _bits_of_shares(below) - _bits_of_shares(above)
    return split if split.gain > cost else Split(0.0, split.place)


def _bits_of_shares(counts: np.ndarray) -> float:
    """The number of classes that are present, times their entropy."""
    present = counts[counts > 0].tolist()
    total = sum(present)
    return len(present) * sum(count * math.log2(total / count) for count in present) / total
