"""All intervals go at once, and only each one's best cut leaves the card.

Each thread scans a short stretch of values, from the class counts of the stretches below it.
"""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import ClassCounts, RunningSums, Splits
from cuprep_kernels.tally.plain import count_classes as count_classes
from cuprep_kernels.tally.plain import running_sums as running_sums
from cuprep_kernels.tally.scores import TIE, Criterion, add_up, is_border, scan

cuda = import_cuda()

_LEAST_STRETCH = 32
_MOST_STRETCHES = 2**17


class _Stretches(NamedTuple):
    """Intervals, each cut into stretches of one length."""

    intervals: Array
    length: int
    firsts: Array  # each interval's first stretch, and their end
    owners: Array  # each stretch's interval


def _stretches(intervals: np.ndarray, length: int, beside: Array) -> _Stretches:
    xp = namespace(beside)
    firsts = np.append(0, np.cumsum((intervals[:, 1] - intervals[:, 0] + length - 1) // length))
    held = xp.asarray(firsts)
    owners = xp.searchsorted(held[1:], xp.arange(int(firsts[-1])), side="right")
    return _Stretches(xp.asarray(intervals), length, held, owners)


@gpu_helper
def _ends(stretches: _Stretches, me: int) -> tuple[int, int]:
    owner = stretches.owners[me]
    first = stretches.intervals[owner, 0] + (me - stretches.firsts[owner]) * stretches.length
    return first, min(first + stretches.length, stretches.intervals[owner, 1])


@gpu_kernel
def _add_up(table: ClassCounts, stretches: _Stretches, parts: Array) -> None:
    me = cuda.grid(1)
    if me < len(stretches.owners):
        first, last = _ends(stretches, me)
        add_up(table, first, last, parts[:, me + 1])


def _running(table: ClassCounts, intervals: np.ndarray, n_classes: int) -> tuple[_Stretches, Array]:
    """Return the stretches, and each class's rows in all stretches before each.

    Beyond a column for each interval, these never outgrow the table.
    """
    n_places = int((intervals[:, 1] - intervals[:, 0]).sum())
    length = max(_LEAST_STRETCH, n_classes, ceil_div(n_places, _MOST_STRETCHES))
    stretches = _stretches(intervals, length, table.starts)
    parts = namespace(table.starts).zeros((n_classes, len(stretches.owners) + 1), np.int64)
    launch_each(_add_up, len(stretches.owners), table, stretches, parts)
    return stretches, parts.cumsum(axis=1)


def totals(table: ClassCounts, intervals: np.ndarray, n_classes: int) -> np.ndarray:
    stretches, running = _running(table, intervals, n_classes)
    return np.diff(to_host(running.take(stretches.firsts, axis=1)).T, axis=0)


@gpu_kernel
def _find_most(bits: Array, owners: Array, most: Array) -> None:
    """Floats from 0 up have the order of their bits. A stale read costs only a needless atomic."""
    me = cuda.grid(1)
    if me < len(bits) and bits[me] > most[owners[me]]:
        cuda.atomic.max(most, owners[me], bits[me])


@gpu_kernel
def _find_first(gains: Array, owners: Array, most: Array, chosen: Array) -> None:
    me = cuda.grid(1)
    if me < len(gains) and gains[me] >= most[owners[me]] / TIE and me < chosen[owners[me]]:
        cuda.atomic.min(chosen, owners[me], me)


def _first_bests(gains: Array, stretches: _Stretches) -> Array:
    """Return the `first_best` of each interval's stretches."""
    xp, owners, n = namespace(gains), stretches.owners, len(stretches.intervals)
    most, chosen = xp.zeros(n), xp.full(n, len(gains), np.int64)
    launch_each(_find_most, len(gains), gains.view(np.int64), owners, most.view(np.int64))
    launch_each(_find_first, len(gains), gains, owners, most, chosen)
    return chosen


@gpu_kernel
def _scan(
    table: ClassCounts, stretches: _Stretches, criterion: Criterion, counts: tuple, out: tuple
) -> None:
    me, (below, whole), (gains, places) = cuda.grid(1), counts, out
    if me < len(gains):
        (first, last), totals = _ends(stretches, me), whole[:, stretches.owners[me]]
        gains[me], places[me] = scan(table, first, last, criterion, below[:, me], totals, 0.0)


@gpu_kernel
def _count_to_cuts(
    table: ClassCounts, stretches: _Stretches, chosen: Array, places: Array, below: Array
) -> None:
    me = cuda.grid(1)
    if me < len(chosen):
        add_up(table, _ends(stretches, chosen[me])[0], places[me], below[:, me])


def best_splits(
    table: ClassCounts, intervals: np.ndarray, criterion: Criterion, with_sides: bool
) -> Splits:
    stretches, running = _running(table, intervals, criterion.n_classes)
    xp, n, bounds = (
        namespace(running),
        len(stretches.owners),
        running.take(stretches.firsts, axis=1),
    )
    whole = bounds[:, 1:] - bounds[:, :-1]
    counts = running[:, :-1] - bounds.take(stretches.owners, axis=1), whole
    bests = xp.empty(n), xp.empty(n, np.int64)
    launch_each(_scan, n, table, stretches, criterion, counts, bests)
    chosen = _first_bests(bests[0], stretches)
    gains, places = (each.take(chosen) for each in bests)
    if not with_sides:
        return Splits(*to_host_together(gains, places))
    below = running.take(chosen, axis=1) - bounds[:, :-1]
    launch_each(_count_to_cuts, len(chosen), table, stretches, chosen, places, below)
    return Splits(*to_host_together(gains, places, xp.stack([below.T, (whole - below).T], axis=1)))


@gpu_kernel
def _variance_gains(table: RunningSums, stretches: _Stretches, gains: Array) -> None:
    """Each stretch is one place, for which this follows the plain form."""
    me = cuda.grid(1)
    if me < len(gains):
        owner, place = stretches.owners[me], _ends(stretches, me)[0]
        start, stop = stretches.intervals[owner, 0] - 1, stretches.intervals[owner, 1]
        size, below = (
            table.n_rows[stop] - table.n_rows[start],
            table.n_rows[place] - table.n_rows[start],
        )
        whole, rest = divmod(table.sums[stop] - table.sums[start], size)
        excess = (table.sums[place] - table.sums[start] - below * whole) - below * (rest / size)
        gain = excess * excess / (np.float64(below) * (size - below)) * size
        gains[me] = gain if gain > size else 0.0


def variance_splits(table: RunningSums, intervals: np.ndarray) -> Splits:
    inner = intervals + np.array([1, 0])
    stretches = _stretches(inner, 1, table.sums)
    gains = namespace(table.sums).empty(len(stretches.owners))
    launch_each(_variance_gains, len(gains), table, stretches, gains)
    chosen = _first_bests(gains, stretches)
    gains, offsets = to_host_together(gains.take(chosen), chosen - stretches.firsts[:-1])
    return Splits(gains, inner[:, 0] + offsets)


@gpu_kernel
def _mark(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    place = cuda.grid(1)
    if 0 < place < len(marks):
        marks[place] = is_border(table, place, by_majority)


def mark_borders(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    launch_each(_mark, len(marks), table, by_majority, marks)
