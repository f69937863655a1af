import operator

import numpy as np

from cuprep_kernels.normalize import L2, MAX, norm_of, rescue_of, with_cell
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.column_tiles import read_tile, row_count, write_tile
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.runs import Runs, runs_of, runs_of_array
from cuprep_kernels.runtime.sparse import SparseMatrix

_TILE = 1024
_TASK_CELLS = 2**19
_LONG_ROW = 4  # cells, from which a row that lies together fills vectors by itself


@cpu_helper
def _measure_tile(
    runs: Runs, row: int, order: int, tile: Array, rescues: Array, totals: Array
) -> None:
    for i in range(len(tile)):
        totals[i] = 0.0
    for j in range(len(runs.offsets) * runs.width):
        read_tile(runs, row, j, tile)
        for i in range(len(tile)):
            totals[i] = with_cell(totals[i], tile[i] * rescues[i], order)


@cpu_kernel
def _by_columns(runs: Runs, order: int, scratch: Array, out: Runs) -> bool:
    """Take many rows at once, one to a vector lane."""
    failed, n_rows, rescues, norms = False, row_count(runs), scratch[1], scratch[2]
    for row in range(0, n_rows, _TILE):
        tile, is_extreme = scratch[0][: n_rows - row], False
        for i in range(len(tile)):
            rescues[i] = 1.0
        _measure_tile(runs, row, order, tile, rescues, norms)
        for i in range(len(tile)):
            rescues[i] = rescue_of(norms[i])
            is_extreme |= rescues[i] != 1.0
        if is_extreme:
            _measure_tile(runs, row, order, tile, rescues, norms)
        for i in range(len(tile)):
            norms[i] = norm_of(norms[i], order)
            failed |= not norms[i] < np.inf
        for j in range(len(runs.offsets) * runs.width):
            read_tile(runs, row, j, tile)
            for i in range(len(tile)):
                tile[i] = tile[i] * rescues[i] / norms[i]
            write_tile(tile, out, row, j)
    return failed


@cpu_helper
def _measure_row(cells: Array, rescue: float, order: int, lanes: Array) -> float:
    scale, total, largest = simd.splat(rescue), simd.zeros(lanes), simd.zeros(lanes)
    for j in range(0, len(cells), simd.lanes(lanes)):
        size = simd.absolute(simd.multiply(simd.load_wide(cells, j, len(cells) - j), scale))
        total = simd.multiply_add(size, size, total) if order == L2 else simd.add(total, size)
        largest = simd.maximum(largest, size)
    found = simd.total(total)
    if order == MAX and found == found:
        simd.store(lanes, 0, largest)
        found = 0.0
        for lane in range(simd.lanes(lanes)):
            found = max(found, lanes[lane])
    return found


@cpu_kernel
def _by_rows(cells: Array, starts: Array, order: int, lanes: Array, out: Array) -> bool:
    failed = False
    for i in range(len(starts) - 1):
        row, results = cells[starts[i] : starts[i + 1]], out[starts[i] :]
        total = _measure_row(row, 1.0, order, lanes)
        rescue = rescue_of(total)
        if rescue != 1.0:
            total = _measure_row(row, rescue, order, lanes)
        norm = norm_of(total, order)
        failed |= not norm < np.inf
        for j in range(len(row)):
            results[j] = row[j] * rescue / norm
    return failed


def fill(chunk: Matrix, order: int, out: Array) -> bool:
    runs, scratch = runs_of(chunk), np.empty((3, _TILE))
    if runs.width < _LONG_ROW:
        return _by_columns(runs, order, scratch, runs_of_array(out, chunk.order))
    starts = np.arange(0, chunk.size + 1, runs.width)
    return _by_rows(runs.first, starts, order, scratch[0], out.reshape(-1, copy=False))


def fill_stored(X: SparseMatrix, order: int, out: Array) -> bool:
    cells, starts = read_only(np.ascontiguousarray(X.values)), X.indptr.astype(np.int64)

    def task(rows: slice) -> bool:
        return _by_rows(cells, starts[rows.start : rows.stop + 1], order, np.empty(_TILE), out)

    return fold(task, operator.or_, X.row_spans(_TASK_CELLS))
