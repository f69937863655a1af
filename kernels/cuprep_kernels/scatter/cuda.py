import operator

import numpy as np
from numba import float32, uint32, uint64

from cuprep_kernels.affine.split import SCALE, float32_pair, split_line
from cuprep_kernels.grouped import counts_of
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace, spans
from cuprep_kernels.runtime.cells import has_short_strides
from cuprep_kernels.runtime.chunks import fold_rows, reduce_rows
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.tensor import multiply_tf32, split_tf32
from cuprep_kernels.scatter import has_fixed_point
from cuprep_kernels.scatter.cuda_fixed import Anchors, fixed_products
from cuprep_kernels.scatter.cuda_rotation import rotated
from cuprep_kernels.scatter.pairwise import N_FIELDS, N_SUMS, add_pair
from cuprep_kernels.scatter.plain import gram_times as gram_times
from cuprep_kernels.scatter.plain import padded_zeros as padded_zeros

cuda = gpu.import_cuda()

# A warp owns a tile of the result, 4 groups of 8 columns by 8 such groups.
_LEFT, _RIGHT = 4, 8
_GROUPS = _LEFT + _RIGHT
_TALL = _LEFT // 2  # a tensor core takes two groups on the left
_STEP = 8  # rows
_FLUSH_ROWS = 256 * _STEP  # float32 sums have this many terms before they go to float64
_WARPS_A_MULTIPROCESSOR = 48
_PARTIAL_BYTES = 2**28
_BLAS_ROWS = 1024
_BUSY_THREADS = 2**18
_LEAST_ROWS_A_THREAD = 32
_TOTALS_CELLS = 2**19  # copies of the class totals keep atomics apart, within the L2 cache


@gpu_helper
def _column(corner: tuple, group: int) -> int:
    start = corner[0] + 8 * group if group < _LEFT else corner[1] + 8 * (group - _LEFT)
    return start + cuda.laneid // 4


@gpu_helper
def _fetch(X: Array, first: int, columns: Array, raw: Array) -> None:
    """Start the loads for one step."""
    for half in range(2):
        row = X[uint64(min(first + cuda.laneid % 4 + 4 * half, X.shape[0] - 1))]
        for group in range(_GROUPS):
            raw[group, half] = peek(row, columns[group] * uint32(X.strides[1]))


@gpu_helper
def _multiply(cells: Array, on_diagonal: bool, sums: Array) -> None:
    """Add one step's products to the sums.

    Three tf32 products give float32's precision. Each starts from zero, since a tensor core
    truncates its sums and a long one would drift.
    """
    zero = float32(0)
    left = _left_operand(cells, 0), _left_operand(cells, 2)
    for j in range(_RIGHT):
        if j >= _LEFT or not on_diagonal:
            b0, b1 = split_tf32(cells[_LEFT + j, 0]), split_tf32(cells[_LEFT + j, 1])
            for i in range(_TALL):
                high, low = left[i]
                c = multiply_tf32(low, (b0[0], b1[0]), (zero, zero, zero, zero))
                c = multiply_tf32(high, (b0[1], b1[1]), c)
                c = multiply_tf32(high, (b0[0], b1[0]), c)
                for part in range(4):
                    sums[j, i, part] += c[part]


@gpu_helper
def _left_operand(cells: Array, group: int) -> tuple:
    a0, a1 = split_tf32(cells[group, 0]), split_tf32(cells[group + 1, 0])
    a2, a3 = split_tf32(cells[group, 1]), split_tf32(cells[group + 1, 1])
    return (a0[0], a1[0], a2[0], a3[0]), (a0[1], a1[1], a2[1], a3[1])


