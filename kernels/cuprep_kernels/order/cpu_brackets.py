"""A few ranks in one pass, after Floyd and Rivest (1975).

A sample gives two values that almost surely enclose a rank. The pass counts the cells below this
*bracket* and collects those inside it. The counts then prove whether it held the rank.
"""

import operator

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.order.cpu import Stage, flush, new_stage, stage_cell
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import ceil_div
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.lanes import set_lanes
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import over_rows
from cuprep_kernels.runtime.runs import Runs, run, runs_of

_MOST_RANKS = 8
_MOST_SAMPLED = 8192
_LEAST_STEP = 63  # between sampled rows
_SIGMAS = 4  # a bracket misses, or outgrows its room, about once in 10,000 times
_THRIFT = 5  # there is room for one cell in so many
_TILE = 512
_WORD = 64  # cells whose hits are the bits of one integer


def by_brackets(X: Matrix, summary: Moments, ranks: np.ndarray) -> np.ndarray | None:
    """Return `order_statistics`, or None if the brackets would be too large or one misses."""
    if len(ranks) > _MOST_RANKS:
        return None
    are_neighbours = (np.abs(ranks[:, None] - ranks) <= 1).all(axis=2)
    leaders, bracket = np.unique(are_neighbours.argmax(axis=1), return_inverse=True)
    step = max(X.n_rows // _MOST_SAMPLED | 1, _LEAST_STEP)
    room = min(X.n_rows, working_bytes("cpu") * X.n_rows // X.nbytes) // (_THRIFT * len(leaders))
    if (_SIGMAS + 1) * np.sqrt(X.n_rows * step) > room:  # about what a median needs
        return None
    sampled = X.rows(slice(None, None, step))
    sample = sampled.write_to(np.empty(sampled.shape, X.dtype, "F")).T
    sample.sort()
    varies = summary.low < summary.high
    bounds = _bounds(sample, ranks[leaders] / np.maximum(summary.n_values, 1))
    bounds[..., ~varies] = np.nan  # which no cell is below or inside
    inside = ((bounds[0, ..., None] <= sample) & (sample <= bounds[1, ..., None])).sum(axis=2).max()
    if (capacity := int(inside + _SIGMAS * np.sqrt(inside) + _SIGMAS**2) * step) > room:
        return None
    below, sizes, candidates = _collected(X, bounds, capacity)
    rows = bracket[:, None] * X.n_columns + np.arange(X.n_columns)
    places = ranks - below[rows]
    if sizes.max() > capacity or (varies & ((places < 0) | (places >= sizes[rows]))).any():
        return None
    values = np.tile(np.where(summary.n_values > 0, summary.low, np.nan), (len(ranks), 1))

    def read_off(start: int, stop: int) -> None:
        for j in np.flatnonzero(varies)[start:stop]:
            for i in np.argsort(-places[:, j]):  # downwards, so each search has fewer cells
                row, place = rows[i, j], places[i, j]
                candidates[row, : sizes[row]].partition(place)
                values[i, j], sizes[row] = candidates[row, place], place + 1

    over_rows(read_off, int(varies.sum()), capacity * len(ranks))
    return values


def _bounds(sample: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the brackets' lower and upper ends, from a sorted sample of each column."""
    n = (sample == sample).sum(axis=1)
    margin = _SIGMAS * np.sqrt(n * shares * (1 - shares)) + _SIGMAS
    places = np.array([n * shares - margin, n * shares + margin]).astype(np.int64)
    bounds = sample[np.arange(len(sample)), places.clip(0, sample.shape[1] - 1)]
    bounds[0, places[0] <= 0], bounds[1, places[1] >= n] = -np.inf, np.inf
    return bounds


def _collected(X: Matrix, bounds: np.ndarray, capacity: int) -> tuple[np.ndarray, ...]:
    """Return the counts below and inside each column's brackets, and the inside cells that fit."""
    n_brackets, n_rows = bounds.shape[1], bounds[0].size
    out, cursors = np.empty((n_rows, capacity), X.dtype), np.zeros(n_rows, np.int64)
    bounds = np.ascontiguousarray(bounds)

    def collect(chunk: Matrix) -> np.ndarray:
        runs, below = runs_of(chunk), np.zeros(n_rows, np.int64)
        period = max(1, _TILE // runs.width) * runs.width
        length = ceil_div(period, _WORD) * _WORD
        lanes = simd.aligned_rows(3 * n_brackets + 1, length, X.dtype)
        lanes.fill(np.nan)
        work = np.empty((2, length + 1), np.uint32)
        work[0] = np.arange(length + 1) % runs.width
        _collect(runs, bounds, period, lanes, work, below, new_stage(out), cursors, out)
        return below

    return reduce_rows(collect, operator.add, X), cursors, out


@cpu_helper
def _find_hits(part: np.ndarray, lanes: np.ndarray, b: int, hits: np.ndarray) -> np.uint64:
    """List the cells inside bracket `b`, and count those below it in its lanes."""
    low, high, below = lanes[3 * b], lanes[3 * b + 1], lanes[3 * b + 2]
    n_hits, one = np.uint64(0), simd.splat(part.dtype.type(1))
    for word in range(0, len(low), _WORD):
        bits = 0
        for i in range(0, _WORD, simd.lanes(part)):
            at = word + i
            x, least, count = simd.load(part, at), simd.load(low, at), simd.load(below, at)
            simd.store(below, at, simd.where_less(x, least, simd.add(count, one), count))
            bits |= (simd.at_most(least, x) & simd.at_most(x, simd.load(high, at))) << i
        while True:
            for _ in range(5):  # which mostly suffice, so that the branch is foreseen
                hits[n_hits] = word + lowest_bit(bits)
                n_hits += np.uint64(bits != 0)
                bits &= bits - 1
            if not bits:
                break
    return n_hits


@cpu_kernel
def _collect(
    runs: Runs,
    bounds: np.ndarray,
    period: int,
    lanes: np.ndarray,
    work: np.ndarray,
    below: np.ndarray,
    stage: Stage,
    cursors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count the cells below each bracket, and stage those inside it.

    Lanes past the period have NaN for bounds. Counts are exact: a chunk has under 2**24 rows.
    """
    columns, hits, padded = work[0], work[1], lanes[-1]
    _, n_brackets, n_columns = bounds.shape
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        for b in range(n_brackets):
            for j in range(runs.width):
                low, high = bounds[0, b, r + j], bounds[1, b, r + j]
                set_lanes(lanes[3 * b, :period], j, runs.width, low)
                set_lanes(lanes[3 * b + 1, :period], j, runs.width, high)
            set_lanes(lanes[3 * b + 2], 0, 1, 0)
        for start in range(0, len(values), period):
            part = values[start:]
            if len(part) < len(padded):
                for i in range(len(padded)):
                    padded[i] = part[i] if i < len(part) else np.nan
                part = padded
            for b in range(n_brackets):
                first = np.uint64(b * n_columns + r)
                for hit in hits[: _find_hits(part, lanes, b, hits)]:
                    stage_cell(part[hit], first + columns[hit], stage, cursors, out)
        for b in range(n_brackets):
            for j in range(runs.width):
                count = 0
                for i in range(j, period, runs.width):
                    count += int(lanes[3 * b + 2, i])
                below[b * n_columns + r + j] = count
    for row in range(len(out)):
        flush(row, stage, cursors, out)
