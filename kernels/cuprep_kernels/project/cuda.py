import math

from numba import int32, uint32

from cuprep_kernels.project.plain import first_largest as first_largest
from cuprep_kernels.project.plain import multiply as multiply
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.cells import has_short_strides
from cuprep_kernels.runtime.gpu import import_cuda, launch
from cuprep_kernels.runtime.intrinsics import load_four, peek, poke
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()

_MAX_FUSED_OUTPUTS = 24
_ROWS, _DEPTH, _OUTPUTS = 128, 32, 8
_PADDED_DEPTH = _DEPTH + 1  # so that a warp reads its rows from different banks


@gpu_helper
def _load(values: Array, centres: Array, step: int, out: Array) -> None:
    """Centre one thread's share of a tile. Past the table's edge it repeats the last cell."""
    batch = cuda.local.array(_DEPTH, values.dtype)
    last = int32(min(len(values), _DEPTH) - 1)
    for s in range(_DEPTH):
        batch[s] = peek(values, uint32(min(int32(s), last)) * uint32(values.strides[0]))
    for s in range(_DEPTH):
        centre = peek(centres, uint32(min(int32(s), last)) * step * centres.itemsize)
        poke(out, s * out.strides[0], batch[s] - centre)


@gpu_helper
def _multiply(row: Array, factors: Array, sums: Array) -> None:
    for j in range(_DEPTH):
        x = peek(row, j * row.itemsize)
        low, high = load_four(factors, j * _OUTPUTS), load_four(factors, j * _OUTPUTS + 4)
        for k in range(4):
            sums[k] += x * low[k]
            sums[k + 4] += x * high[k]


@gpu_kernel
def _project(
    X: Array, by_rows: bool, centre: Array, start: Array, weights: Array, out: Array, bad: Array
) -> None:
    """A block centres a tile into shared memory. Each thread then multiplies one row of it."""
    tile = cuda.shared.array((_ROWS, _PADDED_DEPTH), X.dtype)
    factors = cuda.shared.array((_DEPTH, _OUTPUTS), X.dtype, alignment=16)
    sums, zero = cuda.local.array(_OUTPUTS, X.dtype), X.dtype.type(0)
    me, top, first_output = cuda.threadIdx.x, cuda.blockIdx.x * _ROWS, cuda.blockIdx.y * _OUTPUTS
    n_rows, width = X.shape
    for k in range(_OUTPUTS):
        sums[k] = start[min(first_output + k, len(start) - 1)]
    for left in range(0, width, _DEPTH):
        if by_rows:  # neighbouring threads load neighbouring cells: along a row, or down a column
            i, j = me // _DEPTH * _DEPTH, min(left + me % _DEPTH, width - 1)
            _load(X[min(top + i, n_rows - 1) :, j], centre[j:], 0, tile[i:, me % _DEPTH])
        else:
            _load(X[min(top + me, n_rows - 1), left:], centre[left:], 1, tile[me])
        for j in range(me // _OUTPUTS, _DEPTH, _ROWS // _OUTPUTS):
            k = first_output + me % _OUTPUTS
            inside = left + j < width and k < out.shape[1]
            factors[j, me % _OUTPUTS] = weights[left + j, k] if inside else zero
        cuda.syncthreads()
        _multiply(tile[me], factors, sums)
        cuda.syncthreads()
    for k in range(_OUTPUTS):
        if top + me < n_rows and first_output + k < out.shape[1]:
            out[top + me, first_output + k] = sums[k]
            if not math.isfinite(sums[k]):
                cuda.atomic.max(bad, 0, 1)


def can_fuse(X: Matrix, n_outputs: int) -> bool:
    return n_outputs <= _MAX_FUSED_OUTPUTS and has_short_strides(X) and X.unmapped()[1] is None


def fused(chunk: Matrix, line: Array, weights: Array, out: Array) -> Array:
    grid = ceil_div(chunk.n_rows, _ROWS), ceil_div(out.shape[1], _OUTPUTS)
    centre, start = line[0], (line[2][:, None] * weights).sum(axis=0)
    bad = chunk.xp.zeros(1, "i4")
    launch(_project, grid, _ROWS, chunk.data, chunk.order == "C", centre, start, weights, out, bad)
    return bad[0]
