"""The filter on the CPU. A query meets a tile of donors, one to a vector lane.

It sums squared differences, not products, so its error is relative to the distance itself.
"""

import numpy as np

from cuprep_kernels.donors.exact import fill_tiles, offer
from cuprep_kernels.donors.search import DonorSearch
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import for_each

# A batch against a block takes under a second, so that Ctrl-C is heard.
BATCH = 2**14
BLOCK_CELLS = 2**19

_TASK_QUERIES = 128


@cpu_helper
def _scores(
    queries: Array, query: int, tile: Array, one: simd.Vector
) -> tuple[simd.Vector, simd.Vector]:
    """Return the sum of squared differences from each donor, and the number of columns in it."""
    total = count = simd.zeros(tile)
    for j in range(len(tile)):
        x = simd.broadcast(queries, query * len(tile) + j)
        gap = simd.subtract(x, simd.load(tile, j * simd.lanes(tile)))
        total = simd.where_number(gap, simd.multiply_add(gap, gap, total), total)
        count = simd.where_number(gap, simd.add(count, one), count)
    return total, count


@cpu_helper
def _within(total: simd.Vector, count: simd.Vector, limits: Array, place: int) -> int:
    return simd.at_most(total, simd.multiply(count, simd.broadcast(limits, place)))


@cpu_helper
def _wanted(
    search: DonorSearch, query: int, tile: Array, total: simd.Vector, count: simd.Vector
) -> int:
    """Return a bit for each donor that can fill one of the query's cells within its limit."""
    bits = 0
    for cell in range(search.starts[query], search.starts[query + 1]):
        values = simd.load(tile, search.columns[cell] * simd.lanes(tile))
        bits |= _within(total, count, search.limits, cell) & simd.at_most(values, values)
    return bits


@cpu_kernel
def _compare(search: DonorSearch, start: int, stop: int, tiles: Array, first_row: int) -> None:
    one = simd.splat(tiles.dtype.type(1))
    for t in range(len(tiles)):
        tile, top = tiles[t], first_row + t * simd.lanes(tiles)
        for query in range(start, stop):
            if search.widest[query] < 0:
                continue
            total, count = _scores(search.queries, query, tile, one)
            bits = _within(total, count, search.widest, query) & simd.at_most(one, count)
            while bits:  # each donor that is taken tightens the limits for the rest
                bits &= _wanted(search, query, tile, total, count)
                if bits:
                    offer(search, query, tile, lowest_bit(bits), top + lowest_bit(bits))
                    bits &= bits - 1


def compare(search: DonorSearch, rows: np.ndarray, first_row: int) -> None:
    lanes, width = simd.n_lanes(rows.dtype), rows.shape[1]
    tiles = simd.aligned_rows(ceil_div(len(rows), lanes), width * lanes, rows.dtype)
    tiles = fill_tiles(tiles.reshape(-1, width, lanes), rows)
    tasks = spans(len(search.queries), max(_TASK_QUERIES, 2**22 // tiles.size))
    for_each(lambda task: _compare(search, task.start, task.stop, tiles, first_row), tasks)
