"""Each thread scans a short stretch of values, from the class counts of the stretches below it."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import ClassCounts
from cuprep_kernels.tally.plain import count_classes as count_classes
from cuprep_kernels.tally.plain import sort as sort
from cuprep_kernels.tally.scores import Criterion, add_up, first_best, is_border, scan

cuda = import_cuda()

_LEAST_STRETCH = 32
_MOST_STRETCHES = 2**15


@gpu_kernel
def _add_up(table: ClassCounts, start: int, stop: int, stretch: int, parts: Array) -> None:
    me = cuda.grid(1)
    if me < parts.shape[1]:
        first = start + me * stretch
        add_up(table, first, min(first + stretch, stop), parts[:, me])


def _by_stretch(table: ClassCounts, start: int, stop: int, n_classes: int) -> tuple[int, Array]:
    """Return the length of a stretch, and each class's rows in each.

    These never outgrow the table.
    """
    stretch = max(_LEAST_STRETCH, n_classes, ceil_div(stop - start, _MOST_STRETCHES))
    parts = namespace(table.starts).zeros((n_classes, ceil_div(stop - start, stretch)), np.int64)
    launch_each(_add_up, parts.shape[1], table, start, stop, stretch, parts)
    return stretch, parts


def totals(table: ClassCounts, start: int, stop: int, n_classes: int) -> np.ndarray:
    return to_host(_by_stretch(table, start, stop, n_classes)[1].sum(axis=1))


@gpu_kernel
def _scan(
    table: ClassCounts, span: tuple, criterion: Criterion, below: Array, totals: Array, out: Array
) -> None:
    me, (start, stop, stretch) = cuda.grid(1), span
    if me < below.shape[1]:
        first = start + me * stretch
        last = min(first + stretch, stop)
        out[0, me], out[1, me] = scan(table, first, last, criterion, below[:, me], totals, 0.0)


def best_split(table: ClassCounts, start: int, stop: int, criterion: Criterion) -> tuple:
    stretch, parts = _by_stretch(table, start, stop, criterion.n_classes)
    below, bests = parts.cumsum(axis=1) - parts, namespace(parts).empty((2, parts.shape[1]))
    span = start, stop, stretch
    launch_each(_scan, parts.shape[1], table, span, criterion, below, parts.sum(axis=1), bests)
    gains, places = to_host(bests)
    best = first_best(gains)
    return float(gains[best]), int(places[best])


@gpu_kernel
def _mark(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    place = cuda.grid(1)
    if 0 < place < len(marks):
        marks[place] = is_border(table, place, by_majority)


def mark_borders(table: ClassCounts, by_majority: bool, marks: Array) -> None:
    launch_each(_mark, len(marks), table, by_majority, marks)
