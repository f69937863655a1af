"""The tree search on the GPU. A warp walks the tree together, with one query in each thread.

As on the CPU, the filter sums differences, so its error is relative to the distance itself.
"""

import math

import numpy as np
from numba import float64, int32

from cuprep_kernels.neighbors.exact import (
    MANHATTAN,
    NO_ROW,
    TIE,
    Lists,
    Queries,
    RadiusSums,
    add_row,
    filter_limit,
    insert,
)
from cuprep_kernels.neighbors.tree import LEAF, Tree
from cuprep_kernels.neighbors.walking import advance, measure
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.intrinsics import load_four, lowest_bit
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.progress import Progress

cuda = gpu.import_cuda()

_ALL_LANES = 0xFFFFFFFF
_BLOCK = 64
_SHARED_LENGTH = 24  # longer lists stay in global memory
_LAUNCH_CELLS = 2**42  # the most that a launch may come to compare, so that Ctrl-C is heard


@gpu_helper
def _step(gap: float, total: float, metric: int) -> float:
    return total + abs(gap) if metric == MANHATTAN else cuda.fma(gap, gap, total)


@gpu_helper
def _box_score(query: Array, box: Array, metric: int) -> float:
    total = zero = box.dtype.type(0)
    for j in range(box.shape[1]):
        total = _step(max(box[0, j] - query[j], query[j] - box[1, j], zero), total, metric)
    return total


@gpu_helper
def _survivors(query: Array, leaf: Array, limit: float, metric: int) -> int:
    """Return a bit for each row that the filter lets by, in a leaf stored by columns."""
    scores = cuda.local.array(LEAF, leaf.dtype)
    for i in range(LEAF):
        scores[i] = 0
    for j in range(len(leaf)):
        x = query[j]
        if metric == MANHATTAN:  # outside the loop, which then unrolls with no branch
            _add_column(x, leaf, j, scores, MANHATTAN)
        else:
            _add_column(x, leaf, j, scores, not MANHATTAN)
    bits = 0
    for i in range(LEAF):
        bits |= (scores[i] <= limit) << i
    return bits


@gpu_helper
def _add_column(x: float, leaf: Array, j: int, scores: Array, metric: int) -> None:
    for i in range(0, LEAF, 4):
        four = load_four(leaf, j * LEAF + i)
        for s in range(4):
            scores[i + s] = _step(x - four[s], scores[i + s], metric)


@gpu_kernel
def _walk(
    tree: Tree,
    leaves: Array,
    queries: Queries,
    columns: Array,
    lists: Lists,
    tally: RadiusSums,
    metric: int,
    budget: int,
    start: int,
    unfinished: Array,
) -> None:
    near_distances = cuda.shared.array((_SHARED_LENGTH, _BLOCK), float64)
    near_rows = cuda.shared.array((_SHARED_LENGTH, _BLOCK), int32)
    me, place, n_queries = cuda.threadIdx.x, start + cuda.grid(1), len(queries.ids)
    if place - cuda.laneid >= n_queries:
        return
    owner, query = queries.ids[min(place, n_queries - 1)], columns[:, place]
    home = queries.homes[min(place - cuda.laneid + 16, n_queries - 1)]
    summing, length = len(tally.radii) > 0, lists.rows.shape[1]
    distances, rows = near_distances[:length, me], near_rows[:length, me]
    if length > _SHARED_LENGTH:
        distances, rows = lists.distances[owner], lists.rows[owner]
    limit = leaves.dtype.type(-1)  # a spare thread votes, and finds nothing
    if place < n_queries:
        for i in range(length):
            distances[i], rows[i] = math.inf, NO_ROW
        radius = tally.radii[owner] * TIE if summing else math.inf
        limit = leaves.dtype.type(filter_limit(radius, tree.rows, metric))

    n_leaves, step, level = len(tree.boxes) // 2, 0, 0
    while step < n_leaves and budget > 0:
        leaf = (home ^ step) >> level << level
        box = tree.boxes[(n_leaves + leaf) >> level]
        near = leaf < len(leaves) and cuda.any_sync(
            _ALL_LANES, _box_score(query, box, metric) <= limit
        )
        if near and level == 0:
            budget -= 1
            bits = _survivors(query, leaves[leaf], limit, metric)
            bits &= (1 << min(LEAF, len(tree.ids) - leaf * LEAF)) - 1
            while bits:
                row = leaf * LEAF + lowest_bit(bits)
                bits &= bits - 1
                distance = measure(queries.rows, place, tree.rows, row, metric)
                if summing:
                    add_row(tally, owner, distance, tree.ids[row])
                else:
                    insert(distances, rows, distance, tree.ids[row])
                    limit = leaves.dtype.type(
                        filter_limit(distances[length - 1], tree.rows, metric)
                    )
        step, level = advance(step, level, near and level > 0)

    if place < n_queries:
        unfinished[place] = step < n_leaves
        if not summing and length <= _SHARED_LENGTH:
            for i in range(length):
                lists.distances[owner, i], lists.rows[owner, i] = distances[i], rows[i]


def walk(
    tree: Tree, queries: Queries, lists: Lists, tally: RadiusSums, metric: int, budget: int = NO_ROW
) -> Array:
    """Fill the lists or the tally. Returns which queries had more than `budget` leaves to visit."""
    xp, width, n_queries = namespace(tree.ids), tree.boxes.shape[2], len(queries.ids)
    by_leaf = tree.rows.reshape(-1, LEAF, tree.rows.shape[1])[:, :, :width]
    leaves = xp.ascontiguousarray(by_leaf.transpose(0, 2, 1))
    columns = xp.ascontiguousarray(queries.rows[:, :width].T)
    unfinished = xp.empty(n_queries, np.uint8)
    cells_a_query = min(budget, len(leaves)) * LEAF * width
    enough = gpu.current().n_multiprocessors * 4096
    batches = spans(n_queries, max(enough, _LAUNCH_CELLS // cells_a_query // _BLOCK * _BLOCK))
    with Progress(n_queries) as progress:
        for batch in batches:
            if batch.start:
                gpu.synchronize()
                progress.reach(batch.start)
            arguments = tree, leaves, queries, columns, lists, tally, metric, budget, batch.start
            gpu.launch_each(_walk, batch.stop - batch.start, *arguments, unfinished, block=_BLOCK)
    return unfinished
