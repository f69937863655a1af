"""Functions of each cell that are straight between knots. NaN passes through."""

import importlib
import sys
from types import ModuleType

import numpy as np
from scipy import special

from cuprep_kernels.bucketize import rounded_up
from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.chunks import map_cells, map_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store

START, VALUE, SLOPE, ON_KNOT = range(4)  # a segment's fields

LEAST_SHARE = 1e-7 - sys.float_info.epsilon  # of either tail, which keeps normal scores finite
FARTHEST_SCORE = -float(special.ndtri(LEAST_SHARE))


def segments_of(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each column's segments. Number `k` is for the cells that reach `k` of its knots.

    Both arguments have a row for each column, or broadcast to that. Knots ascend, or are all NaN.
    The curve is level beyond its ends. On equal knots it is midway between their first and last
    values, except at an end, where it has the end's value.
    """
    knots, values = np.broadcast_arrays(knots, values)
    n_columns, n_knots = knots.shape
    table, gaps = np.zeros((n_columns, n_knots + 1, 4)), knots[:, 1:] - knots[:, :-1]
    with np.errstate(all="ignore"):  # no cell lies between equal knots
        table[:, 1:-1, SLOPE] = np.fmin((values[:, 1:] - values[:, :-1]) / gaps, sys.float_info.max)
    firsts = np.zeros(knots.shape, np.intp)
    np.maximum.accumulate((gaps > 0) * np.arange(1, n_knots), axis=1, out=firsts[:, 1:])
    on_knot = np.take_along_axis(values, firsts, axis=1) / 2 + values / 2
    on_knot[:, -1] = values[:, -1]
    table[:, 1:, START], table[:, 1:, VALUE] = knots, values
    table[:, 1:, ON_KNOT] = np.where(firsts, on_knot, values[:, :1])
    table[:, 0, START], table[:, 0, VALUE] = knots[:, 0], values[:, 0]
    return table


@shared
def on_segment(x: float, start: float, value: float, slope: float, on_knot: float) -> float:
    result = on_knot if x == start else value + (x - start) * slope
    return result if abs(x) < np.inf else x


@shared
def clipped(x: float, low: float, high: float) -> float:
    result = low if x < low else x
    result = high if result > high else result
    return result if abs(x) < np.inf else x


def _laid_out(X: Matrix, knots: np.ndarray, values: np.ndarray) -> tuple[Array, Array]:
    table = X.xp.asarray(segments_of(knots, values))
    return X.xp.ascontiguousarray(table[:, 1:, START]), table


def _special(X: Matrix) -> ModuleType:
    """Return `scipy.special`, or CuPy's form of it."""
    return special if X.xp is np else importlib.import_module(f"{X.xp.__name__}x.scipy.special")


@op
def curve(kernels: ModuleType, X: Matrix, knots: np.ndarray, values: np.ndarray) -> Array:
    """Map each cell by its column's `segments_of`, whose knots are relative to X's origin.

    Like the others here, it raises `NotFiniteError` if any cell or result is infinite.
    """
    cuts, table = _laid_out(X, knots, values)
    return map_cells(lambda chunk, own, out: kernels.follow(chunk, cuts[own], table[own], out), X)


@op
def to_normal(kernels: ModuleType, X: Matrix, knots: np.ndarray, shares: np.ndarray) -> Array:
    """Return the normal score of each share that `curve` gives, before that is rounded."""
    cuts, table = _laid_out(X, knots, shares)

    def fill(chunk: Matrix, out: Array) -> Flag:
        found = X.xp.empty(chunk.shape, np.float64, chunk.order)
        infinite = kernels.follow(chunk, cuts, table, found)
        scores = _special(X).ndtri(found, out=found)
        X.xp.clip(scores, -FARTHEST_SCORE, FARTHEST_SCORE, out=scores)
        out[...] = scores
        return infinite

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@op
def from_normal(kernels: ModuleType, X: Matrix, shares: np.ndarray, values: np.ndarray) -> Array:
    """Undo `to_normal`. The farthest scores, even as float32 has them, give the curve's ends."""
    cuts, table = _laid_out(X, shares, values)
    xp, farthest = X.xp, FARTHEST_SCORE * (1 - 1e-7)

    def fill(chunk: Matrix, out: Array) -> Flag:
        scores = chunk.cells.astype(np.float64)
        found, results = (xp.empty(chunk.shape, np.float64, chunk.order) for _ in range(2))
        found[...] = xp.where(xp.abs(scores) < farthest, _special(X).ndtr(scores), scores)
        kernels.follow(Matrix(found, found.dtype, X.origin, X.backend), cuts, table, results)
        with np.errstate(over="ignore"):
            store(results, out)
        return xp.isinf(out).any()

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@op
def clip(kernels: ModuleType, X: Matrix, low: np.ndarray, high: np.ndarray) -> Array:
    """Move each cell within its column's bounds, which are rounded inwards to X's type."""
    bounds = X.xp.asarray(np.array([rounded_up(low, X.dtype), -rounded_up(-high, X.dtype)]))
    return map_cells(lambda chunk, own, out: kernels.clip(chunk, bounds[:, own], out), X)
