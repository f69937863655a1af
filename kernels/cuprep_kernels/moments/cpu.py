import math
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep_kernels.moments import (
    COUNT,
    HIGH,
    LOW,
    N_FIELDS,
    OFFSET,
    SHIFT,
    SQUARES,
    distance,
    summarise,
)
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.lanes import set_lanes
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of

_STRIP = 16  # lanes of the widest vector. Each lane keeps to one column.
_TILE = 8192  # cells, which stay in the cache while each strip of lanes goes down them
_LEAST_DEPTH = 16
_TOTAL = OFFSET  # a lane has the sum of its deviations in this field's place
_START, _STOP = N_FIELDS, N_FIELDS + 1

Window: TypeAlias = np.ndarray
"""Three rows. Only a column's values from the first to below the second count, less the third."""

_NO_WINDOW = np.empty((0, 0))  # None would have the kernel compiled twice


class _Weights(NamedTuple):
    """The rows' weights, if any."""

    by_row: np.ndarray
    heaviest: int
    by_cell: np.ndarray  # those of one tile, as its values lie


_UNWEIGHTED = _Weights(read_only(np.empty(0)), 0, np.empty(0))


@cpu_helper
def _shift(values: np.ndarray, column: int, width: int, weights: _Weights) -> float:
    """Return the column's value in the heaviest row, or else the first that counts."""
    x = values[weights.heaviest * width + column]
    if x == x:
        return np.float64(x)
    for i in range(len(values) // width):
        x = values[i * width + column]
        if x == x and not (len(weights.by_row) and weights.by_row[i] == 0):
            return np.float64(x)
    return 0.0


@cpu_helper
def _spread(weights: _Weights, first: int, n_rows: int, width: int) -> None:
    """Lay out the weight of each cell of some rows. Cells past the last row are NaN already."""
    given = weights.by_row[first : first + n_rows]
    if width == 1:
        for i in range(len(given)):
            weights.by_cell[i] = given[i]
    for i in range(len(given) if width > 1 else 0):
        for j in range(0, width, simd.lanes(weights.by_cell)):
            simd.store(weights.by_cell, i * width + j, simd.splat(given[i]))


@cpu_helper
def _add_strip(
    values: np.ndarray,
    places: range,
    ahead: int,
    sums: np.ndarray,
    lane: int,
    window: Window,
    weights: np.ndarray,
) -> None:
    """Add the vectors at these places to some lanes, whose sums stay in registers meanwhile."""
    zero, one, shift = simd.zeros(sums), simd.splat(1.0), simd.load(sums[SHIFT], lane)
    low, high = simd.load(sums[LOW], lane), simd.load(sums[HIGH], lane)
    count = total = squares = zero
    weight = one
    for place in places:
        simd.prefetch(values, place + ahead)
        x = simd.load_wide(values, place, simd.lanes(sums))
        if len(window):
            x = simd.where_less(x, simd.load(sums[_START], lane), simd.splat(np.nan), x)
            x = simd.where_less(x, simd.load(sums[_STOP], lane), x, simd.splat(np.nan))
        if len(weights):
            weight = simd.load(weights, place - places.start + lane)
            x = simd.where_less(zero, weight, x, simd.splat(np.nan))
        deviation = term = simd.where_number(x, simd.subtract(x, shift), zero)
        if len(weights):
            term = simd.multiply(deviation, weight)
        count = simd.where_number(x, simd.add(count, weight), count)
        total = simd.add(total, term)
        squares = simd.multiply_add(term, deviation, squares)
        low, high = simd.minimum(x, low), simd.maximum(x, high)
    simd.store(sums[COUNT], lane, simd.add(simd.load(sums[COUNT], lane), count))
    simd.store(sums[_TOTAL], lane, simd.add(simd.load(sums[_TOTAL], lane), total))
    simd.store(sums[SQUARES], lane, simd.add(simd.load(sums[SQUARES], lane), squares))
    simd.store(sums[LOW], lane, low)
    simd.store(sums[HIGH], lane, high)


@cpu_helper
def _tile_size(period: int) -> int:
    return max(_TILE // period, _LEAST_DEPTH) * period


@cpu_helper
def _accumulate(
    values: np.ndarray,
    size: int,
    period: int,
    sums: np.ndarray,
    window: Window,
    weights: _Weights,
    rows: tuple[int, int],
) -> None:
    """Add the first `size` values, which are whole periods, to the lanes' sums.

    `rows` has the number of their first row, and a row's width. The last strip may overrun a
    period, into lanes that nobody reads.
    """
    tile, (first, width) = _tile_size(period), rows
    ahead = tile if tile <= _TILE else 8 * _STRIP  # long rows are fetched along their length
    for start in range(0, size, tile):
        _spread(weights, first + start // width, tile // width, width)
        for lane in range(0, period, simd.lanes(sums)):
            places = range(start + lane, min(start + tile, size), period)
            _add_strip(values, places, ahead, sums, lane, window, weights.by_cell)


@cpu_kernel
def _scan(
    runs: Runs,
    period: int,
    sums: np.ndarray,
    tail: np.ndarray,
    window: Window,
    weights: _Weights,
    out: np.ndarray,
) -> None:
    """Write each column's fields to `out`.

    Each column has several lanes of sums, which are added up at the end.
    """
    whole = max(len(runs.first) - -period % _STRIP, 0) // period * period
    rest = len(runs.first) - whole
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        for j in range(runs.width):
            shift = window[2, r + j] if len(window) else _shift(values, j, runs.width, weights)
            for lane in range(j, period, runs.width):
                sums[COUNT, lane] = sums[_TOTAL, lane] = sums[SQUARES, lane] = 0.0
                sums[SHIFT, lane], sums[LOW, lane], sums[HIGH, lane] = shift, np.inf, -np.inf
                if len(window):
                    sums[_START, lane], sums[_STOP, lane] = window[0, r + j], window[1, r + j]
        for i in range(rest):
            tail[i] = values[whole + i]
        for part, size, start in ((values, whole, 0), (tail, rest + -rest % period, whole)):
            _accumulate(
                part, size, period, sums, window, weights, (start // runs.width, runs.width)
            )
        for j in range(runs.width):
            count, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
            for lane in range(j, period, runs.width):
                count += sums[COUNT, lane]
                total += sums[_TOTAL, lane]
                squares += sums[SQUARES, lane]
                low = sums[LOW, lane] if sums[LOW, lane] < low else low
                high = sums[HIGH, lane] if sums[HIGH, lane] > high else high
            fields = out[:, r * runs.width + j]
            fields[0], fields[1], fields[2], fields[3] = summarise(
                count, sums[SHIFT, j], total, squares
            )
            fields[LOW], fields[HIGH] = low, high
            if len(window):
                fields[_TOTAL] = total


def partial(
    chunk: Matrix, window: Window = _NO_WINDOW, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return a chunk's fields.

    With a window, the offset is left as a sum, which adds up exactly for whole numbers.
    """
    runs, out = runs_of(chunk), np.empty((N_FIELDS, chunk.n_columns))
    period = math.lcm(runs.width, _STRIP) if runs.width < 4 * _STRIP else runs.width
    n_lanes = period + -period % _STRIP
    tail = np.full(2 * n_lanes, np.nan, chunk.dtype)  # for the rows that a vector would overrun
    sums, laid_out = simd.aligned_rows(_STOP + 1, n_lanes, out.dtype), _UNWEIGHTED
    if weights is not None:
        by_cell = simd.aligned_zeros(_tile_size(period) + 2 * _STRIP, out.dtype)
        laid_out = _Weights(read_only(weights), int(weights.argmax()), by_cell)
    _scan(runs, period, sums, tail, window, laid_out, out)
    return out


def weighted(chunk: Matrix, weights: np.ndarray) -> np.ndarray:
    return partial(chunk, weights=weights)


@cpu_kernel
def _add_distances(runs: Runs, mean: np.ndarray, lanes: np.ndarray, out: np.ndarray) -> None:
    shift, offset, unit, total = lanes[0], lanes[1], lanes[2], lanes[3]
    for r in range(len(runs.offsets)):
        values, first = run(runs, r), r * runs.width
        for j in range(runs.width):
            for field in range(3):
                set_lanes(lanes[field], j, runs.width, mean[field, first + j])
        set_lanes(total, 0, 1, 0.0)
        for start in range(0, len(values), len(total)):
            part = values[start : start + len(total)]
            for lane in range(len(part)):
                total[lane] += distance(part[lane], shift[lane], offset[lane], unit[lane])
        for j in range(runs.width):
            of_column = 0.0
            for lane in range(j, len(total), runs.width):
                of_column += total[lane]
            out[first + j] = of_column


def total_distance(chunk: Matrix, mean: np.ndarray) -> np.ndarray:
    runs, out = runs_of(chunk), np.zeros(chunk.n_columns)
    _add_distances(runs, mean, simd.aligned_rows(4, runs.period, out.dtype), out)
    return out
