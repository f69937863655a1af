import numpy as np

from cuprep_kernels.affine.cpu import repeated
from cuprep_kernels.bucketize import halved
from cuprep_kernels.curve import ON_KNOT, SLOPE, START, VALUE, clipped, on_segment
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.column_tiles import read_tile, row_count, write_tile
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array

_TILE = 2048  # cells of a column, which repay bringing its knots into the cache


@cpu_helper
def _follow_tile(tile: Array, cuts: Array, table: Array, places: Array) -> None:
    """Search for all cells in step, so that none waits for its loads."""
    for i in range(len(tile)):
        places[i] = 0
    n_segments = len(table)
    while n_segments > 1:
        for i in range(len(tile)):
            places[i] = halved(tile[i], cuts, places[i], n_segments >> 1)
        n_segments -= n_segments >> 1
    for i in range(len(tile)):
        own = table[np.uint64(places[i])]
        tile[i] = on_segment(tile[i], own[START], own[VALUE], own[SLOPE], own[ON_KNOT])


@cpu_kernel
def _follow(
    runs: Runs, cuts: Array, table: Array, scratch: Array, places: Array, out: Runs
) -> bool:
    infinite, n_rows = False, row_count(runs)
    for row in range(0, n_rows, _TILE):
        tile = scratch[: n_rows - row]
        for j in range(len(table)):
            read_tile(runs, row, j, tile)
            _follow_tile(tile, cuts[j], table[j], places)
            infinite |= write_tile(tile, out, row, j)
    return infinite


def follow(chunk: Matrix, cuts: Array, table: Array, out: Array) -> bool:
    scratch = np.empty(_TILE), np.empty(_TILE, np.int64)
    return _follow(runs_of(chunk), cuts, table, *scratch, runs_of_array(out, chunk.order))


@cpu_kernel
def _clip(runs: Runs, bounds: Array, out: Runs) -> bool:
    infinite, lows, highs = False, bounds[0], bounds[1]
    for r in range(len(runs.offsets)):
        cells, results = run(runs, r), run(out, r)
        if runs.width == 1:
            low, high = lows[r], highs[r]
            for i in range(len(cells)):
                results[i] = clipped(cells[i], low, high)
                infinite |= abs(results[i]) == np.inf
            continue
        for start in range(0, len(cells), len(lows)):
            part, target = cells[start : start + len(lows)], results[start:]
            for i in range(len(part)):
                target[i] = clipped(part[i], lows[i], highs[i])
                infinite |= abs(target[i]) == np.inf
    return infinite


def clip(chunk: Matrix, bounds: Array, out: Array) -> bool:
    runs = runs_of(chunk)
    return _clip(runs, repeated(bounds, runs), runs_of_array(out, chunk.order))
