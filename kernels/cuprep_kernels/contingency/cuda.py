import numpy as np
from numba import int32

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = gpu.import_cuda()

_BLOCK = 256
_SHARED_CELLS = 4096
_BATCH = 8
_ROWS_A_BLOCK = 2**17


@gpu_kernel
def _count(codes: Array, pairs: Array, width: int, rows_a_block: int, out: Array) -> None:
    """A block counts some rows of one pair, in shared memory if the table fits there.

    Blocks that run together work on the same rows, so the codes come from the cache.
    """
    near, batch = cuda.shared.array(_SHARED_CELLS, int32), cuda.local.array(_BATCH, np.int64)
    me, p = cuda.threadIdx.x, cuda.blockIdx.x
    rows = slice(cuda.blockIdx.y * rows_a_block, (cuda.blockIdx.y + 1) * rows_a_block)
    a, b, cells = codes[pairs[p, 0]][rows], codes[pairs[p, 1]][rows], out[p]
    if len(cells) > _SHARED_CELLS:
        for i in range(me, len(a), _BLOCK):
            cuda.atomic.add(cells, a[i] * width + b[i], 1)
        return
    for cell in range(me, len(cells), _BLOCK):
        near[cell] = 0
    cuda.syncthreads()
    whole = len(a) // (_BATCH * _BLOCK) * (_BATCH * _BLOCK)
    for first in range(me, whole, _BATCH * _BLOCK):
        left, right = a[first:], b[first:]
        for s in range(_BATCH):
            batch[s] = left[s * _BLOCK] * width + right[s * _BLOCK]
        for s in range(_BATCH):
            cuda.atomic.add(near, np.uint32(batch[s]), 1)
    for i in range(whole + me, len(a), _BLOCK):
        cuda.atomic.add(near, a[i] * width + b[i], 1)
    cuda.syncthreads()
    for cell in range(me, len(cells), _BLOCK):
        if near[cell]:
            cuda.atomic.add(cells, cell, near[cell])


def _counted(codes: Array, pairs: Array, width: int, n_cells: int) -> Array:
    n_rows, out = codes.shape[1], namespace(codes).zeros((len(pairs), n_cells), np.int64)
    rows_a_block = max(min(_ROWS_A_BLOCK, 2**13 * len(pairs)), ceil_div(n_rows, 65_535))
    grid = len(pairs), max(1, ceil_div(n_rows, rows_a_block))
    gpu.launch(_count, grid, _BLOCK, codes, pairs, width, rows_a_block, out)
    return out


def count(codes: Array, pairs: Array, shape: tuple[int, int, int]) -> Array:
    return _counted(codes, pairs, shape[2], shape[1] * shape[2]).reshape(shape)


def count_each(codes: Array, columns: list[int], size: int) -> Array:
    """Each column is paired with itself, in a table whose rows all lie on the first."""
    return _counted(codes, namespace(codes).asarray(np.c_[columns, columns]), 0, size)
