"""A tile of rows, one to a lane, is measured, weighed and summed while it is in the cache."""

import operator
from typing import NamedTuple

import numpy as np

from cuprep_kernels.membership import MOST_LIFT, closeness
from cuprep_kernels.membership.powers import power
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel, cpu_step
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pieces import fold_pieces
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, run, runs_of, runs_of_array

_DOUBLE = np.dtype("f8")
_LANES = simd.n_lanes(_DOUBLE)
_TILE = 4 * _LANES
_DEPTH = 32  # columns, which stay in the first cache while every centre meets them

_Fuzziness = float | None  # None is 2, the usual, whose kernel compiles sooner for having no powers


class _Tile(NamedTuple):
    """Scratch for one tile of rows, which lie along the last axis of each array."""

    columns: np.ndarray
    squares: np.ndarray  # to each centre
    ratios: np.ndarray  # r
    terms: np.ndarray  # t
    least: np.ndarray
    sums: np.ndarray  # S, and then the lift


def _tile(k: int, width: int) -> _Tile:
    rows = simd.aligned_rows(width + 3 * k + 2, _TILE, _DOUBLE)
    squares, ratios, terms = rows[width:-2].reshape(3, k, _TILE)
    return _Tile(rows[:width], squares, ratios, terms, rows[-2], rows[-1])


@cpu_step
def _load(runs: Runs, start: int, count: int, columns: np.ndarray) -> None:
    for j in range(len(columns)):
        column = columns[j]
        if runs.width == 1:
            values = run(runs, j)[start:]
            for i in range(count):
                column[i] = values[i]
        else:
            values = run(runs, 0)[start * runs.width + j :]
            for i in range(count):
                column[i] = values[np.uint64(i * runs.width)]
        for i in range(count, _TILE):
            column[i] = column[0]


@cpu_helper
def _add_square(
    columns: np.ndarray, place: int, centre: simd.Vector, total: simd.Vector
) -> simd.Vector:
    gaps = simd.subtract(simd.load(columns, place), centre)
    return simd.multiply_add(gaps, gaps, total)


@cpu_step
def _measure(columns: np.ndarray, left: int, centre: np.ndarray, squares: np.ndarray) -> None:
    """Add the squares of `_DEPTH` more columns."""
    a = b = c = d = simd.zeros(columns)
    if left:
        a, b = simd.load(squares, 0), simd.load(squares, _LANES)
        c, d = simd.load(squares, 2 * _LANES), simd.load(squares, 3 * _LANES)
    for j in range(left, min(left + _DEPTH, len(centre))):
        point = simd.broadcast(centre, j)
        a = _add_square(columns, j * _TILE, point, a)
        b = _add_square(columns, j * _TILE + _LANES, point, b)
        c = _add_square(columns, j * _TILE + 2 * _LANES, point, c)
        d = _add_square(columns, j * _TILE + 3 * _LANES, point, d)
    simd.store(squares, 0, a)
    simd.store(squares, _LANES, b)
    simd.store(squares, 2 * _LANES, c)
    simd.store(squares, 3 * _LANES, d)


@cpu_step
def _compare(
    runs: Runs, start: int, count: int, centres: np.ndarray, m: _Fuzziness, tile: _Tile
) -> bool:
    """Fill the tile as far as t and S. Returns whether a distance is not finite."""
    k, least, sums, failed = len(centres), tile.least, tile.sums, False
    _load(runs, start, count, tile.columns)
    for i in range(_TILE):
        least[i], sums[i] = np.inf, 0
    for left in range(0, len(tile.columns), _DEPTH):
        for c in range(k):
            if len(tile.columns) <= _DEPTH:
                prefetch_rows(runs, start + _TILE, _TILE, c, k)
            _measure(tile.columns, left, centres[c], tile.squares[c])
    for c in range(k):
        squares = tile.squares[c]
        for i in range(len(squares)):
            least[i] = squares[i] if squares[i] < least[i] else least[i]
            failed |= not squares[i] < np.inf
    for c in range(k):
        squares, ratios, terms = tile.squares[c], tile.ratios[c], tile.terms[c]
        for i in range(len(squares)):
            terms[i] = ratios[i] = closeness(least[i], squares[i])
        if m is not None:
            for i in range(len(terms)):
                terms[i] = power(terms[i], 1 / (m - 1))
        for i in range(len(terms)):
            sums[i] += terms[i]
    return failed


