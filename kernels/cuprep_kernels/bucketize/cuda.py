import math

from numba import float32, float64, int32

from cuprep_kernels.bucketize import (
    COUNT,
    HIGH,
    LOW,
    SUM,
    bin_between,
    halved,
    no_totals,
    step_value,
)
from cuprep_kernels.bucketize.plain import number as number
from cuprep_kernels.runtime import cells
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cells import BATCH, Share
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek, poke
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()

_FEW = 12  # cuts that a thread keeps in registers
_TOTALS = 2**17  # of all copies together, which the L2 cache holds
_BLOCK_BINS = 4096  # that a block counts in its shared memory


@gpu_helper
def _compare(x: float, near: Array) -> float:
    found = x - x  # 0, or NaN
    for step in range(_FEW):
        if x >= near[step]:
            found += float32(1)
    return found


@gpu_helper
def _search(x: float, cuts: Array, start: int, count: int) -> int:
    place, n_bins = start, count + 1
    while n_bins > 1:
        place, n_bins = halved(x, cuts, place, n_bins >> 1), n_bins - (n_bins >> 1)
    return place - start


@gpu_kernel
def _bin(X: Array, share: Share, cuts: Array, ranges: Array, out: Array, infinite: Array) -> None:
    slot, column = cells.slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    start, count = ranges[column, 0], ranges[column, 1]
    near, batch = cuda.local.array(_FEW, X.dtype), cuda.local.array(BATCH, X.dtype)
    for step in range(_FEW):  # the last of all cuts is NaN, which no value reaches
        near[step] = cuts[start + step if step < count else len(cuts) - 1]
    source, source_hop = cells.first_and_hop(X, share, slot, column)
    target, target_hop = cells.first_and_hop(out, share, slot, column)
    n_cells, found = cells.cell_count(X, share, slot), False
    n_batches = n_cells // BATCH if count <= _FEW else 0
    for _ in range(n_batches):
        for b in range(BATCH):
            batch[b] = peek(X, source + b * source_hop)
        for b in range(BATCH):
            poke(out, target + b * target_hop, _compare(batch[b], near))
            found |= math.isinf(batch[b])
        source, target = source + BATCH * source_hop, target + BATCH * target_hop
    for _ in range(n_cells - n_batches * BATCH):
        x = peek(X, source)
        poke(out, target, out.dtype.type(_search(x, cuts, start, count)) + (x - x))
        found |= math.isinf(x)
        source, target = source + source_hop, target + target_hop
    if found:
        cuda.atomic.max(infinite, 0, 1)


def fill(chunk: Matrix, cuts: Array, ranges: Array, out: Array) -> Array:
    share, infinite = cells.share_out(chunk), chunk.xp.zeros(1, "i4")
    n_threads = share.n_slots * chunk.n_columns
    launch_each(_bin, n_threads, chunk.data, share, cuts, ranges, out, infinite)
    return infinite[0]


@gpu_kernel
def _tally(
    X: Array, share: Share, cuts: Array, ranges: Array, anchors: Array, totals: Array
) -> None:
    slot, column = cells.slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    start, count = ranges[column, 0], ranges[column, 1]
    source, hop = cells.first_and_hop(X, share, slot, column)
    copy = slot % len(totals)
    for i in range(cells.cell_count(X, share, slot)):
        x = peek(X, source + i * hop)
        if x == x:
            k, wide = start + column + _search(x, cuts, start, count), float64(x)
            cuda.atomic.add(totals, (copy, k, COUNT), 1.0)
            cuda.atomic.add(totals, (copy, k, SUM), wide - anchors[k])
            if wide < totals[copy, k, LOW]:
                cuda.atomic.min(totals, (copy, k, LOW), wide)
            if wide > totals[copy, k, HIGH]:
                cuda.atomic.max(totals, (copy, k, HIGH), wide)


def tally(chunk: Matrix, cuts: Array, ranges: Array, anchors: Array) -> Array:
    """Return each bin's totals.

    Threads are spread over copies of them, so that few wait for the same cell.
    """
    xp, share = chunk.xp, cells.share_out(chunk)
    n_copies = max(1, min(share.n_slots, _TOTALS // len(anchors)))
    totals = no_totals(xp, n_copies, len(anchors))
    n_threads = share.n_slots * chunk.n_columns
    launch_each(_tally, n_threads, chunk.data, share, cuts, ranges, anchors, totals)
    merged = totals.sum(axis=0)
    merged[:, LOW], merged[:, HIGH] = totals[..., LOW].min(axis=0), totals[..., HIGH].max(axis=0)
    return merged


@gpu_kernel
def _substitute(X: Array, share: Share, starts: Array, entries: Array, out: Array) -> None:
    slot, column = cells.slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    source, source_hop = cells.first_and_hop(X, share, slot, column)
    target, target_hop = cells.first_and_hop(out, share, slot, column)
    start = starts[column]
    for _ in range(cells.cell_count(X, share, slot)):
        poke(out, target, step_value(peek(X, source), peek(out, target), entries, start))
        source, target = source + source_hop, target + target_hop


def substitute(chunk: Matrix, starts: Array, entries: Array, out: Array) -> None:
    share = cells.share_out(chunk)
    n_threads = share.n_slots * chunk.n_columns
    launch_each(_substitute, n_threads, chunk.data, share, starts, entries, out)


@gpu_kernel
def _mark(X: Array, share: Share, low: Array, high: Array, out: Array) -> None:
    slot, column = cells.slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    source, hop = cells.first_and_hop(X, share, slot, column)
    least, most = low[column], high[column]
    for i in range(cells.cell_count(X, share, slot)):
        x = peek(X, source + i * hop)
        if x < least or x > most:  # threads that share a row all write the same
            out[slot + i * share.n_slots] = True


def mark(chunk: Matrix, low: Array, high: Array, out: Array) -> None:
    share = cells.share_out(chunk)
    launch_each(_mark, share.n_slots * chunk.n_columns, chunk.data, share, low, high, out)


@gpu_kernel
def _count(X: Array, share: Share, edges: Array, scale: float, counts: Array) -> None:
    own, n_bins = cuda.shared.array(_BLOCK_BINS, int32), len(counts)
    n_own = n_bins if n_bins <= _BLOCK_BINS else 0
    for k in range(cuda.threadIdx.x, n_own, cuda.blockDim.x):
        own[k] = 0
    cuda.syncthreads()
    slot, column = cells.slot_and_column(share, X.shape[1])
    if slot < share.n_slots:
        source, hop = cells.first_and_hop(X, share, slot, column)
        low, high = edges[0], edges[n_bins]
        for i in range(cells.cell_count(X, share, slot)):
            x = peek(X, source + i * hop)
            if low <= x < high:
                place = bin_between(x, edges, scale)
                if n_own:
                    cuda.atomic.add(own, place, 1)
                else:
                    cuda.atomic.add(counts, place, 1)
    cuda.syncthreads()
    for k in range(cuda.threadIdx.x, n_own, cuda.blockDim.x):
        if own[k]:
            cuda.atomic.add(counts, k, own[k])


def count(chunk: Matrix, edges: Array, scale: float) -> Array:
    share, counts = cells.share_out(chunk), chunk.xp.zeros(len(edges) - 1, "i8")
    launch_each(_count, share.n_slots, chunk.data, share, edges, scale, counts)
    return counts
