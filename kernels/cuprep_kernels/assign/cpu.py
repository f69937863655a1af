"""A tile of rows, one to a lane, is scored, labelled and summed while it is in the cache."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.affine.cpu import map_run
from cuprep_kernels.assign import Filter, Partial, merged, score_limit, squared_distance
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import ceil_div
from cuprep_kernels.runtime.jit import cpu_helper, cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pieces import fold_pieces
from cuprep_kernels.runtime.products import ROWS, multiply_rows, store_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, run, runs_of

_SINGLE, _DOUBLE = np.dtype("f4"), np.dtype("f8")
GROUP, WIDE_GROUP = ROWS, simd.n_lanes(_DOUBLE)
_TILE = simd.n_lanes(_SINGLE)
_AHEAD = 2 * _TILE
_LONG_ROW = 128  # columns that are worth a loop of their own, and that need no prefetching
_LABEL, _BEST, _SECOND, _LENGTH = range(0, 4 * _TILE, _TILE)


class _Scratch(NamedTuple):
    raw: np.ndarray  # columns, and then rows, in the table's type
    tile: np.ndarray  # rows, as the filter sees them
    columns: np.ndarray  # the same, transposed
    scores: np.ndarray
    found: np.ndarray  # a vector each, from `_LABEL` to `_LENGTH`


@cpu_helper
def _transpose(source: np.ndarray, shape: tuple[int, int], out: np.ndarray) -> None:
    """Both are flat. What a block writes past the end of a row, a later one overwrites."""
    n_rows, n_columns = shape
    side = simd.lanes(source) // 2
    for i in range((n_rows - 1) // side * side, -1, -side):
        for j in range(0, n_columns, side):
            simd.transpose(source, i * n_columns + j, n_columns, out, j * n_rows + i, n_rows)


@cpu_helper
def _gather(runs: Runs, start: int, count: int, raw: np.ndarray) -> None:
    """Put some rows of columnar data at the start of `raw`."""
    width = len(runs.offsets)
    columns = raw[(width + 1) * _TILE :]
    for j in range(width):
        if count == _TILE:
            for i in range(0, _TILE, simd.lanes(raw)):
                simd.store(columns, j * _TILE + i, simd.load(run(runs, j), start + i))
        else:
            for i in range(count):
                columns[j * _TILE + i] = run(runs, j)[start + i]
    _transpose(columns, (width, _TILE), raw)


@cpu_helper
def _map_columns(raw: np.ndarray, sieve: Filter, columns: np.ndarray) -> None:
    """Give the filter the columns that `_gather` left, which need no transposing."""
    for j in range(len(sieve.middle)):
        values, out, middle = raw[j * _TILE :], columns[j * _TILE :], sieve.middle[j]
        for i in range(len(out[:_TILE])):
            out[i] = (values[i] - middle) * sieve.scale


@cpu_helper
def _score(runs: Runs, ahead: int, sieve: Filter, scratch: _Scratch) -> None:
    """For each row: its best centre, its two least scores, and its squared length."""
    (width, step), columns = sieve.weights.shape, scratch.columns
    labels = lengths = simd.zeros(columns)
    best = second = simd.splat(np.float32(np.inf))
    for j in range(width):
        column = simd.load(columns, j * _TILE)
        lengths = simd.multiply_add(column, column, lengths)
    n_parts = min(step // ROWS, 8)
    for first in range(0, step, ROWS):
        if first < n_parts * ROWS and width < _LONG_ROW:
            prefetch_rows(runs, ahead, _TILE, first // ROWS, n_parts)
        products = multiply_rows(sieve.weights[0, first:], (1, step), columns, _TILE, width)
        for c in range(ROWS):
            scores = simd.add(products[c], simd.broadcast(sieve.biases, first + c))
            simd.store(scratch.scores, (first + c) * _TILE, scores)
            labels = simd.where_less(scores, best, simd.splat(np.float32(first + c)), labels)
            second = simd.minimum(simd.maximum(scores, best), second)
            best = simd.minimum(scores, best)
    simd.store(scratch.found, _LABEL, labels)
    simd.store(scratch.found, _BEST, best)
    simd.store(scratch.found, _SECOND, second)
    simd.store(scratch.found, _LENGTH, lengths)


@cpu_helper
def _quick_squares(row: np.ndarray, centre: np.ndarray) -> float:
    squares = simd.zeros(centre)
    for j in range(0, len(row), WIDE_GROUP):
        gaps = simd.subtract(simd.load_wide(row, j, len(row) - j), simd.load(centre, j))
        squares = simd.multiply_add(gaps, gaps, squares)
    return simd.total(squares)


@cpu_helper
def _settle(row: np.ndarray, centres: np.ndarray, scores: np.ndarray, limit: float) -> int:
    """`squared_distance` is slow, and matters only where another order of summing could."""
    label, least, rounding = 0, np.inf, 1 + (len(row) + 8) * 2.0**-51
    for c in range(len(centres)):
        squares = np.inf if scores[c * _TILE] > limit else _quick_squares(row, centres[c])
        is_nearer = squares < least
        if max(squares, least) < min(squares, least) * rounding + 2.0**-1000:
            is_nearer = squared_distance(row, centres[c]) < squared_distance(row, centres[label])
        if is_nearer:
            label, least = c, squares
    return label


@cpu_helper
def _add(rows: np.ndarray, i: int, width: int, points: tuple, label: int, sums: Any) -> float:
    """Add row `i` to its centre's sums. Returns its squared distance."""
    centres, anchors = points
    squares = simd.zeros(centres)
    for j in range(0, width, WIDE_GROUP):
        values, place = simd.load_wide(rows, i * width + j, width - j), label * sums.shape[1] + j
        gaps = simd.subtract(values, simd.load(centres, place))
        squares = simd.multiply_add(gaps, gaps, squares)
        terms = simd.subtract(values, simd.load(anchors, place))
        simd.store(sums, place, simd.add(simd.load(sums, place), terms))
    return simd.total(squares)


