"""A tile of rows, one to a lane, is scored, labelled and summed while it is in the cache."""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.assign import Partial, merged
from cuprep_kernels.assign.cpu_distances import WIDE_GROUP, measure
from cuprep_kernels.assign.cpu_tiles import DEPTH, TILE, load_block
from cuprep_kernels.assign.filter import Filter, filter_for, score_limit, squared_distance
from cuprep_kernels.assign.plain import own_squares
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import ceil_div, read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel, cpu_step
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pieces import fold_pieces
from cuprep_kernels.runtime.products import ROWS, multiply_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, run, runs_of

__all__ = ["WIDE_GROUP", "labelled", "measure", "own_squares", "partial", "prepare", "weighted"]

_SINGLE, _DOUBLE = np.dtype("f4"), np.dtype("f8")
_LANES = simd.n_lanes(_DOUBLE)
_UNWEIGHTED = np.empty(0)
_AHEAD = 2 * TILE
_SPAN = 512  # columns of the sums, which stay in the cache while a tile's rows are added
_LABEL, _BEST, _SECOND, _LENGTH, _MARGIN = range(0, 5 * TILE, TILE)


class _TileScratch(NamedTuple):
    block: np.ndarray  # some columns of a tile, in the table's type
    rows: np.ndarray  # the whole tile, padded, if the table is columnar
    columns: np.ndarray  # the block, as the filter sees it
    scores: np.ndarray
    found: np.ndarray  # a vector each, from `_LABEL` to `_MARGIN`


@cpu_step
def _keep_rows(block: np.ndarray, depth: int, rows: np.ndarray, step: int) -> None:
    side = simd.lanes(block) // 2
    for j in range(0, depth, side):
        for i in range(0, TILE, side):
            simd.transpose(block, j * TILE + i, TILE, rows, i * step + j, step)


@cpu_step
def _enter(left: int, depth: int, sieve: Filter, scratch: _TileScratch) -> None:
    """Give the block to the filter, and add to the rows' squared lengths."""
    block, columns, scale = scratch.block, scratch.columns, simd.splat(sieve.scale)
    for j in range(depth):
        middle = simd.broadcast(sieve.middle, left + j)
        for i in range(0, TILE, simd.lanes(block)):
            place = j * TILE + i
            moved = simd.multiply(simd.subtract(simd.load(block, place), middle), scale)
            simd.store_narrow(columns, place, moved)
    lengths = simd.load(scratch.found, _LENGTH) if left else simd.zeros(columns)
    for j in range(depth):
        column = simd.load(columns, j * TILE)
        lengths = simd.multiply_add(column, column, lengths)
    simd.store(scratch.found, _LENGTH, lengths)


