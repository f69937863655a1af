"""Rows are scored in float32, under the bound in `filter.py`, and measured only on a near tie.

Many centres are scored by cuBLAS, a tile of rows at a time. A few would not repay the scores' trip
through memory, so one kernel keeps them in registers, and reads the table once.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32

from cuprep_kernels.affine import folded, line_for, tile
from cuprep_kernels.assign import Partial
from cuprep_kernels.assign.filter import Filter, filter_for, squared_distance
from cuprep_kernels.assign.plain import with_weighted_totals
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.by_label import add_by_label, order_by_label
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, load_four, lowest_bit, peek, poke
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import in_product_tiles

cuda = gpu.import_cuda()

GROUP, WIDE_GROUP = 16, 4  # centres whose sums a thread holds in registers
_ROWS, _DEPTH = 128, 32
_PADDED_DEPTH = _DEPTH + 1  # so that a warp reads its rows from different banks
_SUMMED_ROWS = 2048
_PLACES, _SUMMED_PLACES = GROUP + 1, _SUMMED_ROWS + 1
_BATCH = 8
_COPY_CELLS = 2**19  # blocks add into several copies of the totals, to meet less often
_SINGLE = np.dtype(np.float32)
_HUGE = 2.0**930  # a squared distance that the filter's own scores cannot stand for


class _Centres(NamedTuple):
    points: Array
    anchors: Array
    sieve: Filter  # its margins and slack are float32


@gpu_helper
def _place(by_rows: bool, turn: int) -> tuple[int, int]:
    """Return this thread's cell of a tile, in one of `_DEPTH` turns.

    Neighbours get neighbouring cells.
    """
    me = cuda.threadIdx.x
    return (turn * (_ROWS // _DEPTH) + (me >> 5), me & 31) if by_rows else (int(me), int(turn))


@gpu_helper
def _load(X: Array, by_rows: bool, left: int, sieve: Filter, cells: Array) -> None:
    """Load a centred and scaled tile. Past the table's edge, it repeats the last cell."""
    batch, top = cuda.local.array(_BATCH, X.dtype), cuda.blockIdx.x * _ROWS
    cuda.syncthreads()
    for first in range(0, _DEPTH, _BATCH):
        for b in range(_BATCH):
            i, j = _place(by_rows, first + b)
            row, column = min(top + i, X.shape[0] - 1), min(left + j, X.shape[1] - 1)
            value = peek(X, row * X.strides[0] + column * X.strides[1])
            batch[b] = value - peek(sieve.middle, column * X.itemsize)
        for b in range(_BATCH):
            i, j = _place(by_rows, first + b)
            poke(cells, (i * _PADDED_DEPTH + j) * 4, float32(batch[b] * sieve.scale))
    cuda.syncthreads()


@gpu_helper
def _scan(X: Array, by_rows: bool, sieve: Filter, scores: Array | None) -> float:
    """Return the squared length of this thread's row, and add to any scores of a `GROUP`."""
    cells, length = cuda.shared.array((_ROWS, _PADDED_DEPTH), float32), float32(0)
    for left in range(0, X.shape[1], _DEPTH):
        _load(X, by_rows, left, sieve, cells)
        for j in range(min(_DEPTH, X.shape[1] - left)):
            x = peek(cells, (cuda.threadIdx.x * _PADDED_DEPTH + j) * 4)
            length += x * x
            if scores is not None:
                for c in range(0, GROUP, 4):
                    four = load_four(sieve.weights, (left + j) * GROUP + c)
                    for i in range(4):
                        scores[c + i] += x * four[i]
    return length


@gpu_helper
def _ranked(found: tuple, c: int, score: float) -> tuple:
    """Return the best scorer and the two least scores, with one more centre."""
    label, best, second = found
    return int32(c) if score < best else label, min(best, score), min(second, max(best, score))


