import numpy as np

from cuprep_kernels.bucketize import halved
from cuprep_kernels.curve import clipped, on_curve, passed
from cuprep_kernels.curve.plain import score
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

__all__ = ["clip", "follow", "score"]


@gpu_helper
def _curve(column: int, knots: Array, values: Array) -> tuple:
    return knots[column], values[column]


@gpu_helper
def _on_curve(cell: float, row: int, knots: Array, values: Array) -> float:
    x, below, reached, span = np.float64(cell), 0, 0, len(knots) + 1
    while span > 1:
        below, reached = passed(x, knots, below, span >> 1), halved(x, knots, reached, span >> 1)
        span -= span >> 1
    return on_curve(x, below, reached, knots, values)


@gpu_helper
def _bounds(column: int, bounds: Array) -> tuple:
    return bounds[0, column], bounds[1, column]


@gpu_helper
def _within(x: float, row: int, low: float, high: float) -> float:
    return clipped(x, low, high)


_follow_cells, _clip_cells = cell_mapper(_curve, _on_curve), cell_mapper(_bounds, _within)


@gpu_kernel
def _follow(
    X: Array, share: Share, out: Array, infinite: Array, knots: Array, values: Array
) -> None:
    _follow_cells(X, share, out, infinite, (knots, values))


@gpu_kernel
def _clip(X: Array, share: Share, out: Array, infinite: Array, bounds: Array) -> None:
    _clip_cells(X, share, out, infinite, (bounds,))


def follow(chunk: Matrix, knots: Array, values: Array, out: Array) -> Array:
    return launch_map(_follow, chunk, out, knots, values)


def clip(chunk: Matrix, bounds: Array, out: Array) -> Array:
    return launch_map(_clip, chunk, out, bounds)
