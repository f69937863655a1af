"""Cutting a column again and again, always where it gains most."""

import heapq
import math
from collections.abc import Callable

import numpy as np

from cuprep_kernels.tally import ClassCounts, Split, class_split, class_totals
from cuprep_kernels.tally.scores import TIE, Criterion

Splitter = Callable[[int, int], Split]
"""Gives the best cut between two places."""


def best_first(split: Splitter, n_values: int, max_bins: int | None) -> list[int]:
    """The places of the cuts, in order. Of intervals that gain alike, the lowest is cut first."""
    places: list[int] = []
    waiting: list[tuple[float, int, int, int]] = []
    intervals = [(0, n_values)]
    while len(places) + 1 < (max_bins or n_values):
        for start, stop in intervals:
            gain, place = split(start, stop) if stop - start > 1 else (0, start)
            if gain:
                heapq.heappush(waiting, (-round(math.log(gain, TIE)), start, place, stop))
        if not waiting:
            break
        _, start, place, stop = heapq.heappop(waiting)
        places.append(place)
        intervals = [(start, place), (place, stop)]
    return sorted(places)


def mdl_split(table: ClassCounts, start: int, stop: int, criterion: Criterion) -> Split:
    """The best cut, if it saves more bits than describing it takes: Fayyad and Irani (1993)."""
    split = class_split(table, start, stop, criterion)
    if not split.gain:
        return split
    below = class_totals(table, start, split.place, criterion.n_classes)
    above = class_totals(table, split.place, stop, criterion.n_classes)
    whole = below + above
    cost = math.log2(whole.sum() - 1) + math.log2(3 ** int(np.count_nonzero(whole)) - 2)
    cost -= _bits_of_shares(whole) - _bits_of_shares(below) - _bits_of_shares(above)
    return split if split.gain > cost else Split(0.0, start)


def _bits_of_shares(counts: np.ndarray) -> float:
    """The number of classes that are present, times their entropy."""
    present = counts[counts > 0].tolist()
    total = sum(present)
    return len(present) * sum(count * math.log2(total / count) for count in present) / total
