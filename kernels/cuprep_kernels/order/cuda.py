from types import ModuleType

import numpy as np
from numba import int32

from cuprep_kernels.order.buckets import (
    COLLECT,
    SKIP,
    BucketCounts,
    BucketTree,
    Grid,
    empty_tally,
    first_bucket,
    key_of,
    last_link,
    slot_about,
    slot_in_node,
)
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.cells import (
    BATCH,
    Share,
    cell_count,
    first_and_hop,
    share_out,
    slot_and_column,
)
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = gpu.import_cuda()

MOST_SLOTS = 1200  # of one column
THRIFT = 32  # at most one cell in so many is collected, as sorting them takes several copies

_BLOCK = 256
_BAND = 8  # columns that a block counts in shared memory: 32 bytes of each float32 row
_SHARED_SLOTS = _BAND * (MOST_SLOTS + 3)


@gpu_helper
def _ruler(grid: Grid, column: int) -> tuple:
    """Return what a thread holds in registers to place the cells of its column."""
    return grid.centre[column], grid.scale[column], column * (2 * grid.half + 1)


@gpu_helper
def _first_slot(x: float, grid: Grid, ruler: tuple) -> int:
    centre, scale, start = ruler
    bucket = start + first_bucket(x, centre, scale, grid.half)
    if grid.parts == 1:
        return bucket
    return slot_about(x, peek(grid.pivots, bucket * grid.pivots.itemsize), bucket)