@gpu_helper
def _limit(sieve: Filter, found: tuple, length: float) -> float:
    """Return `score_limit` in float32. The slack that is to spare covers this sum's rounding."""
    return found[1] + (sieve.margins[found[0]] + sieve.slack * length)


@gpu_helper
def _survives(score: float, limit: float) -> bool:
    return not score > limit or not math.isfinite(limit)


@gpu_helper
def _nearer(row: Array, points: Array, first: int, survivors: int, nearest: tuple) -> tuple:
    """Measure the centres, from `first` on, that have a bit set. Returns the nearest so far."""
    label, least = nearest
    while survivors:
        c = first + lowest_bit(survivors)
        survivors &= survivors - 1
        squares = squared_distance(row, points[c])
        if squares < least:
            label, least = int32(c), squares
    return label, least


@gpu_helper
def _settled(nearest: tuple, huge: Array) -> int:
    if nearest[1] > _HUGE:  # it is still infinite if a cell was NaN
        cuda.atomic.add(huge, 0, nearest[1])
    return nearest[0]


@gpu_helper
def _add_rows(X: Array, labels: Array, scratch: tuple, anchors: Array, copies: Array) -> None:
    totals = copies[cuda.blockIdx.x % len(copies)]
    order_by_label(labels, *scratch)
    add_by_label(X, labels, scratch[1], anchors, totals, totals[:, -1])


@gpu_kernel
def _assign_to_few(
    X: Array, by_rows: bool, centres: _Centres, labels: Array, huge: Array, copies: Array
) -> None:
    scratch = cuda.shared.array(_PLACES, int32), cuda.shared.array(_ROWS, int32)
    scores, sieve, i = cuda.local.array(GROUP, float32), centres.sieve, cuda.grid(1)
    for c in range(GROUP):
        scores[c] = peek(sieve.biases, c * 4)
    length = _scan(X, by_rows, sieve, scores)
    found = int32(0), float32(math.inf), float32(math.inf)
    for c in range(GROUP):
        found = _ranked(found, c, scores[c])
    label, limit = found[0], _limit(sieve, found, length)
    if i < len(X):
        if _survives(found[2], limit):
            bits = 0
            for c in range(GROUP):
                bits |= (_survives(scores[c], limit) & (c < len(centres.points))) << c
            label = _settled(_nearer(X[i], centres.points, 0, bits, (label, math.inf)), huge)
        labels[i] = label
    if len(copies):
        top = cuda.blockIdx.x * _ROWS
        _add_rows(X[top:], labels[top : top + _ROWS], scratch, centres.anchors, copies)


@gpu_kernel
def _label_by_products(
    X: Array, by_rows: bool, centres: _Centres, products: Array, labels: Array, huge: Array
) -> None:
    sieve, i, k = centres.sieve, cuda.grid(1), len(centres.points)
    length = _scan(X, by_rows, sieve, None)
    if i >= len(X):
        return
    own, found = products[:, i], (int32(0), float32(math.inf), float32(math.inf))
    for c in range(k):
        found = _ranked(found, c, peek(own, c * own.strides[0]) + peek(sieve.biases, c * 4))
    label, limit = found[0], _limit(sieve, found, length)
    if _survives(found[2], limit):
        nearest = label, math.inf
        for first in range(0, k, 32):
            bits = 0
            for c in range(first, min(first + 32, k)):
                bits |= _survives(own[c] + sieve.biases[c], limit) << c - first
            nearest = _nearer(X[i], centres.points, first, bits, nearest)
        label = _settled(nearest, huge)
    labels[i] = label


@gpu_kernel
def _sum_by_label(X: Array, labels: Array, anchors: Array, copies: Array) -> None:
    scratch = cuda.shared.array(_SUMMED_PLACES, int32), cuda.shared.array(_SUMMED_ROWS, int32)
    top = cuda.blockIdx.x * _SUMMED_ROWS
    _add_rows(X[top:], labels[top : top + _SUMMED_ROWS], scratch, anchors, copies)


