import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import ndtri

from cuprep_kernels.affine.cpu import repeated
from cuprep_kernels.bucketize import halved
from cuprep_kernels.curve import FARTHEST_SCORE, LEAST_SHARE, clipped, on_curve, passed
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.column_tiles import read_tile, row_count, write_tile
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.elementary import log, polynomial
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array

_TILE = 64
_STRETCH = 16 * _TILE  # cells of a column, which repay bringing its knots into the cache


@cpu_helper
def _count_knots(tile: Array, knots: Array, counts: Array, counts_equals: bool) -> None:
    """Search for all cells in step, so that none waits for its loads."""
    for i in range(len(tile)):
        counts[i] = 0
    span = len(knots) + 1
    while span > 1:
        for i in range(len(tile)):
            if counts_equals:
                counts[i] = halved(tile[i], knots, counts[i], span >> 1)
            else:
                counts[i] = passed(tile[i], knots, counts[i], span >> 1)
        span -= span >> 1


@cpu_helper
def _follow_tile(tile: Array, knots: Array, values: Array, below: Array, reached: Array) -> None:
    """Only a tile with a cell on a knot needs the second search."""
    _count_knots(tile, knots, reached, True)
    is_on_knot = False
    for i in range(len(tile)):
        below[i] = reached[i]
        is_on_knot |= knots[np.uint64(max(reached[i] - 1, 0))] == tile[i]
    if is_on_knot:
        _count_knots(tile, knots, below, False)
    for i in range(len(tile)):
        tile[i] = on_curve(tile[i], below[i], reached[i], knots, values)


@cpu_kernel
def _follow(
    runs: Runs, knots: Array, values: Array, scratch: Array, counts: Array, out: Runs
) -> bool:
    infinite, n_rows = False, row_count(runs)
    for top in range(0, n_rows, _STRETCH):
        for j in range(len(knots)):
            for row in range(top, min(top + _STRETCH, n_rows), _TILE):
                tile = scratch[: n_rows - row]
                read_tile(runs, row, j, tile)
                _follow_tile(tile, knots[j], values[j], counts[0], counts[1])
                infinite |= write_tile(tile, out, row, j)
    return infinite


def follow(chunk: Matrix, knots: Array, values: Array, out: Array) -> bool:
    scratch = np.empty(_TILE), np.empty((2, _TILE), np.int64)
    return _follow(runs_of(chunk), knots, values, *scratch, runs_of_array(out, chunk.order))


def _score_over_lead(depth: np.ndarray) -> np.ndarray:
    """Return a share's normal score over `2 * share - 1`, which is smooth in its `depth`."""
    product = np.exp(4 - depth * depth)
    lead = np.sqrt(1 - product)
    return -ndtri(product / (2 + 2 * lead)) / lead


_SERIES = Chebyshev.interpolate(_score_over_lead, 28, [2, 4.36])  # within 1e-13 of any score
_TERMS = tuple(_SERIES.convert(_SERIES.domain, Polynomial).coef[::-1])
_SHIFT, _STEEPNESS = _SERIES.mapparms()


@cpu_kernel
def _score(shares: Array) -> None:
    for i in range(len(shares)):
        share, lead = shares[i], 2 * shares[i] - 1
        product = max(4 * share * (1 - share), 3.9 * LEAST_SHARE)
        depth = math.sqrt(4 - log(product, product - 1))
        found = lead * polynomial(_TERMS, _SHIFT + _STEEPNESS * depth)
        shares[i] = clipped(found, -FARTHEST_SCORE, FARTHEST_SCORE)


def score(shares: Array) -> None:
    _score(shares.ravel("K"))


@cpu_kernel
def _clip(runs: Runs, bounds: Array, out: Runs) -> bool:
    infinite, lows, highs = False, bounds[0], bounds[1]
    for r in range(len(runs.offsets)):
        cells, results = run(runs, r), run(out, r)
        if runs.width == 1:
            low, high = lows[r], highs[r]
            for i in range(len(cells)):
                results[i] = clipped(cells[i], low, high)
                infinite |= abs(results[i]) == np.inf
            continue
        for start in range(0, len(cells), len(lows)):
            part, target = cells[start : start + len(lows)], results[start:]
            for i in range(len(part)):
                target[i] = clipped(part[i], lows[i], highs[i])
                infinite |= abs(target[i]) == np.inf
    return infinite


def clip(chunk: Matrix, bounds: Array, out: Array) -> bool:
    runs = runs_of(chunk)
    return _clip(runs, repeated(bounds, runs), runs_of_array(out, chunk.order))