@cpu_kernel
def _assign(
    runs: Runs, sieve: Filter, line: np.ndarray, points: tuple, scratch: _Scratch, out: tuple
) -> None:
    all_labels, all_squares, sums, counts = out
    width, found = len(sieve.weights), scratch.found
    for start in range(0, len(all_labels), _TILE):
        labels, squares = all_labels[start : start + _TILE], all_squares[start:]
        rows = run(runs, 0)[start * width :]
        if runs.width < width:
            _gather(runs, start, len(labels), scratch.raw)
            rows = scratch.raw
            _map_columns(rows[(width + 1) * _TILE :], sieve, scratch.columns)
        else:
            map_run(rows[: len(labels) * width], 0, width, line, scratch.tile, None)
            _transpose(scratch.tile, (_TILE, width), scratch.columns)
        _score(runs, start + _AHEAD, sieve, scratch)
        for i in range(len(labels)):
            labels[i] = label = np.uint32(found[_LABEL + i])
            limit = score_limit(sieve, label, found[_BEST + i], found[_LENGTH + i])
            if not found[_SECOND + i] > limit:
                row = rows[i * width : (i + 1) * width]
                labels[i] = _settle(row, points[0], scratch.scores[i:], limit)
        for i in range(len(labels)):
            squares[i] = _add(rows, i, width, points, labels[i], sums)
            counts[np.uint32(labels[i])] += 1


def _aligned(values: np.ndarray) -> np.ndarray:
    """float64 rows that each fill whole vectors."""
    n_rows, width = values.shape
    out = simd.aligned_rows(n_rows, ceil_div(width, WIDE_GROUP) * WIDE_GROUP, _DOUBLE)
    out[:, :width] = values
    return out


def _raw_scratch(chunk: Matrix) -> np.ndarray:
    if chunk.order == "C":
        return np.empty(0, chunk.dtype)
    return simd.aligned_zeros(_TILE * (2 * chunk.n_columns + _TILE), chunk.dtype)


