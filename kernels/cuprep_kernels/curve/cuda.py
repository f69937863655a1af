import numpy as np

from cuprep_kernels.bucketize import halved
from cuprep_kernels.curve import ON_KNOT, SLOPE, START, VALUE, clipped, on_segment
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix


@gpu_helper
def _curve(column: int, cuts: Array, table: Array) -> tuple:
    return cuts[column], table[column]


@gpu_helper
def _on_curve(cell: float, row: int, cuts: Array, table: Array) -> float:
    x, k, n_segments = np.float64(cell), 0, len(table)
    while n_segments > 1:
        k, n_segments = halved(x, cuts, k, n_segments >> 1), n_segments - (n_segments >> 1)
    return on_segment(x, table[k, START], table[k, VALUE], table[k, SLOPE], table[k, ON_KNOT])


@gpu_helper
def _bounds(column: int, bounds: Array) -> tuple:
    return bounds[0, column], bounds[1, column]


@gpu_helper
def _within(x: float, row: int, low: float, high: float) -> float:
    return clipped(x, low, high)


_follow_cells, _clip_cells = cell_mapper(_curve, _on_curve), cell_mapper(_bounds, _within)


@gpu_kernel
def _follow(X: Array, share: Share, out: Array, infinite: Array, cuts: Array, table: Array) -> None:
    _follow_cells(X, share, out, infinite, (cuts, table))


@gpu_kernel
def _clip(X: Array, share: Share, out: Array, infinite: Array, bounds: Array) -> None:
    _clip_cells(X, share, out, infinite, (bounds,))


def follow(chunk: Matrix, cuts: Array, table: Array, out: Array) -> Array:
    return launch_map(_follow, chunk, out, cuts, table)


def clip(chunk: Matrix, bounds: Array, out: Array) -> Array:
    return launch_map(_clip, chunk, out, bounds)
