"""Lanes are centres. A tile of rows is scored, labelled and summed while it is in the cache."""

import math

import numpy as np

from cuprep_kernels.affine.cpu import map_run
from cuprep_kernels.assign import Filter, Partial, score_limit, squared_distance
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import ceil_div
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_helper, cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.products import ROWS, multiply_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, run, runs_of

_SINGLE, _DOUBLE = np.dtype("f4"), np.dtype("f8")
GROUP, WIDE_GROUP = simd.n_lanes(_SINGLE), simd.n_lanes(_DOUBLE)
_TILE = 32


@cpu_helper
def _gather(runs: Runs, start: int, count: int, scratch: np.ndarray) -> bool:
    """Copy some rows one after the other, unless they lie so. Returns whether it did."""
    width = len(runs.offsets)
    if width == 1:
        return False
    for j in range(width):
        column, out = run(runs, j)[start:], scratch[j:]
        for i in range(count):
            out[np.uint64(i * width)] = column[i]
    return True


@cpu_helper
def _score(tile: np.ndarray, sieve: Filter, scores: np.ndarray) -> None:
    """`ROWS` rows against all centres."""
    width, step = sieve.weights.shape
    for j in range(0, step, GROUP):
        products = multiply_rows(tile, (width, 1), sieve.weights[0, j:], step, width)
        for i in range(ROWS):
            simd.store(scores, i * step + j, simd.add(products[i], simd.load(sieve.biases, j)))


@cpu_helper
def _best(scores: np.ndarray, first: int, step: int) -> tuple[int, float]:
    """A centre with the least score, and that score."""
    lows = simd.load(scores, first)
    for j in range(GROUP, step, GROUP):
        lows = simd.minimum(lows, simd.load(scores, first + j))
    low, label = simd.least(lows), 0
    for j in range(0, step, GROUP):
        bits = simd.at_most(simd.load(scores, first + j), simd.splat(low))
        label = j + lowest_bit(bits) if bits else label
    return label, low


@cpu_helper
def _has_rival(scores: np.ndarray, first: int, step: int, limit: float) -> bool:
    repeats, n_groups = 0, 0
    for j in range(0, step, GROUP):
        bits = simd.at_most(simd.load(scores, first + j), simd.splat(limit))
        repeats, n_groups = repeats | bits & (bits - 1), n_groups + (bits != 0)
    return (repeats != 0) | (n_groups != 1) | (not limit < np.inf)


@cpu_helper
def _squares(rows: np.ndarray, first: int, width: int, centres: np.ndarray, label: int) -> float:
    sums = simd.zeros(centres)
    for j in range(0, width, WIDE_GROUP):
        centre = simd.load(centres, label * centres.shape[1] + j)
        gaps = simd.subtract(simd.load_wide(rows, first + j, width - j), centre)
        sums = simd.multiply_add(gaps, gaps, sums)
    return simd.total(sums)


@cpu_helper
def _settle(row: np.ndarray, centres: np.ndarray, scores: np.ndarray, limit: float) -> tuple:
    label, least = 0, np.inf
    for c in range(len(centres)):
        squares = np.inf if scores[c] > limit else squared_distance(row, centres[c])
        if squares < least:
            label, least = c, squares
    return label, least


@cpu_helper
def _add(
    rows: np.ndarray, first: int, width: int, anchors: np.ndarray, label: int, totals: np.ndarray
) -> None:
    for j in range(0, width, WIDE_GROUP):
        anchor = simd.load(anchors, label * anchors.shape[1] + j)
        gaps = simd.subtract(simd.load_wide(rows, first + j, width - j), anchor)
        place = label * anchors.shape[1] + j
        simd.store(totals, place, simd.add(simd.load(totals, place), gaps))