@gpu_kernel
def _products(X: Array, line: Array, corners: Array, rows_a_warp: int, out: Array) -> None:
    """Add up the products of the columns on the tensor cores.

    Both operands come straight from global memory, already in the tensor core's layout.
    """
    split, tile = divmod(cuda.grid(1) // 32, len(corners))
    if split >= len(out):
        return
    corner = corners[tile, 0], corners[tile, 1]
    on_diagonal = corner[0] > corner[1]  # then the first half of the tile lies below it
    scales, shifts = cuda.local.array(_GROUPS, float32), cuda.local.array(_GROUPS, float32)
    columns = cuda.local.array(_GROUPS, uint32)
    for group in range(_GROUPS):
        # What a thread reads in place of a column past the edge only feeds the padding.
        column = columns[group] = min(_column(corner, group), X.shape[1] - 1)
        scales[group], shifts[group] = line[1, column], -line[0, column] * line[1, column]
    raw, cells = cuda.local.array((_GROUPS, 2), float32), cuda.local.array((_GROUPS, 2), float32)
    sums = cuda.local.array((_RIGHT, _TALL, 4), float32)
    start, stop = split * rows_a_warp, min((split + 1) * rows_a_warp, X.shape[0])
    _fetch(X, start, columns, raw)
    for stretch in range(start, stop, _FLUSH_ROWS):
        for j in range(_RIGHT):
            for i in range(_TALL):
                for part in range(4):
                    sums[j, i, part] = 0
        for first in range(stretch, min(stretch + _FLUSH_ROWS, stop), _STEP):
            for half in range(2):
                inside = first + cuda.laneid % 4 + 4 * half < stop
                for group in range(_GROUPS):
                    cell = cuda.fma(raw[group, half], scales[group], shifts[group])
                    cells[group, half] = cell if inside else float32(0)
            _fetch(X, first + _STEP, columns, raw)
            _multiply(cells, on_diagonal, sums)
        mine = out[split, corner[0] + cuda.laneid // 4 :, corner[1] + cuda.laneid % 4 * 2 :]
        for j in range(_RIGHT):
            for i in range(_TALL):
                for part in range(4):
                    mine[16 * i + part // 2 * 8, 8 * j + part % 2] += sums[j, i, part]


def can_fuse(X: Matrix, dtype: np.dtype) -> bool:
    """Return whether `fused` suits this table.

    On a few columns, most of a tile would be padding.
    """
    suits = dtype == np.float32 and X.n_columns > 8 and has_short_strides(X)
    return suits and gpu.current().has_tensor_cores and X.unmapped()[1] is None


def fused(chunk: Matrix, line: Array) -> Array:
    xp, (n_rows, width) = chunk.xp, chunk.shape
    left, right = np.mgrid[: width : 8 * _LEFT, : width : 8 * _RIGHT]
    corners = np.stack([left, right], axis=-1)[left < right + 8 * _RIGHT]
    padded = ceil_div(width, 8 * _RIGHT) * 8 * _RIGHT
    n_splits = gpu.current().n_multiprocessors * _WARPS_A_MULTIPROCESSOR // len(corners)
    n_splits = max(1, min(n_splits, _PARTIAL_BYTES // (8 * padded**2), n_rows // 256))
    rows_a_warp = ceil_div(n_rows, n_splits * _STEP) * _STEP
    out = xp.zeros((n_splits, padded, padded))
    arguments = chunk.data, line, xp.asarray(corners.astype(np.int32)), rows_a_warp, out
    gpu.launch_each(_products, 32 * n_splits * len(corners), *arguments, block=128)
    upper = out.sum(axis=0)[:width, :width]
    return xp.triu(upper) + xp.triu(upper, 1).T


def fixed_scatter(X: Matrix, line: np.ndarray) -> Array:
    """Return the scatter of X as mapped by `folded` coefficients, which make its means zero."""
    xp, (centre, scale, offset, *fills) = X.xp, line
    point = (centre - offset / scale).astype(np.float32)
    holes = np.array(float32_pair((fills[0] if fills else np.nan) - point.astype(np.float64)))
    anchors = Anchors(xp.asarray(point[None]), xp.empty(0, np.int32), xp.asarray(holes))
    sums = reduce_rows(lambda chunk: fixed_products(chunk, anchors)[1], operator.iadd, X)
    missed = xp.asarray(((centre - point) - offset / scale) * X.n_rows**0.5)
    sums -= missed[:, None] * missed
    if (scale != 1).any():
        sums *= xp.asarray(scale) * xp.asarray(scale)[:, None]
    return sums


def rotated_in_pairs(X: Matrix, summary: Moments, basis: Array) -> Array | None:
    """Return `rotated_scatter` of float32 rows, or None if they are of an extreme size."""
    xp, ranges = X.xp, summary.high - summary.low
    scale = np.ldexp(1.0, -np.frexp(ranges)[1])
    parts = split_line(np.array([summary.shift, scale, -summary.offset * scale]))
    if parts is None:
        return None
    line = xp.asarray(np.ascontiguousarray(parts[: SCALE + 1].T))
    weights = basis * xp.asarray((ranges > 0) / scale)[:, None]
    units = xp.maximum(xp.abs(weights).max(axis=0), 1e-150)
    weights /= units
    zeros = xp.zeros((2, len(units)), np.float32)
    anchors = Anchors(zeros[:1], xp.empty(0, np.int32), zeros)

    def partial(chunk: Matrix) -> Array:
        return fixed_products(rotated(chunk, line, weights), anchors)[1]

    return reduce_rows(partial, operator.iadd, X, tiled=True) * (units * units[:, None])


def gram(tile: Array) -> Array:
    """Return `tile.T @ tile` in float64.

    One product for each slab of rows keeps float32 sums short, and fills the GPU.
    """
    xp, (n_rows, width) = namespace(tile), tile.shape
    height = max(_BLAS_ROWS, 2 * width)
    rest = tile[n_rows // height * height :]
    sums = (rest.T @ rest).astype(np.float64)
    if n_rows >= height:
        slabs = tile[: n_rows - len(rest)].reshape(-1, height, width)
        sums += xp.matmul(slabs.transpose(0, 2, 1), slabs).sum(axis=0, dtype=np.float64)
    return (sums + sums.T) / 2


def threads_a_pair(n_pairs: int, n_rows: int) -> int:
    """Return the threads for each pair of columns.

    They are enough to fill the GPU, or at least a warp so that reads coalesce, if the rows allow.
    """
    return min(max(_BUSY_THREADS // n_pairs, 32), ceil_div(n_rows, _LEAST_ROWS_A_THREAD))


@gpu_kernel
def _sum_pairs(columns: Array, pairs: Array, centres: Array, out: Array) -> None:
    p, me = divmod(cuda.grid(1), out.shape[1])
    if p < len(pairs):
        a, b = columns[pairs[p, 0]], columns[pairs[p, 1]]
        add_pair(a, b, centres[p], me, out.shape[1], out[p, me])


def pair_sums(columns: Array, pairs: Array, centres: Array) -> Array:
    xp = namespace(columns)
    out = xp.empty((len(pairs), N_FIELDS))
    for some in spans(len(pairs), _BUSY_THREADS // 8):
        size = some.stop - some.start
        parts = xp.empty((size, threads_a_pair(size, columns.shape[1]), N_FIELDS))
        gpu.launch_each(
            _sum_pairs, size * parts.shape[1], columns, pairs[some], centres[some], parts
        )
        out[some, :N_SUMS] = parts[:, :, :N_SUMS].sum(axis=1)
        out[some, N_SUMS:] = parts[:, :, N_SUMS:].max(axis=1)
    return out


@gpu_kernel
def _last_members(codes: Array, members: Array) -> None:
    i = len(codes) - 1 - cuda.grid(1)
    if i >= 0 and i > members[codes[i]]:  # a stale read costs only a needless atomic
        cuda.atomic.max(members, codes[i], i)


def class_members(codes: Array, n_classes: int) -> tuple[Array, Array]:
    members = namespace(codes).zeros(n_classes, np.int64)
    gpu.launch_each(_last_members, len(codes), codes, members)
    return counts_of(codes, n_classes), members


@gpu_kernel
def _from_anchors(X: Array, codes: Array, anchors: Array, tile: Array, totals: Array) -> None:
    """Write the rows less their anchors, and add them to the class totals.

    Each thread keeps to one column, and to one copy of the totals.
    """
    first, j = divmod(cuda.grid(1), X.shape[1])
    step = (len(codes) + _LEAST_ROWS_A_THREAD - 1) // _LEAST_ROWS_A_THREAD
    if first < step:
        mine = totals[first % len(totals), :, j]
        for i in range(first, len(codes), step):
            gap = tile[i, j] = X[i, j] - anchors[codes[i], j]
            cuda.atomic.add(mine, codes[i], gap)


def _fixed_class_sums(X: Matrix, codes: Array, points: Array) -> tuple[Array, Array]:
    holes = X.xp.full((2, X.n_columns), np.nan, np.float32)

    def partial(rows: slice, chunk: Matrix) -> tuple[Array, Array]:
        return fixed_products(chunk, Anchors(points, codes[rows], holes))

    return fold_rows(partial, lambda a, b: (a[0] + b[0], a[1] + b[1]), X, tiled=False)


def class_sums(X: Matrix, codes: Array, anchors: Array) -> tuple[Array, Array]:
    if has_fixed_point(X):
        return _fixed_class_sums(X, X.xp.ascontiguousarray(codes), anchors.astype(np.float32))
    n_copies = max(1, min(_TOTALS_CELLS // anchors.size, X.n_rows // _LEAST_ROWS_A_THREAD))
    totals = X.xp.zeros((n_copies, *anchors.shape))

    def products(chunk: Matrix) -> Array:
        nonlocal codes  # a GPU takes its chunks in order
        these, codes, tile = codes[: chunk.n_rows], codes[chunk.n_rows :], X.xp.empty(chunk.shape)
        n_threads = ceil_div(chunk.n_rows, _LEAST_ROWS_A_THREAD) * chunk.n_columns
        gpu.launch_each(_from_anchors, n_threads, chunk.data, these, anchors, tile, totals)
        return gram(tile)

    sums = reduce_rows(products, operator.iadd, X, tiled=True)
    return totals.sum(axis=0), sums
