"""Every distance, summed in float64 in the order of the columns, as on the GPU."""

import math
import operator

import numpy as np

from cuprep_kernels.assign.cpu_tiles import DEPTH, TILE, copy_spaced, load_block
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pieces import fold_pieces
from cuprep_kernels.runtime.products import ROWS, store_rows
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array

WIDE_GROUP = ROWS
_DOUBLE = np.dtype("f8")
_LANES = simd.n_lanes(_DOUBLE)


@cpu_helper
def _add_square(
    values: simd.Vector, centres: np.ndarray, place: int, sums: simd.Vector
) -> simd.Vector:
    gaps = simd.subtract(values, simd.broadcast(centres, place))
    return simd.multiply_add(gaps, gaps, sums)


@cpu_helper
def _add_block(
    block: np.ndarray, left: int, depth: int, centres: np.ndarray, step: int, out: np.ndarray
) -> None:
    """Add a block of columns to the squared distances from a vector of rows to four centres."""
    a = b = c = d = simd.zeros(out)
    if left:
        a, b = simd.load(out, 0), simd.load(out, TILE)
        c, d = simd.load(out, 2 * TILE), simd.load(out, 3 * TILE)
    for j in range(depth):
        values, place = simd.load_wide(block, j * TILE, _LANES), (left + j) * step
        a, b = _add_square(values, centres, place, a), _add_square(values, centres, place + 1, b)
        c = _add_square(values, centres, place + 2, c)
        d = _add_square(values, centres, place + 3, d)
    store_rows((a, b, c, d), out, TILE)


@cpu_kernel
def _measure(
    runs: Runs, shape: tuple, columns: np.ndarray, scratch: tuple, rooted: bool, out: Runs
) -> bool:
    (n_rows, k), (width, step), (block, squares) = shape, columns.shape, scratch
    failed = False
    for start in range(0, n_rows, TILE):
        count = min(TILE, n_rows - start)
        for left in range(0, width, DEPTH):
            depth = min(DEPTH, width - left)
            load_block(runs, start, count, left, depth, block)
            for c in range(0, step, WIDE_GROUP):
                for i in range(0, count, _LANES):
                    _add_block(
                        block[i:], left, depth, columns[0, c:], step, squares[c * TILE + i :]
                    )
        if rooted:
            for i in range(k * TILE):
                squares[i] = math.sqrt(squares[i])
        for r in range(len(out.offsets)):
            results = run(out, r)[start * out.width :][: count * out.width]
            if out.width == 1:
                found = squares[r * TILE :]
                for i in range(count):
                    results[i] = found[i]
            else:
                for i in range(count):
                    copy_spaced(squares[i:], TILE, k, results[i * k :])
            for i in range(len(results)):
                failed |= not results[i] < np.inf
    return failed


def measure(chunk: Matrix, columns: np.ndarray, rooted: bool, out: np.ndarray) -> bool:
    order = "C" if out.flags.c_contiguous else "F"

    def task(rows: slice, piece: Matrix) -> bool:
        block = simd.aligned_zeros(TILE * DEPTH, piece.dtype)
        scratch, part = (block, simd.aligned_zeros(TILE * columns.shape[1], _DOUBLE)), out[rows]
        results = runs_of_array(part, order)
        return _measure(runs_of(piece), part.shape, columns, scratch, rooted, results)

    return fold_pieces(task, operator.or_, chunk)
