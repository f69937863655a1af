import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, read_only, spans
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.products import ROWS
from cuprep_kernels.runtime.runs import Runs, run, runs_of
from cuprep_kernels.scatter.cpu_tiles import MAX_FUSED_COLUMNS, add_products, mirrored

_TILE_CELLS = 2**11
_PIECE_CELLS = 2**18  # converted at a time, where a table cannot be read in place
_TASK_CELLS = 2**21
_FLOAT64 = np.dtype(np.float64)

Sums = tuple[np.ndarray, np.ndarray]


@cpu_kernel
def _members(codes: Array, counts: Array, members: Array) -> None:
    for i in range(len(codes)):
        code = np.uint32(codes[i])
        counts[code], members[code] = counts[code] + 1, i


def class_members(codes: np.ndarray, n_classes: int) -> Sums:
    """Return the size of each class, and its last row."""
    counts, members = np.zeros((2, n_classes), np.int64)
    _members(read_only(np.ascontiguousarray(codes)), counts, members)
    return counts, members


@cpu_helper
def _load(runs: Runs, start: int, codes: Array, anchors: Array, tile: Array, totals: Array) -> None:
    """Write rows less their anchors to a flat row-major tile, and add them to the class totals."""
    width = anchors.shape[1]
    if runs.width == 1:
        for j in range(width):
            column = run(runs, j)[start:]
            for i in range(len(codes)):
                tile[np.uint64(i * width + j)] = column[i]
    else:
        cells = runs.first[start * width :]
        for i in range(len(codes) * width):
            tile[i] = cells[i]
    for i in range(len(codes)):
        row, anchor, total = tile[i * width :], anchors[codes[i]], totals[codes[i]]
        for j in range(width):
            row[j] -= anchor[j]
            total[j] += row[j]


@cpu_kernel
def _add_tiles(
    runs: Runs, codes: Array, anchors: Array, tile: Array, height: int, totals: Array, out: Array
) -> None:
    """Add the upper triangle of products to `out`. If that is empty, the caller multiplies."""
    width = anchors.shape[1]
    step = len(out) // (width + ROWS)
    for start in range(0, len(codes), height):
        depth = min(height, len(codes) - start)
        _load(runs, start, codes[start : start + depth], anchors, tile, totals)
        if step:
            add_products(tile, depth, width, out, step, runs, start + depth)


def _sum_rows(X: Matrix, codes: np.ndarray, anchors: np.ndarray) -> Sums:
    width, lanes = X.n_columns, simd.n_lanes(_FLOAT64)
    is_fused, piece_rows = width <= MAX_FUSED_COLUMNS, max(_PIECE_CELLS // width, 1024)
    height = min(max(_TILE_CELLS // width, 64) if is_fused else piece_rows, X.n_rows)
    step = ceil_div(width, lanes) * lanes * is_fused
    tile = simd.aligned_zeros(height * width, _FLOAT64)
    totals, products = np.zeros(anchors.shape), np.zeros((width, width))
    padded = simd.aligned_zeros((width + ROWS) * step, _FLOAT64)[: (width + ROWS) * step]
    for rows in spans(X.n_rows, X.n_rows if is_fused and X.is_ready else piece_rows):
        piece = X.rows(rows).ready()
        _add_tiles(runs_of(piece), codes[rows], anchors, tile, height, totals, padded)
        if not is_fused:
            centred = tile[: piece.n_rows * width].reshape(-1, width)
            products += centred.T @ centred
    if is_fused:
        products = mirrored(padded.reshape(-1, step), width)
    return totals, products


def class_sums(X: Matrix, codes: np.ndarray, anchors: np.ndarray) -> Sums:
    """Return each class's total and the sums of products, both of the rows less their anchors."""
    codes = read_only(np.ascontiguousarray(codes))
    n_sums = len(anchors) + X.n_columns  # a task must outweigh the merging of its result
    tasks = spans(X.n_rows, max(_TASK_CELLS // X.n_columns, 8 * n_sums))
    if len(tasks) == 1:
        return _sum_rows(X, codes, anchors)
    with single_threaded_blas():
        return fold(
            lambda rows: _sum_rows(X.rows(rows), codes[rows], anchors),
            lambda a, b: (a[0] + b[0], a[1] + b[1]),
            tasks,
            max(1, working_bytes("cpu") // (24 * (n_sums * X.n_columns + _PIECE_CELLS))),
        )