@cpu_kernel
def _assign(
    runs: Runs, sieve: Filter, line: np.ndarray, points: tuple, scratch: tuple, out: tuple
) -> None:
    centres, anchors = points
    gathered, tile, scores, lows = scratch
    all_labels, all_squares, sums, counts = out
    width, step = sieve.weights.shape
    for start in range(0, len(all_labels), _TILE):
        labels, squares = all_labels[start : start + _TILE], all_squares[start:]
        in_place = run(runs, 0)[start * width :]
        rows = gathered if _gather(runs, start, len(labels), gathered) else in_place
        map_run(rows[: len(labels) * width], 0, width, line, tile)
        for i in range(0, len(labels), ROWS):
            prefetch_rows(runs, start + 2 * _TILE, _TILE, i // ROWS, _TILE // ROWS)
            _score(tile[i * width :], sieve, scores[i * step :])
        for i in range(len(labels)):
            label, lows[i] = _best(scores, i * step, step)
            labels[i] = min(label, len(centres) - 1)
        for i in range(len(labels)):
            squares[i] = _squares(rows, i * width, width, centres, labels[i])
        for i in range(len(labels)):
            limit = score_limit(lows[i], sieve.margins[labels[i]], sieve.slack, squares[i])
            if _has_rival(scores, i * step, step, limit):
                row = rows[i * width : (i + 1) * width]
                labels[i], squares[i] = _settle(row, centres, scores[i * step :], limit)
            _add(rows, i * width, width, anchors, labels[i], sums)
            counts[labels[i]] += 1


def _aligned(values: np.ndarray, multiple: int) -> np.ndarray:
    n_rows, width = values.shape
    out = simd.aligned_rows(n_rows, ceil_div(width, multiple) * multiple, values.dtype)
    out[:, :width] = values
    return out


def prepare(sieve: Filter, centres: np.ndarray, anchors: np.ndarray) -> tuple:
    line = simd.aligned_rows(3, _TILE * len(sieve.middle), sieve.middle.dtype)
    line[0].reshape(_TILE, -1)[...], line[1] = sieve.middle, sieve.scale
    points = _aligned(np.concatenate([centres, anchors]), WIDE_GROUP)
    sieve = sieve._replace(weights=_aligned(sieve.weights, GROUP))
    return sieve, line, (points[: len(centres)], points[len(centres) :])


def partial(chunk: Matrix, sieve: Filter, line: np.ndarray, points: tuple) -> Partial:
    (width, step), (k, padded_width) = sieve.weights.shape, points[0].shape
    floats = simd.aligned_zeros(_TILE * (width + step + 1), _SINGLE)
    scratch = (
        simd.aligned_zeros(_TILE * width, chunk.dtype),
        floats,
        floats[_TILE * width :],
        floats[_TILE * (width + step) :],
    )
    labels, squares = np.empty(chunk.n_rows, np.int32), np.empty(chunk.n_rows)
    sums, counts = simd.aligned_rows(k, padded_width, _DOUBLE), np.zeros((k, 1))
    _assign(runs_of(chunk), sieve, line, points, scratch, (labels, squares, sums, counts[:, 0]))
    totals = np.concatenate([sums[:, :width], counts], axis=1)
    return Partial([labels], [squares], totals, squares.sum())


@cpu_helper
def _add_square(rows: np.ndarray, place: int, centres: object, sums: object) -> object:
    gaps = simd.subtract(simd.splat(np.float64(rows[np.uint64(place)])), centres)
    return simd.multiply_add(gaps, gaps, sums)


@cpu_kernel
def _measure(
    runs: Runs, columns: np.ndarray, gathered: np.ndarray, squares: np.ndarray, out: np.ndarray
) -> bool:
    width, step = columns.shape
    failed = False
    for start in range(0, len(out), _TILE):
        count = min(_TILE, len(out) - start)
        rows = gathered if _gather(runs, start, count, gathered) else run(runs, 0)[start * width :]
        for i in range(0, count, 2):
            other = min(i + 1, count - 1)
            for c in range(0, step, WIDE_GROUP):
                first = second = simd.zeros(columns)
                for j in range(width):
                    centres = simd.load(columns, j * step + c)
                    first = _add_square(rows, i * width + j, centres, first)
                    second = _add_square(rows, other * width + j, centres, second)
                simd.store(squares, i * step + c, first)
                simd.store(squares, other * step + c, second)
        for i in range(count * step):
            squares[i] = math.sqrt(squares[i])
        for i in range(count):
            found, results = squares[i * step :], out[start + i]
            for c in range(len(results)):
                results[c] = found[c]
                failed |= not results[c] < np.inf
    return failed


def measure(chunk: Matrix, columns: np.ndarray, out: np.ndarray) -> bool:
    gathered = simd.aligned_zeros(_TILE * chunk.n_columns, chunk.dtype)
    squares = simd.aligned_zeros(_TILE * columns.shape[1], _DOUBLE)
    return _measure(runs_of(chunk), _aligned(columns, WIDE_GROUP), gathered, squares, out)
