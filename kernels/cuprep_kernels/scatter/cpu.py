import operator
from functools import reduce

import numpy as np

from cuprep_kernels.affine.cpu import load_tile, repeated
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import over_rows
from cuprep_kernels.runtime.products import ROWS
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, runs_of
from cuprep_kernels.scatter.cpu_classes import class_members as class_members
from cuprep_kernels.scatter.cpu_classes import class_sums as class_sums
from cuprep_kernels.scatter.cpu_dots import Lines, add_dots
from cuprep_kernels.scatter.cpu_implicit import gram_times as gram_times
from cuprep_kernels.scatter.cpu_implicit import padded_zeros as padded_zeros
from cuprep_kernels.scatter.cpu_tiles import MAX_FUSED_COLUMNS, add_products, mirrored
from cuprep_kernels.scatter.pairwise import N_FIELDS, add_pair

_ROW_TILE = 64
_FLUSH_ROWS = 32 * _ROW_TILE  # sums of tiles go to float64 this often
_COLUMN_TILE = 1024  # each lane sums its own share of these
_COLUMN_STEP = _COLUMN_TILE + 48  # room for a vector, and an odd number of cache lines
_BLAS_ROWS = 1024


@cpu_kernel
def _by_rows(runs: Runs, line: Array, tile: Array, recent: Array, out: Array) -> None:
    width, step = runs.width, out.shape[1]
    n_rows = len(runs.first) // width
    for start in range(0, n_rows, _ROW_TILE):
        depth = min(_ROW_TILE, n_rows - start)
        load_tile(runs, start, start + depth, line, tile, 0)
        add_products(tile, depth, width, recent, step, runs, start + depth)
        if (start + depth) % _FLUSH_ROWS == 0 or start + depth == n_rows:
            for i in range(width):
                sums, terms = out[i], recent[i * step :]
                for j in range(step):
                    sums[j], terms[j] = sums[j] + terms[j], 0


@cpu_kernel
def _by_columns(runs: Runs, line: np.ndarray, tile: np.ndarray, out: Lines) -> None:
    """Add up the products of a columnar table, with a row in each lane."""
    n_rows, width, (sums, step) = len(runs.first), len(runs.offsets), out
    for start in range(0, n_rows, _COLUMN_TILE):
        depth = min(_COLUMN_TILE, n_rows - start)
        load_tile(runs, start, start + depth, line, tile, _COLUMN_STEP)
        for j in range(width):
            simd.store(tile, j * _COLUMN_STEP + depth, simd.zeros(tile))
        for j in range(0, width, 4):
            n_dots, ahead = min(j + 4, width), start + depth + j * depth // width
            for i in range(0, n_dots, 2):
                prefetch_rows(runs, ahead, 4 * depth // width, i // 2, (n_dots + 1) // 2)
                left, right = tile[i * _COLUMN_STEP :], tile[j * _COLUMN_STEP :]
                corner = sums[i * step + j :], step
                add_dots((left, _COLUMN_STEP), (right, _COLUMN_STEP), depth, corner)


def can_fuse(X: Matrix, dtype: np.dtype) -> bool:
    return X.n_columns <= MAX_FUSED_COLUMNS


def fused(chunk: Matrix, line: np.ndarray) -> np.ndarray:
    """Centre a tile of rows in the cache, and add up the upper triangle of its products."""
    runs, width, dtype = runs_of(chunk), chunk.n_columns, line.dtype
    lanes = simd.n_lanes(dtype)
    out = np.zeros((width + ROWS, ceil_div(width, lanes) * lanes))
    if runs.width > 1:
        tile = simd.aligned_zeros(_ROW_TILE * width, dtype)
        _by_rows(runs, repeated(line, runs), tile, simd.aligned_zeros(out.size, dtype), out)
    else:
        tile = simd.aligned_zeros(_COLUMN_STEP * (width + 3), dtype)
        _by_columns(runs, line, tile, (out.reshape(-1), out.shape[1]))
    return mirrored(out, width)


def gram(tile: np.ndarray) -> np.ndarray:
    if tile.dtype == np.float64:
        return tile.T @ tile
    products = (tile[rows].T @ tile[rows] for rows in spans(len(tile), _BLAS_ROWS))
    return reduce(operator.iadd, products, next(products).astype(np.float64))


@cpu_kernel
def _sum_pairs(
    start: int, stop: int, columns: Array, pairs: Array, centres: Array, out: Array
) -> None:
    for p in range(start, stop):
        add_pair(columns[pairs[p, 0]], columns[pairs[p, 1]], centres[p], 0, 1, out[p])


def pair_sums(columns: np.ndarray, pairs: np.ndarray, centres: np.ndarray) -> np.ndarray:
    out = np.empty((len(pairs), N_FIELDS))
    over_rows(_sum_pairs, len(pairs), columns.shape[1], columns, pairs, centres, out)
    return out
