"""Groups of like size are padded to one length, so that one call of NumPy's sort serves them."""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.grouped import Grouping, counts_of
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.summary import GroupLayout, Summary, last_value
from cuprep_kernels.summary.scalars import conclude, distance, unit_for

_BLOCK = 64  # cells
_SHORT = 2**12  # rows, up to which any column is sorted
_MOST_COUNTERS = 2**21


class _Plan(NamedTuple):
    places: np.ndarray  # of each row, among the padded groups
    shelves: list[tuple[int, int, int]]  # start, stop, and the length of each group between


@cpu_kernel
def _place(codes: Array, cursors: Array, places: Array) -> None:
    for i in range(len(codes)):
        group = np.uint32(codes[i])
        places[i] = cursors[group]
        cursors[group] += 1


def lay_out(grouping: Grouping) -> GroupLayout:
    sizes = counts_of(grouping.codes, grouping.n_groups)
    spare_bits = np.maximum(np.frexp(sizes)[1] - 4, 0)  # padding adds an eighth at most
    lengths = -(-sizes >> spare_bits) << spare_bits
    order = np.argsort(lengths)
    starts = np.empty_like(sizes)
    starts[order] = lengths[order].cumsum() - lengths[order]
    distinct, counts = np.unique(lengths[lengths > 0], return_counts=True)
    stops = (distinct * counts).cumsum()
    shelves = list(zip(stops - distinct * counts, stops, distinct, strict=True))
    places = np.empty(len(grouping.codes), np.uint32)
    _place(read_only(grouping.codes), starts.astype(np.uint32), places)
    return GroupLayout("cpu", grouping, sizes, starts, _Plan(places, shelves))


@cpu_kernel
def _scatter(values: Array, places: Array, cells: Array) -> None:
    for i in range(len(values)):
        cells[places[i]] = values[i]


@cpu_kernel
def _count(values: Array, low: int, codes: Array, counters: Array) -> None:
    if len(codes):
        for i in range(len(values)):
            counters[np.uint32(codes[i]), np.uint64(values[i] - low)] += 1
    else:
        for i in range(len(values)):
            counters[0, np.uint64(values[i] - low)] += 1


@cpu_kernel
def _spell_out(counters: Array, low: int, starts: Array, cells: Array) -> None:
    for group in range(len(counters)):
        start = starts[group]
        for k in range(counters.shape[1]):
            run = cells[start : start + counters[group, k]]
            for i in range(len(run)):
                run[i] = low + k
            start += len(run)


def _sort_by_counting(
    layout: GroupLayout, values: Array, missing: Array | None, cells: Array
) -> bool:
    """Sort by counting if the values are integers in a narrow range. Returns whether it did."""
    if values.dtype.kind != "i" or len(values) <= _SHORT:
        return False
    low, high, n_groups = int(values.min()), int(values.max()), len(layout.sizes)
    if n_groups * (high - low + 1) > min(len(values) // 2, _MOST_COUNTERS):
        return False
    codes = np.empty(0, np.int32) if layout.grouping is None else layout.grouping.codes
    counters = np.zeros((n_groups, high - low + 1), np.int32)
    _count(values, low, read_only(codes), counters)
    if missing is not None:
        rows, unwanted = np.flatnonzero(missing), np.zeros_like(counters)
        _count(
            read_only(values[rows]), low, read_only(codes[rows] if len(codes) else codes), unwanted
        )
        counters -= unwanted
    _spell_out(counters, low, layout.starts, cells)
    return True


def sort_groups(layout: GroupLayout, values: Array, missing: Array | None, counts: Array) -> Array:
    """Return the values sorted within each group.

    `counts` gets each group's number of values, with NaN still among them.
    """
    grouping, plan, last = layout.grouping, layout.plan, last_value(values.dtype)
    values, counts[:] = read_only(np.ascontiguousarray(values)), layout.sizes
    if missing is not None:
        counts -= (
            missing.sum() if grouping is None else counts_of(grouping.codes[missing], len(counts))
        )
    cells = np.empty(len(values) if plan is None else plan.shelves[-1][1], values.dtype)
    if _sort_by_counting(layout, values, missing, cells):
        return cells
    values = values if missing is None else read_only(np.where(missing, last, values))
    if plan is None:
        cells[:] = values
        cells.sort()
        return cells
    cells.fill(last)
    _scatter(values, plan.places, cells)
    for start, stop, length in plan.shelves:
        cells[start:stop].reshape(-1, length).sort(axis=1)
    return cells


def sort_rows(cells: Array, counts: Array) -> Array:
    counts[:] = cells.shape[1]
    cells.sort(axis=1)
    return cells


@cpu_helper
def _power_sums(values: Array, centre: float, unit: float, lanes: Array) -> tuple[float, ...]:
    """Return the sums of the first three powers of `distance`.

    Each place in a block has sums of its own in `lanes`, so that the loop vectorises.
    """
    n_lanes, a, b, c = min(len(values), _BLOCK), lanes[0], lanes[1], lanes[2]
    for i in range(n_lanes):
        a[i] = b[i] = c[i] = 0.0
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        for i in range(len(block)):
            d = distance(block[i], centre, unit)
            a[i], b[i], c[i] = a[i] + d, b[i] + d * d, c[i] + d * d * d
    total = squares = cubes = 0.0
    for i in range(n_lanes):
        total, squares, cubes = total + a[i], squares + b[i], cubes + c[i]
    return total, squares, cubes


@cpu_helper
def _runs(values: Array) -> tuple[int, float]:
    """Return the number of distinct values among these sorted ones, and the least mode."""
    mode, run, longest, distinct = values[0], 1, 1, 1
    for first in range(1, len(values), _BLOCK):
        block, before, n_new = values[first : first + _BLOCK], values[first - 1 :], 0
        for i in range(len(block)):
            n_new += block[i] != before[i]
        distinct += n_new
        if not n_new:
            run += len(block)
            if run > longest:
                mode, longest = block[0], run
        elif run + len(block) - n_new <= longest:  # too few ties for a new mode
            run = 1
            while run < len(block) and block[len(block) - 1 - run] == block[len(block) - 1]:
                run += 1
        else:
            for i in range(len(block)):
                run = run * (block[i] == before[i]) + 1
                if run > longest:
                    mode, longest = block[i], run
    return distinct, mode


@cpu_kernel
def _scan(cells: Array, starts: Array, rounding: float, lanes: Array, out: Summary) -> None:
    counts, measures, picks = out
    for group in range(len(starts)):
        start, count = starts[group], counts[0, group]
        while count and cells[start + count - 1] != cells[start + count - 1]:
            count -= 1
        counts[0, group] = count
        if not count:
            continue
        values = cells[start : start + count]
        low, centre, high = values[0], values[count // 2], values[count - 1]
        picks[0, group], picks[1, group] = low, high
        counts[1, group], picks[2, group] = _runs(values)
        sums = _power_sums(values, centre, unit_for(low, high), lanes)
        conclude(cells, start, count, sums, rounding, measures, group)


def scan(cells: Array, starts: Array, rounding: float, out: Summary) -> None:
    _scan(cells, starts, rounding, np.empty((3, _BLOCK)), out)