def _can_stay(sieve: Filter, centres: np.ndarray) -> bool:
    """Return whether float32 rows are so near zero that cuBLAS may read them where they lie."""
    if sieve.middle.dtype != np.float32 or not 2.0**-20 < sieve.scale < 2.0**20:
        return False
    typical = np.median(np.square(centres - sieve.middle).sum(axis=1))
    return bool(np.square(sieve.middle, dtype=np.float64).sum() <= 16 * typical)


def prepare(X: Matrix, centres: np.ndarray, anchors: np.ndarray) -> tuple[_Centres, Array | None]:
    """Return the centres on the GPU, and the line that gives cuBLAS its rows, if it needs one."""
    xp, sieve, line = X.xp, filter_for(centres, X.dtype, GROUP), None
    if len(centres) > GROUP and _can_stay(sieve, centres):
        sieve = filter_for(centres, X.dtype, GROUP, is_centred=False)
        sieve = sieve._replace(weights=sieve.weights * sieve.scale)
    elif len(centres) > GROUP:
        line = line_for(*folded(X, sieve.middle, sieve.scale), _SINGLE)
    parts = *sieve[:-2], sieve.margins.astype(np.float32), np.float32(sieve.slack)
    on_gpu = Filter._make(xp.asarray(part) if np.ndim(part) else part for part in parts)
    return _Centres(xp.asarray(centres), xp.asarray(anchors), on_gpu), line


def _label_many(
    chunk: Matrix, centres: _Centres, line: Array | None, labels: Array, huge: Array
) -> None:
    k, by_rows = len(centres.points), chunk.order == "C"
    for rows in in_product_tiles(chunk.n_rows, k + chunk.n_columns):
        some = chunk.rows(rows)
        cells: Array = some.data if line is None else tile(some, line, _SINGLE)
        products = chunk.xp.matmul(centres.sieve.weights[:, :k].T, cells.T)
        arguments = some.data, by_rows, centres, products, labels[rows], huge
        gpu.launch_each(_label_by_products, some.n_rows, *arguments, block=_ROWS)
        del cells, products, arguments  # before the next tile's are made


def partial(
    chunk: Matrix, centres: _Centres, line: Array | None, is_summed: bool = True
) -> Partial:
    xp, (k, width), n_rows = chunk.xp, centres.points.shape, chunk.n_rows
    n_blocks = ceil_div(n_rows, _SUMMED_ROWS)
    n_copies = max(1, min(n_blocks, 256, _COPY_CELLS // (k * (width + 1)))) if is_summed else 0
    labels, huge = xp.empty(n_rows, xp.int32), xp.zeros(1)
    copies = xp.zeros((n_copies, k, width + 1))
    if k <= GROUP:
        arguments = chunk.data, chunk.order == "C", centres, labels, huge, copies
        gpu.launch_each(_assign_to_few, n_rows, *arguments, block=_ROWS)
    else:
        _label_many(chunk, centres, line, labels, huge)
        if is_summed:
            gpu.launch(_sum_by_label, n_blocks, 256, chunk.data, labels, centres.anchors, copies)
    return Partial([labels], [], copies.sum(axis=0) if is_summed else 0, huge[0])


def weighted(chunk: Matrix, weights: Array, centres: _Centres, line: Array | None) -> Partial:
    return with_weighted_totals(labelled(chunk, centres, line), chunk, weights, centres.anchors)


def labelled(chunk: Matrix, centres: _Centres, line: Array | None) -> Partial:
    return partial(chunk, centres, line, is_summed=False)


@gpu_kernel
def _own_squares(X: Array, points: Array, labels: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(X):
        out[i] = squared_distance(X[i], points[labels[i]])


def own_squares(chunk: Matrix, points: Array, labels: Array) -> Array:
    out = chunk.xp.empty(chunk.n_rows)
    gpu.launch_each(_own_squares, chunk.n_rows, chunk.data, points, labels, out)
    return out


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
