import numpy as np

from cuprep_kernels.affine.cpu import load_tile, repeated
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.products import ROWS, multiply_rows, store_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows, run, runs_of, runs_of_array
from cuprep_kernels.scatter.cpu_dots import add_dots

_MAX_FUSED_OUTPUTS = 64
_TILE_CELLS = 2**13  # of a row-major tile
_COLUMN_TILE = 512
_LONG_ROW = 16  # columns for each output, which make up for adding the lanes together


@cpu_helper
def _copy(values: np.ndarray, out: np.ndarray, count: int) -> bool:
    """Copy `count` values, and return whether any is NaN or infinite."""
    failed = False
    for i in range(count):
        out[i] = values[i]
        failed |= not abs(values[i]) < np.inf
    return failed


@cpu_kernel
def _by_rows(
    runs: Runs, line: np.ndarray, weights: np.ndarray, scratch: tuple, height: int, out: Runs
) -> bool:
    """Multiply a row-major table, with an output in each lane.

    Each vector's spare lanes are overwritten by the next store.
    """
    tile, results = scratch
    width, k, lanes = runs.width, out.width, simd.lanes(tile)
    n_rows, failed = len(runs.first) // width, False
    for start in range(0, n_rows, height):
        stop = min(start + height, n_rows)
        load_tile(runs, start, stop, line, tile, 0)
        for j in range((k - 1) // lanes * lanes, -1, -lanes):
            for i in range(0, stop - start, ROWS):
                prefetch_rows(runs, stop + i, ROWS, 0, 1)
                rows, place = tile[i * width :], results[i * k + j :]
                store_rows(multiply_rows(rows, (width, 1), weights[j:], k, width), place, k)
        failed |= _copy(results, run(out, 0)[start * k :], (stop - start) * k)
    return failed


@cpu_kernel
def _by_long_rows(
    runs: Runs, line: np.ndarray, weights: np.ndarray, scratch: tuple, step: int, out: Runs
) -> bool:
    """Multiply a wide row-major table, with a column in each lane.

    Each output's weights lie together, `step` after the last one's.
    """
    tile, results = scratch
    width, k = runs.width, out.width
    n_rows, failed = len(runs.first) // width, False
    for start in range(0, n_rows, 2):
        stop = min(start + 2, n_rows)
        load_tile(runs, start, stop, line, tile, 0)
        results[: 2 * k] = 0
        for j in range(0, k, ROWS):
            add_dots((tile, width), (weights[j * step :], step), width, (results[j:], k))
        failed |= _copy(results, run(out, 0)[start * k :], (stop - start) * k)
    return failed


@cpu_kernel
def _by_columns(
    runs: Runs, line: np.ndarray, weights: np.ndarray, scratch: tuple, step: int, out: Runs
) -> bool:
    """Multiply a columnar table, with a row in each lane."""
    tile, results = scratch
    width, k = len(runs.offsets), len(out.offsets)
    n_rows, failed = len(runs.first), False
    for start in range(0, n_rows, _COLUMN_TILE):
        stop = min(start + _COLUMN_TILE, n_rows)
        load_tile(runs, start, stop, line, tile, step)
        for i in range(0, stop - start, simd.lanes(tile)):
            prefetch_rows(runs, stop + i, simd.lanes(tile), 0, 1)
            for j in range(0, k, ROWS):
                place = results[j * step + i :]
                store_rows(multiply_rows(weights[j:], (1, k), tile[i:], step, width), place, step)
        for j in range(k):
            failed |= _copy(results[j * step :], run(out, j)[start:], stop - start)
    return failed


def can_fuse(X: Matrix, n_outputs: int) -> bool:
    return n_outputs <= _MAX_FUSED_OUTPUTS


def fused(chunk: Matrix, line: np.ndarray, weights: np.ndarray, out: np.ndarray) -> bool:
    """Centre a tile of rows in the cache, and multiply it there."""
    runs, dtype = runs_of(chunk), chunk.dtype
    width, k = weights.shape
    lanes = simd.n_lanes(dtype)
    if chunk.order == "F":  # an odd number of cache lines from one column to the next
        kernel, size = _by_columns, _COLUMN_TILE + 64 // dtype.itemsize
    elif width >= _LONG_ROW * max(k, ROWS) and 2 * k <= lanes:
        kernel, size = _by_long_rows, ceil_div(width, lanes) * lanes
    else:
        kernel, size = _by_rows, ROWS * ceil_div(_TILE_CELLS, ROWS * width)
    if kernel is _by_long_rows:
        height, padded = 2, simd.aligned_zeros((k + ROWS) * size, dtype)
        padded[: k * size].reshape(k, size)[:, :width] = weights.T
    else:
        height, padded = size, simd.aligned_zeros(weights.size, dtype)
        padded[: weights.size] = weights.ravel()
    scratch = tuple(simd.aligned_zeros(height * n, dtype) for n in (width, k + ROWS))
    return kernel(
        runs, repeated(line, runs), padded, scratch, size, runs_of_array(out, chunk.order)
    )


@cpu_kernel
def _shift(out: Runs, offset: np.ndarray) -> bool:
    failed = False
    for r in range(len(out.offsets)):
        cells = run(out, r)
        if out.width == 1:
            for i in range(len(cells)):
                cells[i] += offset[r]
                failed |= not abs(cells[i]) < np.inf
        else:
            for start in range(0, len(cells), out.width):
                row = cells[start:]
                for j in range(out.width):
                    row[j] += offset[j]
                    failed |= not abs(row[j]) < np.inf
    return failed


def multiply(tile: Array, weights: Array, offset: Array | None, out: Array) -> bool:
    """Write `tile @ weights + offset`, and return whether any result is not finite.

    The offset is added in float64, so each result is rounded once.
    """
    np.matmul(tile, weights, out=out)
    if offset is None:
        return not np.isfinite(out).all()
    order = "C" if out.flags.c_contiguous else "F"
    return _shift(runs_of_array(out, order), np.array(offset, np.float64))


@cpu_kernel
def first_largest(scores: np.ndarray, out: np.ndarray) -> None:
    """Write `scores.argmax(axis=0)`, for which NumPy would make a call for each short column."""
    for i in range(len(out)):
        best, largest = 0, scores[0, i]
        for k in range(1, len(scores)):
            best = k if scores[k, i] > largest else best
            largest = max(largest, scores[k, i])
        out[i] = best
