"""A block takes a tile of rows at a time: a thread to label each row, then to add each cell."""

import math

import numpy as np
from numba import float32, float64, int32

from cuprep_kernels.assign import Partial
from cuprep_kernels.assign.filter import Filter, filter_for, score_limit, squared_distance
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, load_four, peek, poke
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = gpu.import_cuda()

GROUP, WIDE_GROUP = 16, 4  # centres whose sums a thread holds in registers
_ROWS, _DEPTH = 128, 32
_PADDED_DEPTH = _DEPTH + 1  # so that a warp reads its rows from different banks
_BATCH = 8
_COPY_CELLS = 2**19  # blocks add into several copies of the totals, to meet less often


@gpu_helper
def _place(by_rows: bool, turn: int) -> tuple[int, int]:
    """Return this thread's cell of a tile, in one of `_DEPTH` turns.

    Neighbours get neighbouring cells.
    """
    me = cuda.threadIdx.x
    return (turn * (_ROWS // _DEPTH) + (me >> 5), me & 31) if by_rows else (int(me), int(turn))


@gpu_helper
def _load(X: Array, by_rows: bool, top: int, left: int, sieve: Filter, tile: Array) -> None:
    """Load a centred and scaled tile. Past the table's edge, it repeats the last cell."""
    batch = cuda.local.array(_BATCH, X.dtype)
    for first in range(0, _DEPTH, _BATCH):
        for b in range(_BATCH):
            i, j = _place(by_rows, first + b)
            row, column = min(top + i, X.shape[0] - 1), min(left + j, X.shape[1] - 1)
            value = peek(X, row * X.strides[0] + column * X.strides[1])
            batch[b] = value - peek(sieve.middle, column * X.itemsize)
        for b in range(_BATCH):
            i, j = _place(by_rows, first + b)
            poke(tile, (i * _PADDED_DEPTH + j) * 4, float32(batch[b] * sieve.scale))


@gpu_helper
def _multiply(row: Array, depth: int, weights: Array, first: int, scores: Array) -> float:
    """Add to the scores. Returns the squared length of this part of the row."""
    length = float32(0)
    for j in range(depth):
        x = peek(row, j * 4)
        length += x * x
        for c in range(0, GROUP, 4):
            four = load_four(weights, first + j * weights.shape[1] + c)
            for i in range(4):
                scores[c + i] += x * four[i]
    return length


@gpu_helper
def _two_best(X: Array, by_rows: bool, top: int, sieve: Filter, tile: Array) -> tuple:
    """Return the best scorer, the two least scores and the squared length of this thread's row."""
    scores, (width, step) = cuda.local.array(GROUP, float32), sieve.weights.shape
    label, best, second = int32(0), float32(math.inf), float32(math.inf)
    length = float32(0)
    for first in range(0, step, GROUP):
        length = float32(0)
        for c in range(GROUP):
            scores[c] = peek(sieve.biases, (first + c) * 4)
        for left in range(0, width, _DEPTH):
            if first == 0 or width > _DEPTH:
                cuda.syncthreads()
                _load(X, by_rows, top, left, sieve, tile)
                cuda.syncthreads()
            row, depth = tile[cuda.threadIdx.x], min(_DEPTH, width - left)
            length += _multiply(row, depth, sieve.weights, left * step + first, scores)
        for c in range(GROUP):
            second = min(second, max(best, scores[c]))
            label = int32(first + c) if scores[c] < best else label
            best = min(best, scores[c])
    return label, best, second, length


@gpu_helper
def _nearest(row: Array, centres: Array, sieve: Filter, found: tuple) -> tuple:
    label, best, second, length = found
    least = squared_distance(row, centres[label])
    if not second > score_limit(sieve, label, best, length):
        label, least = int32(0), math.inf
        for c in range(len(centres)):
            squares = squared_distance(row, centres[c])
            if squares < least:
                label, least = int32(c), squares
    return label, least


@gpu_kernel
def _assign(X: Array, by_rows: bool, sieve: Filter, points: Array, out: tuple) -> None:
    tile = cuda.shared.array((_ROWS, _PADDED_DEPTH), float32)
    owners = cuda.shared.array(_ROWS, int32)
    labels, squares, copies = out
    totals, anchors = copies[cuda.blockIdx.x % len(copies)], points[1]
    me, top, (n_rows, width) = cuda.threadIdx.x, cuda.blockIdx.x * _ROWS, X.shape
    found = _two_best(X, by_rows, top, sieve, tile)
    if top + me < n_rows:
        label, squares[top + me] = _nearest(X[top + me], points[0], sieve, found)
        labels[top + me] = owners[me] = label
        cuda.atomic.add(totals, (label, width), 1.0)
    cuda.syncthreads()
    for i in range(me >> 5, min(_ROWS, n_rows - top), _ROWS // 32):  # a warp to a row
        for j in range(me & 31, width, 32):
            gap = float64(X[top + i, j]) - anchors[owners[i], j]
            cuda.atomic.add(totals, (owners[i], j), gap)


def prepare(X: Matrix, centres: np.ndarray, anchors: np.ndarray) -> tuple:
    xp, sieve = X.xp, filter_for(centres, X.dtype, GROUP)
    on_gpu = Filter._make(xp.asarray(part) if getattr(part, "ndim", 0) else part for part in sieve)
    return on_gpu, xp.stack([xp.asarray(centres), xp.asarray(anchors)])


def partial(chunk: Matrix, sieve: Filter, points: Array) -> Partial:
    xp, (k, width), n_blocks = chunk.xp, points.shape[1:], ceil_div(chunk.n_rows, _ROWS)
    n_copies = max(1, min(n_blocks, 256, _COPY_CELLS // (k * (width + 1))))
    labels, squares = xp.empty(chunk.n_rows, xp.int32), xp.empty(chunk.n_rows)
    out = labels, squares, xp.zeros((n_copies, k, width + 1))
    gpu.launch(_assign, n_blocks, _ROWS, chunk.data, chunk.order == "C", sieve, points, out)
    return Partial([labels], [squares], out[2].sum(axis=0), squares.sum())


labelled = partial


@gpu_kernel
def _measure(X: Array, columns: Array, rooted: bool, out: Array, bad: Array) -> None:
    i, group = divmod(cuda.grid(1), columns.shape[1] // WIDE_GROUP)
    if i >= len(X):
        return
    sums, first = cuda.local.array(WIDE_GROUP, float64), group * WIDE_GROUP
    for c in range(WIDE_GROUP):
        sums[c] = 0.0
    for j in range(X.shape[1]):
        x = float64(peek(X, i * X.strides[0] + j * X.strides[1]))
        centres = load_four(columns, j * columns.shape[1] + first)
        for c in range(WIDE_GROUP):
            sums[c] = fused_multiply_add(x - centres[c], x - centres[c], sums[c])
    for c in range(WIDE_GROUP):
        if first + c < out.shape[1]:
            out[i, first + c] = distance = out.dtype.type(math.sqrt(sums[c]) if rooted else sums[c])
            if not math.isfinite(distance):
                cuda.atomic.max(bad, 0, 1)


def measure(chunk: Matrix, columns: Array, rooted: bool, out: Array) -> Array:
    bad, n_groups = chunk.xp.zeros(1, "i4"), columns.shape[1] // WIDE_GROUP
    gpu.launch_each(_measure, chunk.n_rows * n_groups, chunk.data, columns, rooted, out, bad)
    return bad[0]