def prepare(sieve: Filter, centres: np.ndarray, anchors: np.ndarray) -> tuple:
    n_rows = _TILE if len(sieve.middle) < _LONG_ROW else 1
    line = simd.aligned_rows(3, n_rows * len(sieve.middle), sieve.middle.dtype)
    line[0].reshape(n_rows, -1)[...], line[1] = sieve.middle, sieve.scale
    points = _aligned(np.concatenate([centres, anchors]))
    return sieve, line, (points[: len(centres)], points[len(centres) :])


def partial(chunk: Matrix, *prepared: Any) -> Partial:
    return fold_pieces(lambda _, piece: _partial(piece, *prepared), merged, chunk)


def _partial(chunk: Matrix, sieve: Filter, line: np.ndarray, points: tuple) -> Partial:
    (width, step), (k, padded_width) = sieve.weights.shape, points[0].shape
    size = _TILE * (width + _TILE // 2)
    floats = simd.aligned_zeros(2 * size + _TILE * (step + 4), _SINGLE)
    scores = floats[2 * size :]
    scratch = _Scratch(_raw_scratch(chunk), floats, floats[size:], scores, scores[_TILE * step :])
    labels, squares = np.empty(chunk.n_rows, np.int32), np.empty(chunk.n_rows)
    sums, counts = simd.aligned_rows(k, padded_width, _DOUBLE), np.zeros(k)
    _assign(runs_of(chunk), sieve, line, points, scratch, (labels, squares, sums, counts))
    totals = np.concatenate([sums[:, :width], counts[:, None]], axis=1)
    return Partial([labels], [squares], totals, squares.sum())


@cpu_helper
def _add_square(rows: np.ndarray, place: int, centres: Any, sums: Any) -> Any:
    gaps = simd.subtract(simd.splat(np.float64(rows[np.uint64(place)])), centres)
    return simd.multiply_add(gaps, gaps, sums)


@cpu_kernel
def _measure(
    runs: Runs, columns: np.ndarray, raw: np.ndarray | None, squares: np.ndarray, out: np.ndarray
) -> bool:
    """Lanes are centres, and rows go four at a time."""
    width, step = columns.shape
    failed = False
    for start in range(0, len(out), _TILE):
        count = min(_TILE, len(out) - start)
        rows = run(runs, 0)[start * width :]
        if raw is not None:
            _gather(runs, start, count, raw)
            rows = raw
        last = (count - 1) * width
        for i in range(0, count, 4):
            top = i * width
            others = min(top + width, last), min(top + 2 * width, last), min(top + 3 * width, last)
            for c in range(0, step, WIDE_GROUP):
                s0 = s1 = s2 = s3 = simd.zeros(columns)
                for j in range(width):
                    centres = simd.load(columns, j * step + c)
                    s0 = _add_square(rows, top + j, centres, s0)
                    s1 = _add_square(rows, others[0] + j, centres, s1)
                    s2 = _add_square(rows, others[1] + j, centres, s2)
                    s3 = _add_square(rows, others[2] + j, centres, s3)
                store_rows((s0, s1, s2, s3), squares[i * step + c :], step)
        for i in range(count * step):
            squares[i] = math.sqrt(squares[i])
        for i in range(count):
            found, results = squares[i * step :], out[start + i]
            for c in range(len(results)):
                results[c] = found[c]
                failed |= not results[c] < np.inf
    return failed


def measure(chunk: Matrix, columns: np.ndarray, out: np.ndarray) -> bool:
    columns = _aligned(columns)

    def task(rows: slice, piece: Matrix) -> bool:
        squares = simd.aligned_zeros(_TILE * columns.shape[1], _DOUBLE)
        raw = None if piece.order == "C" else _raw_scratch(piece)
        return _measure(runs_of(piece), columns, raw, squares, out[rows])

    return fold_pieces(task, operator.or_, chunk)
