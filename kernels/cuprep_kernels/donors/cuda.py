"""The filters on the GPU. A warp has a query, and each of its threads a donor.

A float32 product rules out most pairs first. With x and y taken about the donors' medians, L the
query's widest limit and g = (3 columns + 8) / 2**22, a pair's score is the sum of

    (1 - g) (x² + y²) - 2 x y - (1 + g) L

over the columns that both have. Rounding x and y, their squares and a sum of three terms a column,
in any order, adds less than g (x² + y² + L) for each. So a pair whose score is finite and above
zero is beyond the limit. The others meet the CPU's filter, whose error is relative to the distance
itself, and only then are measured.
"""

import math

import numpy as np
from numba import float32

from cuprep_kernels.donors.exact import admit, fill_tiles, measure
from cuprep_kernels.donors.search import DonorSearch
from cuprep_kernels.neighbors.candidates import middle_of
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace, spans
from cuprep_kernels.runtime.intrinsics import lowest_bit, peek
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.memory import in_product_tiles

cuda = gpu.import_cuda()

# A batch against a block takes under a second, so that Ctrl-C is heard.
BATCH = 2**17
BLOCK_CELLS = 2**21

_WARP, _ALL_LANES = 32, 2**32 - 1
_AHEAD = 8  # tiles whose scores a warp loads at once
_DONORS = 2**13  # in one product, which leaves room for enough queries to fill the GPU
# A short row costs less to compare than its score does to store. The bound is of the first order.
_MULTIPLIED_WIDTHS = range(12, 2**16)
_UNDERFLOW = 2.0**-100


@gpu_kernel
def _write_terms(rows: Array, middle: Array, limits: Array, error: float, out: Array) -> None:
    """Write each cell's three factors: a query's if there are limits, and otherwise a donor's."""
    i, j = divmod(cuda.grid(1), rows.shape[1])
    if i >= len(rows):
        return
    x, one = float32(rows[i, j] - middle[j]), float32(1)
    square = x * x * (one - error)
    if math.isnan(rows[i, j]):
        terms = float32(0), float32(0), float32(0)
    elif len(limits):
        limit = float32(limits[i]) * (one + error) + float32(_UNDERFLOW)
        terms = square - limit, one, float32(-2) * x
    else:
        terms = one, square, x
    out[i, 0, j], out[i, 1, j], out[i, 2, j] = terms


def _terms(rows: Array, middle: Array, limits: Array) -> Array:
    out = namespace(rows).empty((len(rows), 3, rows.shape[1]), np.float32)
    error = np.float32((3 * rows.shape[1] + 8) * 2.0**-22)
    gpu.launch_each(_write_terms, rows.size, rows, middle, limits, error, out)
    return out.reshape(len(rows), -1)


@gpu_helper
def _possible(scores: Array, first: int) -> int:
    """Return a bit for each of the next tiles in which this thread's donor is not ruled out."""
    if not len(scores):
        return 2**_AHEAD - 1
    bits = 0
    for t in range(_AHEAD):
        score = peek(scores, min((first + t) * _WARP + cuda.laneid, len(scores) - 1) * 4)
        bits |= (not float32(0) < score < float32(math.inf)) << t
    return bits


@gpu_helper
def _is_wanted(search: DonorSearch, query: int, tile: Array) -> bool:
    """Return whether this thread's donor can fill one of the query's cells within its limit."""
    total = count = tile.dtype.type(0)
    for j in range(len(tile)):
        x = peek(search.queries, (query * len(tile) + j) * tile.itemsize)
        gap = x - peek(tile, (j * _WARP + cuda.laneid) * tile.itemsize)
        if gap == gap:
            total, count = cuda.fma(gap, gap, total), count + tile.dtype.type(1)
    if count > tile.dtype.type(0) and total <= count * search.widest[query]:
        for cell in range(search.starts[query], search.starts[query + 1]):
            has_value = not math.isnan(tile[search.columns[cell], cuda.laneid])
            if has_value and total <= count * search.limits[cell]:
                return True
    return False


@gpu_helper
def _offer(search: DonorSearch, query: int, tile: Array, is_possible: bool, first_row: int) -> None:
    """Measure a tile's survivors side by side, and list them in the order of their rows."""
    lane, is_wanted = cuda.laneid, is_possible and _is_wanted(search, query, tile)
    distance = measure(search.queries, query, tile, lane) if is_wanted else math.inf
    waiting = cuda.ballot_sync(_ALL_LANES, is_wanted) & _ALL_LANES
    cuda.syncwarp()
    while waiting:
        if lane == lowest_bit(waiting):
            admit(search, query, tile, lane, first_row + lane, distance)
        waiting &= waiting - 1
        cuda.syncwarp()


@gpu_kernel
def _compare(search: DonorSearch, top: int, scores: Array, tiles: Array, first_row: int) -> None:
    """Offer donors to the queries from `top` on. Each has a row of `scores`, which may be empty."""
    i = cuda.grid(1) // _WARP
    if i >= len(scores):
        return
    for first in range(0, len(tiles), _AHEAD):
        if search.widest[top + i] < tiles.dtype.type(0):
            return
        bits = _possible(scores[i], first)
        if cuda.any_sync(_ALL_LANES, bits != 0):
            for t in range(first, min(first + _AHEAD, len(tiles))):
                _offer(search, top + i, tiles[t], bits >> t - first & 1, first_row + t * _WARP)


def compare(search: DonorSearch, rows: Array, first_row: int) -> None:
    xp, (n_queries, width) = namespace(rows), search.queries.shape
    tiles = fill_tiles(xp.empty((ceil_div(len(rows), _WARP), width, _WARP), rows.dtype), rows)

    def offer(top: int, scores: Array, donors: slice) -> None:
        some = tiles[donors.start // _WARP : ceil_div(donors.stop, _WARP)]
        arguments = search, top, scores, some, first_row + donors.start
        gpu.launch_each(_compare, _WARP * len(scores), *arguments, block=128)

    if width in _MULTIPLIED_WIDTHS:
        middle = middle_of(rows).astype(rows.dtype)
        for donors in spans(len(rows), _DONORS):
            right = _terms(rows[donors], middle, search.widest[:0])
            for some in in_product_tiles(n_queries, len(right) + 3 * width):
                left = _terms(search.queries[some], middle, search.widest[some])
                offer(some.start, xp.matmul(left, right.T), donors)
    else:
        offer(0, xp.empty((n_queries, 0), np.float32), slice(0, len(rows)))
    gpu.synchronize()
