import numpy as np

from cuprep_kernels import moments
from cuprep_kernels.bucketize import (
    COUNT,
    HIGH,
    LOW,
    SUM,
    bin_between,
    halved,
    no_totals,
    step_value,
)
from cuprep_kernels.moments.cpu import partial
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.lanes import set_lanes
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array
from cuprep_kernels.runtime.simd import aligned_rows

_FEW = 64  # up to here, vectors compare a value with every cut sooner than a search ends
_SEARCHES = 128
_FEW_EDGES = 24  # up to here, a pass over a tile for each edge beats finding each value's bin
_FEW_BINS = 12  # up to here, a pass for each bin's totals beats adding each value to its own
_SHORT = 512  # rows, too few to repay setting up those passes
_FIELDS = [moments.COUNT, moments.OFFSET, moments.LOW, moments.HIGH]  # as a bin's totals
_TILE = 2048
_STRETCH = 128  # rows that stay in the cache while each column visits them


@cpu_helper
def _lay_out(cuts: Array, ranges: Array, ladder: Array) -> None:
    """Give each lane its column's cuts, and then NaN, which no value reaches."""
    for step in range(len(ladder)):
        rung = ladder[step]
        for j in range(len(ranges)):
            cut = cuts[ranges[j, 0] + step] if step < ranges[j, 1] else cuts.dtype.type(np.nan)
            set_lanes(rung, j, len(ranges), cut)


@cpu_helper
def _climb(values: Array, ladder: Array, out: Array) -> bool:
    infinite = False
    for i in range(len(values)):
        out[i] = values[i] - values[i]  # 0, or NaN
        infinite |= abs(values[i]) == np.inf
    for step in range(0, len(ladder), 4):
        a, b, c, d = ladder[step], ladder[step + 1], ladder[step + 2], ladder[step + 3]
        for i in range(len(values)):
            x = values[i]
            lower = np.float32(x >= a[i]) + np.float32(x >= b[i])
            out[i] += lower + (np.float32(x >= c[i]) + np.float32(x >= d[i]))
    return infinite


@cpu_kernel
def _compare(runs: Runs, cuts: Array, ranges: Array, ladder: Array, out: Runs) -> bool:
    infinite, period = False, ladder.shape[1]
    for r in range(len(runs.offsets)):
        values, bins = run(runs, r), run(out, r)
        _lay_out(cuts, ranges[r * runs.width : (r + 1) * runs.width], ladder)
        for start in range(0, len(values), period):
            infinite |= _climb(values[start : start + period], ladder, bins[start:])
    return infinite


@cpu_helper
def _descend(values: Array, cuts: Array, start: int, count: int, places: Array, out: Array) -> bool:
    """Find many values' bins by binary searches in step, so that none waits for its loads."""
    infinite, n_bins = False, count + 1
    for i in range(len(values)):
        places[i] = start
    while n_bins > 1:
        for i in range(len(values)):
            places[i] = halved(values[i], cuts, places[i], n_bins >> 1)
        n_bins -= n_bins >> 1
    for i in range(len(values)):
        out[i] = places[i] - start + (values[i] - values[i])
        infinite |= abs(values[i]) == np.inf
    return infinite


@cpu_kernel
def _search(runs: Runs, cuts: Array, ranges: Array, places: Array, out: Runs) -> bool:
    infinite, width = False, runs.width
    for r in range(len(runs.offsets)):
        values, bins = run(runs, r), run(out, r)
        for j in range(width):
            start, count = ranges[r * width + j, 0], ranges[r * width + j, 1]
            for first in range(j, len(values), len(places) * width):
                rows = slice(first, first + len(places) * width, width)
                infinite |= _descend(values[rows], cuts, start, count, places, bins[rows])
    return infinite


def fill(chunk: Matrix, cuts: np.ndarray, ranges: np.ndarray, out: np.ndarray) -> bool:
    runs, bins, most = runs_of(chunk), runs_of_array(out, chunk.order), int(ranges[:, 1].max())
    if most > _FEW:
        return _search(runs, cuts, ranges, np.empty(_SEARCHES, np.int64), bins)
    ladder = aligned_rows(4 * ceil_div(most, 4), runs.period, chunk.dtype)
    return _compare(runs, cuts, ranges, ladder, bins)


@cpu_helper
def _code(place: float) -> np.int32:
    return np.int32(place + np.float32(1) if place == place else np.float32(0))


@cpu_kernel
def _number(bins: Runs, codes: Array) -> None:
    width = bins.width
    for r in range(len(bins.offsets)):
        places, column = run(bins, r), codes[r]
        if width == 1:
            for i in range(len(column)):
                column[i] = _code(places[i])
            continue
        for first in range(0, len(column), _STRETCH):
            for j in range(width):
                cells, out = places[first * width + j :], codes[j, first : first + _STRETCH]
                for i in range(len(out)):
                    out[i] = _code(cells[np.uint64(i * width)])


