import numpy as np

from cuprep_kernels.curve import FARTHEST_SCORE, special_functions
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store, unflushed


def follow(chunk: Matrix, knots: Array, values: Array, out: Array) -> Flag:
    xp, x = chunk.xp, chunk.xp.ascontiguousarray(chunk.cells.T, np.float64)
    n_below, n_reached = (
        xp.stack([xp.searchsorted(knots[j], cells, side) for j, cells in enumerate(x)])
        for side in ("left", "right")
    )
    last, starts = knots.shape[1] - 1, xp.arange(0, knots.size, knots.shape[1])[:, None]
    left = (n_reached - 1) * (n_below > 0) + starts
    right = xp.where(n_reached > last, last, n_below) * (n_below > 0) + starts
    start, level = knots.take(left), values.take(left)
    gap = knots.take(right) - start
    weight = xp.where(gap != 0, (x - start) / gap, 0.5 + 0 * x)  # which keeps NaN
    store((level + weight * (values.take(right) - level)).T, out)
    return xp.isinf(x).any() | xp.isinf(out).any()


def score(shares: Array) -> None:
    """Replace each share by its normal score."""
    xp = namespace(shares)
    shares[...] = xp.clip(special_functions(xp).ndtri(shares), -FARTHEST_SCORE, FARTHEST_SCORE)


def clip(chunk: Matrix, bounds: Array, out: Array) -> Flag:
    xp, cells, (low, high) = chunk.xp, chunk.cells, unflushed(bounds)
    store(xp.minimum(xp.maximum(cells, low), high), out)
    return xp.isinf(cells).any() | xp.isinf(out).any()
