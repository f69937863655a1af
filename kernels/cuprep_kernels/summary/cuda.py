import numpy as np
from numba import int64

from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.summary import Summary
from cuprep_kernels.summary.plain import lay_out as lay_out
from cuprep_kernels.summary.plain import sort_groups as sort_groups
from cuprep_kernels.summary.plain import sort_rows as sort_rows
from cuprep_kernels.summary.scalars import conclude, distance, unit_for

cuda = import_cuda()

_WARP = 32
_STRETCH = 64  # cells that a thread sums before it adds to those that others share
_PLACES = 2**31 - 1  # a run's score is its length, and then these bits less its position


@gpu_helper
def _first_above(ordered: Array, x: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if ordered[middle] > x else (middle + 1, high)
    return low


@gpu_kernel
def _add_up(cells: Array, starts: Array, counts: Array, sums: Array, best: Array) -> None:
    """Add up each group's powers and runs of equal values.

    The threads of a warp read side by side.
    """
    warp, lane = divmod(int64(cuda.grid(1)), _WARP)
    position = warp * _WARP * _STRETCH + lane
    stop = min((warp + 1) * _WARP * _STRETCH, len(cells))
    while position < stop:
        group = _first_above(starts, position, 0, len(starts)) - 1
        start, count = starts[group], counts[0, group]
        end = start + count
        if position >= end:  # a missing cell
            position += _WARP
            continue
        centre, unit = cells[start + count // 2], unit_for(cells[start], cells[end - 1])
        total, squares, cubes, distinct, score = 0.0, 0.0, 0.0, 0, 0
        while position < min(stop, end):
            x = cells[position]
            d = distance(x, centre, unit)
            total, squares, cubes = total + d, squares + d * d, cubes + d * d * d
            if position == start or cells[position - 1] != x:
                after = position + 1
                if after < end and cells[after] == x:
                    after = _first_above(cells, x, after, end)
                distinct += 1
                score = max(score, (after - position) << 31 | (_PLACES - position))
            position += _WARP
        cuda.atomic.add(sums, (0, group), total)
        cuda.atomic.add(sums, (1, group), squares)
        cuda.atomic.add(sums, (2, group), cubes)
        cuda.atomic.add(counts, (1, group), distinct)
        cuda.atomic.max(best, group, score)


@gpu_kernel
def _conclude(
    cells: Array,
    starts: Array,
    counts: Array,
    sums: Array,
    best: Array,
    rounding: float,
    measures: Array,
    picks: Array,
) -> None:
    group = cuda.grid(1)
    if group < len(starts) and counts[0, group]:
        start, count = starts[group], counts[0, group]
        picks[0, group], picks[1, group] = cells[start], cells[start + count - 1]
        picks[2, group] = cells[_PLACES - (best[group] & _PLACES)]
        own = sums[0, group], sums[1, group], sums[2, group]
        conclude(cells, start, count, own, rounding, measures, group)


def scan(cells: Array, starts: Array, rounding: float, out: Summary) -> None:
    xp, n_groups = namespace(cells), len(starts)
    common = cells, starts, out.counts, xp.zeros((3, n_groups)), xp.zeros(n_groups, np.int64)
    launch_each(_add_up, ceil_div(len(cells), _WARP * _STRETCH) * _WARP, *common)
    launch_each(_conclude, n_groups, *common, rounding, out.measures, out.picks)
