"""How a cut is judged from a table of class counts, on either back end."""

from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared

if TYPE_CHECKING:
    from cuprep_kernels.tally import ClassCounts

TIE = 1 + 1e-10  # gains within this ratio count as equal
ROUNDING = 1e-15  # of a gain, for each row


class Criterion(NamedTuple):
    """An impurity that is built from a sum of one term for each class.

    Moving rows across a cut then changes two terms, however many classes there are.
    """

    terms: Array  # for each count
    unit: float  # what a term of 1 stands for
    is_entropy: bool
    n_classes: int


def gini(xp: ModuleType, n_rows: int, n_classes: int) -> Criterion:
    return Criterion(xp.arange(n_rows + 1, dtype=np.int64) ** 2, 1.0, False, n_classes)


def entropy(xp: ModuleType, n_rows: int, n_classes: int) -> Criterion:
    """Return the entropy criterion, whose terms are `c log2 c` in fixed point."""
    counts = xp.arange(n_rows + 1, dtype=np.float64)
    unit = 2.0 ** ((n_rows * n_rows.bit_length()).bit_length() - 61)
    counts *= xp.log2(xp.maximum(counts, 1.0)) / unit
    return Criterion(xp.rint(counts).astype(np.int64), unit, True, n_classes)


def first_best(gains: Array) -> int:
    return int((gains >= gains.max() / TIE).argmax())


@shared
def _at(array: Array, index: int) -> int:
    """Return `array[index]`. An unsigned index spares the test for a negative one."""
    return array[np.uint64(index)]


@shared
def add_up(table: "ClassCounts", start: int, stop: int, totals: Array) -> None:
    for entry in range(table.starts[start], table.starts[stop]):
        totals[np.uint64(_at(table.classes, entry))] += _at(table.counts, entry)


@shared
def scan(
    table: "ClassCounts",
    start: int,
    stop: int,
    criterion: Criterion,
    below: Array,
    totals: Array,
    earlier: float,
) -> tuple[float, int]:
    """Return the best gain at the places from `start` up to `stop`, and its place.

    It is 0 unless it beats the gain of an `earlier` place. `totals` counts the classes of the whole
    interval, and `below` (which is used up) those of its part below `start`.
    """
    terms = criterion.terms
    size = n_below = whole = lower = upper = 0
    for c in range(len(totals)):
        size, whole = size + totals[c], whole + _at(terms, totals[c])
        n_below, lower = n_below + below[c], lower + _at(terms, below[c])
        upper += _at(terms, totals[c] - below[c])
    uncut_entropy, uncut_gini = _at(terms, size) - whole, whole / size
    best, to_beat, best_place = 0.0, max(size * ROUNDING, earlier * TIE), start
    for place in range(start, stop):
        n_above = size - n_below
        if criterion.is_entropy:
            remaining = (_at(terms, n_below) - lower) + (_at(terms, n_above) - upper)
            gain = (uncut_entropy - remaining) * criterion.unit
        else:
            gain = lower / max(n_below, 1) + upper / n_above - uncut_gini
        if gain > to_beat:
            best, to_beat, best_place = gain, gain * TIE, place
        for entry in range(_at(table.starts, place), _at(table.starts, place + 1)):
            own, moved = np.uint64(_at(table.classes, entry)), _at(table.counts, entry)
            left, right = below[own], totals[own] - below[own]
            lower += _at(terms, left + moved) - _at(terms, left)
            upper += _at(terms, right - moved) - _at(terms, right)
            below[own], n_below = left + moved, n_below + moved
    return best, best_place


@shared
def _most_frequent(counts: Array, start: int, stop: int) -> tuple[int, int]:
    """Return the largest count, and how many classes have it."""
    most = n_tied = 0
    for entry in range(start, stop):
        if counts[entry] > most:
            most, n_tied = counts[entry], 0
        n_tied += counts[entry] == most
    return most, n_tied


@shared
def is_border(table: "ClassCounts", place: int, by_majority: bool) -> bool:
    """Return whether the values on the two sides of a place differ in their classes.

    They do not if both hold one and the same class, nor, `by_majority`, if one's set of most
    frequent classes contains the other's.
    """
    starts, classes, counts = table
    first, middle, last = _at(starts, place - 1), _at(starts, place), _at(starts, place + 1)
    if last - first == 2:
        return _at(classes, first) != _at(classes, middle)
    if not by_majority:
        return True
    most_below, n_below = _most_frequent(counts, first, middle)
    most_above, n_above = _most_frequent(counts, middle, last)
    n_common, other = 0, np.int64(middle)
    for entry in range(first, middle):
        while other < last - 1 and classes[other] < classes[entry]:
            other += 1
        leads_both = counts[entry] == most_below and counts[other] == most_above
        n_common += leads_both and classes[other] == classes[entry]
    return n_common < min(n_below, n_above)