@gpu_kernel
def _count(X: Array, grid: Grid, band: int, run: int, counts: Array) -> None:
    """A block counts some rows of `band` columns. `run` neighbouring threads share a column."""
    near, batch = cuda.shared.array(_SHARED_SLOTS, int32), cuda.local.array(BATCH, X.dtype)
    me, first_column = cuda.threadIdx.x, cuda.blockIdx.x * band
    stride = (2 * grid.half + 1) * grid.parts
    first_slot = first_column * stride
    n_slots = min(band, X.shape[1] - first_column) * stride
    for s in range(me, n_slots, _BLOCK):
        near[s] = 0
    cuda.syncthreads()
    column, n_rows = first_column + me // run % band, _BLOCK // band
    if column < X.shape[1]:
        row = cuda.blockIdx.y * n_rows + me // (run * band) * run + me % run
        share, ruler = Share(cuda.gridDim.y * n_rows, run), _ruler(grid, column)
        place, hop = first_and_hop(X, share, row, column)
        n_cells = cell_count(X, share, row)
        for _ in range(n_cells // BATCH):
            for b in range(BATCH):
                batch[b], place = peek(X, place), place + hop
            for b in range(BATCH):
                cuda.atomic.add(near, np.uint32(_first_slot(batch[b], grid, ruler) - first_slot), 1)
        for _ in range(n_cells % BATCH):
            cuda.atomic.add(near, _first_slot(peek(X, place), grid, ruler) - first_slot, 1)
            place += hop
    cuda.syncthreads()
    for s in range(me, n_slots, _BLOCK):
        if near[s]:
            cuda.atomic.add(counts, first_slot + s, near[s])


@gpu_helper
def _visit(
    x: float,
    link: int,
    column: int,
    tree: BucketTree,
    tally: BucketCounts,
    cursors: Array,
    out: Array,
) -> None:
    key = key_of(x)
    link = last_link(key, link, tree.links, tree.nodes, tree.first_open)
    if link == COLLECT:
        position = cuda.atomic.add(cursors, column, 1)
        if position < out.shape[1]:
            out[column, position] = x
    elif link != SKIP:
        node, first_slot = link - tree.first_open, len(tree.links) - len(tally.counts)
        cuda.atomic.add(tally.counts, slot_in_node(key, tree.nodes, link) - first_slot, 1)
        if key < tally.least[node]:  # a stale read costs only a needless atomic
            cuda.atomic.min(tally.least, node, key)
        if key > tally.most[node]:
            cuda.atomic.max(tally.most, node, key)


@gpu_kernel
def _sift(
    X: Array,
    share: Share,
    grid: Grid,
    tree: BucketTree,
    tally: BucketCounts,
    cursors: Array,
    out: Array,
) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    ruler, batch = _ruler(grid, column), cuda.local.array(BATCH, X.dtype)
    place, hop = first_and_hop(X, share, slot, column)
    for left in range(cell_count(X, share, slot), 0, -BATCH):
        hits = (1 << left) - 1 if left < BATCH else 0  # the ragged end is looked at cell by cell
        if left >= BATCH:
            for b in range(BATCH):
                batch[b] = peek(X, place + b * hop)
            for b in range(BATCH):
                link = peek(tree.links, 4 * _first_slot(batch[b], grid, ruler))
                hits |= (link != SKIP) << b
        while hits:  # these few are read again, which keeps the batch in registers
            x = peek(X, place + (cuda.ffs(hits) - 1) * hop)
            link = tree.links[_first_slot(x, grid, ruler)]
            _visit(x, link, column, tree, tally, cursors, out)
            hits &= hits - 1
        place += BATCH * hop


def _uploaded(grid: Grid, xp: ModuleType) -> Grid:
    return Grid._make(xp.asarray(x) if isinstance(x, np.ndarray) else x for x in grid)


def count(X: Matrix, grid: Grid) -> Array:
    grid, counts = _uploaded(grid, X.xp), X.xp.zeros(grid.n_slots, np.int64)
    band = min(_BAND, 1 << (X.n_columns - 1).bit_length())
    n_bands = ceil_div(X.n_columns, band)

    def scan(chunk: Matrix) -> None:
        n_blocks = max(1, 4 * gpu.current().n_multiprocessors // n_bands)
        n_blocks = min(n_blocks, ceil_div(chunk.n_rows, BATCH * _BLOCK))
        run = 1 if chunk.order == "C" else 32
        gpu.launch(_count, (n_bands, n_blocks), _BLOCK, chunk.data, grid, band, run, counts)

    reduce_rows(scan, lambda *_: None, X)
    return counts


def sift(
    X: Matrix, grid: Grid, tree: BucketTree, n_slots: int, capacity: int
) -> tuple[Array, BucketCounts]:
    xp = X.xp
    tree = BucketTree(xp.asarray(tree.links), xp.asarray(tree.nodes), tree.first_open)
    grid, tally = _uploaded(grid, xp), empty_tally(tree, n_slots, xp)
    out = xp.full((X.n_columns, capacity), np.inf, X.dtype)
    cursors = xp.zeros(X.n_columns, np.int64)

    def scan(chunk: Matrix) -> None:
        share = share_out(chunk)
        n_threads = share.n_slots * X.n_columns
        gpu.launch_each(_sift, n_threads, chunk.data, share, grid, tree, tally, cursors, out)

    reduce_rows(scan, lambda *_: None, X)
    return xp.sort(out, axis=1), tally


@gpu_kernel
def _search(ordered: Array, owners: Array, probes: Array, passes_equals: bool, out: Array) -> None:
    me = cuda.grid(1)
    if me < len(out):
        row, x, low, high = ordered[owners[me]], probes[me], 0, ordered.shape[1]
        while low < high:
            middle = (low + high) >> 1
            is_before = row[middle] < x or (passes_equals and row[middle] == x)
            low, high = (middle + 1, high) if is_before else (low, middle)
        out[me] = low


def search_rows(ordered: Array, probes: list[np.ndarray], side: str) -> Array:
    xp, owners = namespace(ordered), np.arange(len(probes)).repeat(list(map(len, probes)))
    out, flat = xp.empty(len(owners), np.int64), xp.asarray(np.concatenate(probes))
    gpu.launch_each(_search, len(out), ordered, xp.asarray(owners), flat, side == "right", out)
    return out
