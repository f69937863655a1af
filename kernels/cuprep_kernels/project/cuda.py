import math

from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.gpu import import_cuda, launch
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()

MAX_FUSED_OUTPUTS = 24
_ROWS, _DEPTH, _OUTPUTS = 128, 32, 8
_PADDED_DEPTH = _DEPTH + 1  # so that a warp reads its rows from different banks


@gpu_kernel
def _project(X: Array, by_rows: bool, line: Array, weights: Array, out: Array, bad: Array) -> None:
    """A block centres a tile into shared memory. Each thread then multiplies one row of it."""
    tile = cuda.shared.array((_ROWS, _PADDED_DEPTH), X.dtype)
    factors = cuda.shared.array((_DEPTH, _OUTPUTS), X.dtype, alignment=16)
    sums, raw = cuda.local.array(_OUTPUTS, X.dtype), cuda.local.array(_DEPTH, X.dtype)
    me, zero = cuda.threadIdx.x, X.dtype.type(0)
    top, first_output = cuda.blockIdx.x * _ROWS, cuda.blockIdx.y * _OUTPUTS
    n_rows, width = X.shape
    for k in range(_OUTPUTS):
        sums[k] = zero
    # Neighbouring threads load neighbouring cells: along a row, or down a column.
    i0, j0, down, along = (me // 32 * 32, me % 32, 1, 0) if by_rows else (me, 0, 0, 1)
    for left in range(0, width, _DEPTH):
        for s in range(_DEPTH):
            row, column = top + i0 + s * down, left + j0 + s * along
            raw[s] = X[row, column] if row < n_rows and column < width else zero
        for s in range(_DEPTH):
            centre = line[0, min(left + j0 + s * along, width - 1)]
            tile[i0 + s * down, j0 + s * along] = raw[s] - centre
        for cell in range(me, _DEPTH * _OUTPUTS, _ROWS):
            j, k = divmod(cell, _OUTPUTS)
            inside = left + j < width and first_output + k < out.shape[1]
            factors[j, k] = weights[left + j, first_output + k] if inside else zero
        cuda.syncthreads()
        for j in range(_DEPTH):
            for k in range(_OUTPUTS):
                sums[k] += tile[me, j] * factors[j, k]
        cuda.syncthreads()
    for k in range(_OUTPUTS):
        if top + me < n_rows and first_output + k < out.shape[1]:
            out[top + me, first_output + k] = sums[k]
            if not math.isfinite(sums[k]):
                cuda.atomic.max(bad, 0, 1)


def fused(chunk: Matrix, line: Array, weights: Array, out: Array) -> Array:
    grid = ceil_div(chunk.n_rows, _ROWS), ceil_div(out.shape[1], _OUTPUTS)
    bad = chunk.xp.zeros(1, "i4")
    launch(_project, grid, _ROWS, chunk.data, chunk.order == "C", line, weights, out, bad)
    return bad[0]