@cpu_step
def _score(
    runs: Runs, ahead: int, left: int, depth: int, sieve: Filter, scratch: _TileScratch
) -> None:
    """Add the block to the scores, and find each row's best centre and two least scores."""
    (width, step), columns = sieve.weights.shape, scratch.columns
    labels = simd.zeros(columns)
    best = second = simd.splat(np.float32(np.inf))
    n_parts = min(step // ROWS, 8)
    for first in range(0, step, ROWS):
        if first < n_parts * ROWS and width <= DEPTH:
            prefetch_rows(runs, ahead, TILE, first // ROWS, n_parts)
        products = multiply_rows(sieve.weights[left, first:], (1, step), columns, TILE, depth)
        for c in range(ROWS):
            place = (first + c) * TILE
            so_far = (
                simd.load(scratch.scores, place)
                if left
                else simd.broadcast(sieve.biases, first + c)
            )
            scores = simd.add(products[c], so_far)
            simd.store(scratch.scores, place, scores)
            labels = simd.where_less(scores, best, simd.splat(np.float32(first + c)), labels)
            second = simd.minimum(simd.maximum(scores, best), second)
            best = simd.minimum(scores, best)
    simd.store(scratch.found, _LABEL, labels)
    simd.store(scratch.found, _BEST, best)
    simd.store(scratch.found, _SECOND, second)


@cpu_step
def _is_clear(found: np.ndarray, slack: float) -> bool:
    """Return whether every row's best score leads by twice what `score_limit` could ask."""
    lead = simd.subtract(simd.load(found, _SECOND), simd.load(found, _BEST))
    lengths, margin = simd.load(found, _LENGTH), simd.load(found, _MARGIN)
    need = simd.multiply_add(simd.splat(np.float32(slack)), lengths, margin)
    lack = simd.subtract(simd.add(need, need), lead)
    return simd.at_most(lack, simd.zeros(found)) == (1 << TILE) - 1


@cpu_helper
def _quick_squares(row: np.ndarray, centre: np.ndarray) -> float:
    squares = simd.zeros(centre)
    for j in range(0, len(row), _LANES):
        gaps = simd.subtract(simd.load_wide(row, j, len(row) - j), simd.load(centre, j))
        squares = simd.multiply_add(gaps, gaps, squares)
    return simd.total(squares)


@cpu_step
def _settle(row: np.ndarray, centres: np.ndarray, scores: np.ndarray, limit: float) -> tuple:
    """Return the nearest centre that scores within `limit`, and its squared distance.

    `squared_distance` is slow, so it is called only where the order of summing could decide.
    """
    label, least, rounding = 0, np.inf, 1 + (len(row) + 8) * 2.0**-51
    for c in range(len(centres)):
        squares = np.inf if scores[c * TILE] > limit else _quick_squares(row, centres[c])
        is_nearer = squares < least
        if max(squares, least) < min(squares, least) * rounding + 2.0**-1000:
            is_nearer = squared_distance(row, centres[c]) < squared_distance(row, centres[label])
        if is_nearer:
            label, least = c, squares
    return label, least


@cpu_step
def _add(
    rows: np.ndarray,
    at: int,
    depth: int,
    points: tuple,
    place: int,
    weight: float,
    sums: np.ndarray,
) -> float:
    """Add part of a row to its centre's sums. Returns that part of its squared distance."""
    centres, anchors = points
    squares = simd.zeros(centres)
    for j in range(0, depth, _LANES):
        values = simd.load_wide(rows, at + j, depth - j)
        gaps = simd.subtract(values, simd.load(centres, place + j))
        squares = simd.multiply_add(gaps, gaps, squares)
        terms = simd.subtract(values, simd.load(anchors, place + j))
        simd.store(
            sums,
            place + j,
            simd.multiply_add(terms, simd.splat(weight), simd.load(sums, place + j)),
        )
    return simd.total(squares)


@cpu_kernel
def _assign(
    runs: Runs, weights: np.ndarray, sieve: Filter, points: tuple, scratch: _TileScratch, out: tuple
) -> None:
    """Label the rows and add them to their centres' sums. Empty `weights` are all 1.

    If `sums` is empty, only the rows that the filter leaves in doubt are measured.
    """
    all_labels, all_squares, sums, counts = out
    width, padded_width, found = len(sieve.weights), points[0].shape[1], scratch.found
    is_columnar = runs.width < width
    step = padded_width if is_columnar else width
    for start in range(0, len(all_labels), TILE):
        labels, squares = all_labels[start : start + TILE], all_squares[start:]
        rows = scratch.rows if is_columnar else run(runs, 0)[start * width :]
        for left in range(0, width, DEPTH):
            depth = min(DEPTH, width - left)
            load_block(runs, start, len(labels), left, depth, scratch.block)
            if is_columnar:
                _keep_rows(scratch.block, depth, rows[left:], step)
            _enter(left, depth, sieve, scratch)
            _score(runs, start + _AHEAD, left, depth, sieve, scratch)
        for i in range(len(labels)):
            labels[i] = np.int32(found[_LABEL + i])
        for i in range(0 if _is_clear(found, sieve.slack) else len(labels)):
            limit = score_limit(sieve, labels[i], found[_BEST + i], found[_LENGTH + i])
            if not found[_SECOND + i] > limit:
                row = rows[i * step : i * step + width]
                labels[i], squares[i] = _settle(row, points[0], scratch.scores[i:], limit)
        for left in range(0, width if len(sums) else 0, _SPAN):
            depth = min(_SPAN, width - left)
            for i in range(len(labels)):
                weight = weights[start + i] if len(weights) else 1.0
                place = labels[i] * padded_width + left
                part = _add(rows, i * step + left, depth, points, place, weight, sums)
                if left:
                    squares[i] += part
                else:
                    squares[i] = part
                    counts[np.uint32(labels[i])] += weight


def prepare(X: Matrix, centres: np.ndarray, anchors: np.ndarray) -> tuple:
    """Return the filter, and the centres and anchors with their rows padded to whole vectors."""
    k, width = centres.shape
    points = simd.aligned_rows(2 * k, ceil_div(width, _LANES) * _LANES, _DOUBLE)
    points[:k, :width], points[k:, :width] = centres, anchors
    return filter_for(centres, X.dtype, ROWS), (points[:k], points[k:])


def partial(chunk: Matrix, sieve: Filter, points: tuple) -> Partial:
    return fold_pieces(lambda _, piece: _partial(piece, sieve, points, True), merged, chunk)


def weighted(chunk: Matrix, weights: np.ndarray, sieve: Filter, points: tuple) -> Partial:
    def task(rows: slice, piece: Matrix) -> Partial:
        return _partial(piece, sieve, points, True, weights[rows])

    return fold_pieces(task, merged, chunk)


def labelled(chunk: Matrix, sieve: Filter, points: tuple) -> Partial:
    return fold_pieces(lambda _, piece: _partial(piece, sieve, points, False), merged, chunk)


def _partial(
    chunk: Matrix, sieve: Filter, points: tuple, is_summed: bool, weights: np.ndarray = _UNWEIGHTED
) -> Partial:
    (width, step), (k, padded_width) = sieve.weights.shape, points[0].shape
    size, k = TILE * DEPTH, k if is_summed else 0
    cells = simd.aligned_zeros(size + TILE * padded_width * (chunk.order == "F"), chunk.dtype)
    floats = simd.aligned_zeros(size + TILE * (step + 5), _SINGLE)
    scratch = _TileScratch(cells, cells[size:], floats, floats[size:], floats[size + TILE * step :])
    scratch.found[_MARGIN:] = sieve.margins.max()
    labels, squares = np.empty(chunk.n_rows, np.int32), np.zeros(chunk.n_rows)
    sums, counts = simd.aligned_rows(k, padded_width, _DOUBLE), np.zeros(k)
    _assign(
        runs_of(chunk), read_only(weights), sieve, points, scratch, (labels, squares, sums, counts)
    )
    totals = np.concatenate([sums[:, :width], counts[:, None]], axis=1)
    return Partial([labels], [squares], totals, squares.sum())