def number(bins: np.ndarray, codes: np.ndarray) -> None:
    _number(runs_of(Matrix.of(bins)), codes)


@cpu_kernel
def _tally(runs: Runs, bins: Runs, ranges: Array, anchors: Array, totals: Array) -> None:
    width = runs.width
    for r in range(len(runs.offsets)):
        values, places, starts = run(runs, r), run(bins, r), ranges[r * width :, 0]
        j = 0
        for i in range(len(values)):
            x = np.float64(values[i])
            if x == x:
                k = np.uint64(starts[j] + r * width + j + np.int64(places[i]))
                totals[k, COUNT] += 1
                totals[k, SUM] += x - anchors[k]
                if x < totals[k, LOW]:
                    totals[k, LOW] = x
                if x > totals[k, HIGH]:
                    totals[k, HIGH] = x
            j = j + 1 if j + 1 < width else 0


def _tally_bin_by_bin(chunk: Matrix, cuts: Array, ranges: Array, anchors: Array) -> np.ndarray:
    """Return the totals by taking the moments of each bin in turn, which vectorises."""
    steps, (starts, counts) = np.arange(ranges[:, 1].max() + 1)[:, None], ranges.T
    stops = np.where(steps < counts, cuts.take(starts + steps, mode="clip"), np.inf)
    shifts = anchors.take(starts + np.arange(len(starts)) + steps, mode="clip")
    lows = np.vstack([np.full(len(starts), -np.inf), stops[:-1]])
    fields = np.array([partial(chunk, np.array(x)) for x in zip(lows, stops, shifts, strict=True)])
    return fields[:, _FIELDS].transpose(2, 0, 1)[(steps <= counts).T]


def tally(chunk: Matrix, cuts: Array, ranges: Array, anchors: Array) -> np.ndarray:
    if ranges[:, 1].max() < _FEW_BINS and chunk.n_rows > _SHORT:
        return _tally_bin_by_bin(chunk, cuts, ranges, anchors)
    bins, totals = np.empty(chunk.shape, chunk.dtype, chunk.order), no_totals(np, len(anchors))
    fill(chunk, cuts, ranges, bins)
    _tally(runs_of(chunk), runs_of_array(bins, chunk.order), ranges, anchors, totals)
    return totals


@cpu_kernel
def _substitute(runs: Runs, starts: Array, entries: Array, lanes: Array, out: Runs) -> None:
    width, period = runs.width, len(lanes)
    for r in range(len(runs.offsets)):
        values, bins = run(runs, r), run(out, r)
        for j in range(width):
            set_lanes(lanes, j, width, starts[r + j])
        for first in range(0, len(values), period):
            part, places = values[first : first + period], bins[first:]
            for i in range(len(part)):
                places[i] = step_value(part[i], places[i], entries, lanes[i])


def substitute(chunk: Matrix, starts: Array, entries: Array, out: Array) -> None:
    runs = runs_of(chunk)
    lanes = np.empty(runs.period, np.int64)
    _substitute(runs, starts, entries, lanes, runs_of_array(out, chunk.order))


@cpu_kernel
def _mark(runs: Runs, low: Array, high: Array, out: Array) -> None:
    width = runs.width
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        if width == 1:
            least, most = low[r], high[r]
            for i in range(len(out)):
                out[i] |= (values[i] < least) | (values[i] > most)
            continue
        for i in range(len(out)):
            row, found = values[i * width : (i + 1) * width], False
            for j in range(width):
                found |= (row[j] < low[j]) | (row[j] > high[j])
            out[i] = found


def mark(chunk: Matrix, low: Array, high: Array, out: Array) -> None:
    _mark(runs_of(chunk), low, high, out)


@cpu_kernel
def _count_reaching(values: Array, edges: Array, reaching: Array) -> None:
    for start in range(0, len(values), _TILE):
        tile = values[start : start + _TILE]
        for k in range(len(edges)):
            edge, found = edges[k], np.int32(0)
            for i in range(len(tile)):
                found = np.int32(found + (tile[i] >= edge))
            reaching[k] += found


@cpu_kernel
def _count(values: Array, edges: Array, scale: float, counts: Array) -> None:
    low, high = edges[0], edges[-1]
    for i in range(len(values)):
        if low <= values[i] < high:
            counts[np.uint64(bin_between(values[i], edges, scale))] += 1


def count(chunk: Matrix, edges: Array, scale: float) -> np.ndarray:
    runs, counts = runs_of(chunk), np.zeros(len(edges), np.int64)
    if len(edges) <= _FEW_EDGES:
        _count_reaching(runs.first, edges, counts)
        return counts[:-1] - counts[1:]
    _count(runs.first, edges, scale, counts)
    return counts[:-1]
