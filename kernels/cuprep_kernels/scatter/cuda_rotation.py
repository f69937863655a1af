"""Turns float32 rows to other axes in pairs of float32, where float64 products would be slow.

Columns cancel to about 2**-46 of their size. Only then is a cell rounded to float32, which moves
the scatter along an axis by a like share of itself.
"""

import numpy as np
from numba import float32

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.intrinsics import load_four, peek
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pairs import add_pair, gap_from, two_product

cuda = gpu.import_cuda()

AXES = 8  # to a thread


@gpu_kernel
def _rotate(X: Array, line: Array, highs: Array, lows: Array, out: Array) -> None:
    i, group = divmod(cuda.grid(1), highs.shape[1] // AXES)
    if i >= len(X):
        return
    sums, first = cuda.local.array((AXES, 2), float32), group * AXES
    for c in range(AXES):
        sums[c, 0] = sums[c, 1] = 0
    for j in range(X.shape[1]):
        x, own = peek(X, i * X.strides[0] + j * X.strides[1]), load_four(line, 4 * j)
        gap, rest = gap_from(x, own)
        gap, rest, place = gap * own[3], rest * own[3], j * highs.shape[1] + first
        for four in range(0, AXES, 4):
            high, low = load_four(highs, place + four), load_four(lows, place + four)
            for c in range(4):
                product, lost = two_product(gap, high[c])
                lost = cuda.fma(gap, low[c], cuda.fma(rest, high[c], lost))
                pair = sums[four + c, 0], sums[four + c, 1]
                sums[four + c, 0], sums[four + c, 1] = add_pair(pair, product, lost)
    for c in range(AXES):
        if first + c < out.shape[1]:
            out[i, first + c] = sums[c, 0] + sums[c, 1]


def rotated(chunk: Matrix, line: Array, weights: Array) -> Matrix:
    """Return `(chunk - mean) * scale @ weights`, for float64 weights of at most 1.

    `line` has a row for each column: three parts of its mean, and a power of two for its scale.
    """
    xp, (width, n_axes) = chunk.xp, weights.shape
    n_groups, out = ceil_div(n_axes, AXES), xp.empty((chunk.n_rows, n_axes), np.float32)
    highs, lows = xp.zeros((2, width, n_groups * AXES), np.float32)
    highs[:, :n_axes] = weights
    lows[:, :n_axes] = weights - highs[:, :n_axes]
    gpu.launch_each(_rotate, chunk.n_rows * n_groups, chunk.data, line, highs, lows, out)
    return Matrix.of(out)
