"""A thread weighs a row, and then the block adds its rows to a group of centres at a time."""

import math

from numba import float64

from cuprep_kernels.membership import MOST_LIFT, closeness
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, peek
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = gpu.import_cuda()

_ROWS, _GROUP = 128, 8
_PADDED_ROWS = _ROWS + 1  # so that a warp reads its centres' weights from different banks
_COPY_CELLS = 2**19  # blocks add into several copies of the totals, to meet less often


@gpu_helper
def _power(base: float, exponent: float) -> float:
    return base if exponent == 1 else math.exp(exponent * math.log(base))


@gpu_helper
def _square(X: Array, i: int, centres: Array, c: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        value = float64(peek(X, i * X.strides[0] + j * X.strides[1]))
        gap = value - peek(centres, (c * X.shape[1] + j) * 8)
        total = fused_multiply_add(gap, gap, total)
    return total


@gpu_helper
def _least_and_sum(X: Array, i: int, centres: Array, exponent: float) -> tuple[float, float]:
    """Return a row's least squared distance, and its sum S.

    S is rescaled whenever a nearer centre turns up. It is NaN if a distance is not finite.
    """
    least, total = math.inf, 0.0
    for c in range(len(centres)):
        square = _square(X, i, centres, c)
        term = _power(closeness(min(least, square), max(least, square)), exponent)
        total = total * term + 1 if square < least else total + term
        total = total if square < math.inf else math.nan
        least = min(least, square)
    return least, total


@gpu_helper
def _add(X: Array, top: int, centres: Array, first: int, weighed: Array, totals: Array) -> None:
    """A thread takes one cell of the totals at a time, and goes down the block's rows."""
    width, n_rows = X.shape[1], min(_ROWS, len(X) - top)
    n_cells = min(_GROUP, len(centres) - first) * (width + 2)
    for cell in range(cuda.threadIdx.x, n_cells, _ROWS):
        c, j = divmod(cell, width + 2)
        terms, total = weighed[1 if j == width else 0, c], 0.0
        centre = centres[first + c, min(j, width - 1)]
        for i in range(n_rows):
            gap = 1.0
            if j < width:
                gap = float64(peek(X, (top + i) * X.strides[0] + j * X.strides[1])) - centre
            total = fused_multiply_add(peek(terms, i * 8), gap, total)
        cuda.atomic.add(totals, (first + c, j), total)


@gpu_kernel
def _pull(X: Array, centres: Array, m: float, copies: Array) -> None:
    weighed = cuda.shared.array((2, _GROUP, _PADDED_ROWS), float64)  # 1, and the square
    me, top, k = cuda.threadIdx.x, cuda.blockIdx.x * _ROWS, len(centres)
    i, exponent = min(top + me, len(X) - 1), 1 / (m - 1)
    least, total = _least_and_sum(X, i, centres, exponent)
    lift = _power(k / total, m)
    lift = MOST_LIFT if lift > MOST_LIFT else lift
    for first in range(0, k, _GROUP):
        for c in range(min(_GROUP, k - first)):
            square = _square(X, i, centres, first + c)
            ratio = closeness(least, square)
            weight = _power(ratio, exponent) * lift * ratio
            weighed[0, c, me], weighed[1, c, me] = weight, weight * square
        cuda.syncthreads()
        _add(X, top, centres, first, weighed, copies[cuda.blockIdx.x % len(copies)])
        cuda.syncthreads()


def partial(chunk: Matrix, centres: Array, m: float) -> Array:
    (k, width), n_blocks = centres.shape, ceil_div(chunk.n_rows, _ROWS)
    n_copies = max(1, min(n_blocks, 256, _COPY_CELLS // (k * (width + 2))))
    copies = chunk.xp.zeros((n_copies, k, width + 2))
    gpu.launch(_pull, n_blocks, _ROWS, chunk.data, centres, m, copies)
    return copies.sum(axis=0)


@gpu_kernel
def _share(X: Array, centres: Array, m: float, out: Array, bad: Array) -> None:
    i, exponent = cuda.grid(1), 1 / (m - 1)
    if i >= len(X):
        return
    least, total = _least_and_sum(X, i, centres, exponent)
    if math.isnan(total):
        cuda.atomic.max(bad, 0, 1)
    for c in range(len(centres)):
        out[i, c] = _power(closeness(least, _square(X, i, centres, c)), exponent) / total


def share(chunk: Matrix, centres: Array, m: float, out: Array) -> Array:
    bad = chunk.xp.zeros(1, "i4")
    gpu.launch_each(_share, chunk.n_rows, chunk.data, centres, m, out, bad)
    return bad[0]
