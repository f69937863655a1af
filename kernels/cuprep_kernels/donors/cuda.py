"""The filter on the GPU. Each thread has a query, and a warp reads each tile of donors once."""

import math

from cuprep_kernels.donors.exact import fill_tiles, offer
from cuprep_kernels.donors.search import DonorSearch
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.intrinsics import load_four, lowest_bit
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel

cuda = gpu.import_cuda()

# A batch against a block takes under a second, so that Ctrl-C is heard.
BATCH = 2**18
BLOCK_CELLS = 2**21

_TILE = 16


@gpu_helper
def _survivors(search: DonorSearch, query: int, values: Array, tile: Array) -> int:
    """Return a bit for each donor that can fill one of the query's cells within its limit."""
    totals, counts = cuda.local.array(_TILE, tile.dtype), cuda.local.array(_TILE, tile.dtype)
    zero, one = tile.dtype.type(0), tile.dtype.type(1)
    for i in range(_TILE):
        totals[i] = counts[i] = zero
    for j in range(len(tile)):
        x = values[j]
        for i in range(0, _TILE, 4):
            four = load_four(tile, j * _TILE + i)
            for s in range(4):
                gap = x - four[s]
                if gap == gap:
                    totals[i + s] = cuda.fma(gap, gap, totals[i + s])
                    counts[i + s] += one
    near, limit = 0, search.widest[query]
    for i in range(_TILE):
        near |= ((totals[i] <= counts[i] * limit) & (counts[i] > zero)) << i
    bits = 0
    if near:
        for cell in range(search.starts[query], search.starts[query + 1]):
            column, limit = tile[search.columns[cell]], search.limits[cell]
            for i in range(_TILE):
                bits |= ((totals[i] <= counts[i] * limit) & (not math.isnan(column[i]))) << i
    return near & bits


@gpu_kernel
def _compare(search: DonorSearch, by_column: Array, tiles: Array, first_row: int) -> None:
    query = cuda.grid(1)
    if query >= len(search.queries):
        return
    for t in range(len(tiles)):
        if search.widest[query] < 0:
            return
        bits = _survivors(search, query, by_column[:, query], tiles[t])
        while bits:
            lane = lowest_bit(bits)
            bits &= bits - 1
            offer(search, query, tiles[t], lane, first_row + t * _TILE + lane)


def compare(search: DonorSearch, rows: Array, first_row: int) -> None:
    xp, shape = namespace(rows), (ceil_div(len(rows), _TILE), rows.shape[1], _TILE)
    tiles = fill_tiles(xp.empty(shape, rows.dtype), rows)
    by_column = xp.ascontiguousarray(search.queries.T)
    gpu.launch_each(_compare, len(search.queries), search, by_column, tiles, first_row, block=64)
    gpu.synchronize()
