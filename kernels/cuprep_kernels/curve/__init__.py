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

LEAST_SHARE = 1e-7 - sys.float_info.epsilon  # of either tail, which keeps normal scores finite
FARTHEST_SCORE = -float(special.ndtri(LEAST_SHARE))


@shared
def passed(x: float, knots: Array, place: int, half: int) -> int:
    """Work as `bucketize.halved` does, but stop short of the knots that equal x."""
    return place + half * (knots[np.uint64(place + half - 1)] < x)


@shared
def on_curve(x: float, n_below: int, n_reached: int, knots: Array, values: Array) -> float:
    """Return a cell's result, given how many knots lie below it, and how many at or below it."""
    last = len(knots) - 1
    left = np.uint64(n_reached - 1 if n_below else 0)
    right = np.uint64(last if (n_reached > last) & (n_below > 0) else n_below)
    gap = knots[right] - knots[left]
    weight = (x - knots[left]) / gap if gap != 0 else 0.5
    return values[left] + weight * (values[right] - values[left]) if abs(x) < np.inf else x


@shared
def clipped(x: float, low: float, high: float) -> float:
    result = low if x < low else x
    result = high if result > high else result
    return result if abs(x) < np.inf else x


def _laid_out(X: Matrix, knots: np.ndarray, values: np.ndarray) -> Array:
    both = np.empty((2, X.n_columns, knots.shape[-1]))
    both[0], both[1] = knots, values
    return X.xp.asarray(both)


def special_functions(xp: ModuleType) -> ModuleType:
    """Return `scipy.special`, or CuPy's form of it."""
    return special if xp is np else importlib.import_module(f"{xp.__name__}x.scipy.special")


@op
def curve(kernels: ModuleType, X: Matrix, knots: np.ndarray, values: np.ndarray) -> Array:
    """Map each cell by the straight lines that join its column's values at its knots.

    Both have a row for each column, or one for all. Knots are relative to X's origin, and ascend
    or are all NaN. The curve is level beyond its ends. On equal knots it is midway between their
    first and last values, except at an end, where it has the end's value.

    Like the others here, it raises `NotFiniteError` if any cell or result is infinite.
    """
    xs, ys = _laid_out(X, knots, values)
    return map_cells(lambda chunk, own, out: kernels.follow(chunk, xs[own], ys[own], out), X)


@op
def to_normal(kernels: ModuleType, X: Matrix, knots: np.ndarray, shares: np.ndarray) -> Array:
    """Return the normal score of each share that `curve` gives, before that is rounded."""
    xs, ys = _laid_out(X, knots, shares)

    def fill(chunk: Matrix, out: Array) -> Flag:
        found = X.xp.empty(chunk.shape, np.float64, chunk.order)
        infinite = kernels.follow(chunk, xs, ys, found)
        kernels.score(found)
        out[...] = found
        return infinite

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@op
def from_normal(kernels: ModuleType, X: Matrix, shares: np.ndarray, values: np.ndarray) -> Array:
    """Undo `to_normal`. The farthest scores, even as float32 has them, give the curve's ends."""
    xs, ys = _laid_out(X, shares, values)
    xp, ndtr, farthest = X.xp, special_functions(X.xp).ndtr, FARTHEST_SCORE * (1 - 1e-7)

    def fill(chunk: Matrix, out: Array) -> Flag:
        scores = chunk.cells.astype(np.float64)
        found, results = (xp.empty(chunk.shape, np.float64, chunk.order) for _ in range(2))
        found[...] = xp.where(xp.abs(scores) < farthest, ndtr(scores), scores)
        infinite = kernels.follow(Matrix(found, found.dtype, X.origin, X.backend), xs, ys, results)
        with np.errstate(over="ignore"):
            store(results, out)
        return infinite | xp.isinf(out).any()

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@op
def clip(kernels: ModuleType, X: Matrix, low: np.ndarray, high: np.ndarray) -> Array:
    """Move each cell within its column's bounds, which are rounded inwards to X's type."""
    bounds = X.xp.asarray(np.array([rounded_up(low, X.dtype), -rounded_up(-high, X.dtype)]))
    return map_cells(lambda chunk, own, out: kernels.clip(chunk, bounds[:, own], out), X)