@cpu_helper
def _weights(tile: _Tile, c: int, v: int) -> simd.Vector:
    lifted = simd.multiply(simd.load(tile.terms[c], v * _LANES), simd.load(tile.sums, v * _LANES))
    return simd.multiply(lifted, simd.load(tile.ratios[c], v * _LANES))


@cpu_helper
def _weighted(weights: tuple, values: np.ndarray, less: float) -> float:
    total, point = simd.zeros(values), simd.splat(less)
    for v in range(4):
        gaps = simd.subtract(simd.load(values, v * _LANES), point)
        total = simd.multiply_add(weights[v], gaps, total)
    return simd.total(total)


@cpu_step
def _add(count: int, centres: np.ndarray, m: _Fuzziness, tile: _Tile, totals: np.ndarray) -> None:
    (k, width), lifts = centres.shape, tile.sums
    for i in range(len(lifts)):
        mean = lifts[i] / k
        lift = min(1 / (mean * mean if m is None else power(mean, m)), MOST_LIFT)
        lifts[i] = lift if i < count else 0.0
    for left in range(0, width, _DEPTH):
        for c in range(k):
            a, b = _weights(tile, c, 0), _weights(tile, c, 1)
            d, e = _weights(tile, c, 2), _weights(tile, c, 3)
            for j in range(left, min(left + _DEPTH, width)):
                totals[c, j] += _weighted((a, b, d, e), tile.columns[j], centres[c, j])
            if not left:
                totals[c, width] += _weighted((a, b, d, e), tile.squares[c], 0.0)
                totals[c, width + 1] += simd.total(simd.add(simd.add(a, b), simd.add(d, e)))


@cpu_step
def _store(start: int, count: int, tile: _Tile, out: Runs) -> None:
    for c in range(len(tile.terms)):
        column = run(out, c // out.width)[start * out.width + c % out.width :]
        for i in range(count):
            column[np.uint64(i * out.width)] = tile.terms[c, i] / tile.sums[i]


@cpu_kernel
def _sweep(
    runs: Runs,
    n_rows: int,
    centres: np.ndarray,
    m: _Fuzziness,
    tile: _Tile,
    totals: np.ndarray,
    out: Runs,
) -> bool:
    """Add to `totals`, or if they are empty, fill `out`. One kernel compiles sooner than two."""
    failed = False
    for start in range(0, n_rows, _TILE):
        count = min(_TILE, n_rows - start)
        failed |= _compare(runs, start, count, centres, m, tile)
        if len(totals):
            _add(count, centres, m, tile, totals)
        else:
            _store(start, count, tile, out)
    return failed


def _unless_two(m: float) -> _Fuzziness:
    return None if m == 2 else m


def partial(chunk: Matrix, centres: np.ndarray, m: float) -> np.ndarray:
    return fold_pieces(lambda _, piece: _partial(piece, centres, m), operator.add, chunk)


def _partial(chunk: Matrix, centres: np.ndarray, m: float) -> np.ndarray:
    (k, width), runs = centres.shape, runs_of(chunk)
    totals, nowhere = np.zeros((k, width + 2)), runs_of_array(np.empty((0, 1), chunk.dtype), "C")
    failed = _sweep(runs, chunk.n_rows, centres, _unless_two(m), _tile(k, width), totals, nowhere)
    return totals + np.nan if failed else totals


def share(chunk: Matrix, centres: np.ndarray, m: float, out: np.ndarray) -> bool:
    tile, results = (
        _tile(*centres.shape),
        runs_of_array(out, "C" if out.flags.c_contiguous else "F"),
    )
    return _sweep(
        runs_of(chunk), chunk.n_rows, centres, _unless_two(m), tile, np.empty((0, 0)), results
    )
