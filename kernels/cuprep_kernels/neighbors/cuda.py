"""The GPU's part in each step of the search."""

from functools import singledispatch

import numpy as np

from cuprep_kernels.neighbors import cuda_sweep, plain
from cuprep_kernels.neighbors.cuda_walk import walk
from cuprep_kernels.neighbors.exact import (
    Lists,
    Queries,
    RadiusSums,
    add_list,
    k_distance,
    no_lists,
    no_tally,
)
from cuprep_kernels.neighbors.postings import Postings
from cuprep_kernels.neighbors.tree import LEAF, Tree, home_leaf, sample_spread
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()

_LEVELS_A_SORT = 2


def few_queries(width: int) -> int:
    """Return 0, so that a tree is always built: the walk and the sweep both need sorted rows."""
    return 0


@gpu_kernel
def _spreads(X: Array, order: Array, size: int, out: Array) -> None:
    node, column = divmod(cuda.grid(1), X.shape[1])
    if node < len(out):
        out[node, column] = sample_spread(X, order[node * size : node * size + size], column)


@gpu_kernel
def _sort_keys(X: Array, order: Array, level: int, columns: Array, keys: Array) -> None:
    """Write sort keys that hold the node, the value as an ordered 32-bit integer, and the place.

    They are in that order from the top bit down.
    """
    i = cuda.grid(1)
    if i < len(order):
        node = i >> level
        value = X[order[i], columns[node]] - X[order[node << level], columns[node]]
        bits = np.int64(np.float32(value).view(np.int32))
        ordered = bits + 2**31 if bits >= 0 else -1 - bits
        keys[i] = (node << 32 | ordered) << level | i - (node << level)


@gpu_kernel
def _permute(order: Array, level: int, keys: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(order):
        out[i] = order[(i >> level << level) + (keys[i] & (1 << level) - 1)]


def arrange(X: Array, order: Array, size: int) -> Array:
    """Return the rows' order in the tree.

    One radix sort orders every node of a level by that node's widest column.
    """
    xp, n_rows = namespace(X), len(order)
    keys, spare = xp.empty(n_rows, np.int64), xp.empty_like(order)
    while size > LEAF:
        level = size.bit_length() - 1
        spreads = xp.empty((ceil_div(n_rows, size), X.shape[1]))
        launch_each(_spreads, spreads.size, X, order, size, spreads)
        launch_each(_sort_keys, n_rows, X, order, level, spreads.argmax(axis=1), keys)
        keys.sort()
        launch_each(_permute, n_rows, order, level, keys, spare)
        order, spare = spare, order
        size >>= _LEVELS_A_SORT if size > 64 * LEAF else 1
    return order


@gpu_kernel
def _bound(rows: Array, boxes: Array) -> None:
    leaf, j = divmod(cuda.grid(1), boxes.shape[2])
    if leaf < len(boxes):
        low = high = rows[leaf * LEAF, j]
        for i in range(leaf * LEAF, leaf * LEAF + LEAF):
            low, high = min(low, rows[i, j]), max(high, rows[i, j])
        boxes[leaf, 0, j], boxes[leaf, 1, j] = low, high


def bound_leaves(rows: Array, boxes: Array) -> None:
    launch_each(_bound, boxes.size // 2, rows, boxes)


@gpu_kernel
def _home_leaves(boxes: Array, X: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(X):
        out[i] = home_leaf(boxes, X[i])


def home_leaves(boxes: Array, X: Array) -> Array:
    out = namespace(X).empty(len(X), np.int32)
    launch_each(_home_leaves, len(X), boxes, X, out)
    return out


@singledispatch
def fill_lists(tree: Tree, queries: Queries, lists: Lists, needed: int, metric: int) -> None:
    """Walk the tree while that is cheap. Sweep the queries left over, on the tensor cores.

    The two suit opposite tables: a tight cluster far from the centre defeats the sweep's
    float16, and is what a tree finds at once. What the sweep gives up on walks to the end.
    Both fill whole lists, however few places are needed.
    """
    xp, tally = namespace(tree.ids), no_tally(namespace(tree.ids))
    budget = cuda_sweep.leaves_worth_walking(tree, lists, metric)
    if budget is not None:
        unfinished = xp.flatnonzero(walk(tree, queries, lists, tally, metric, budget))
        if not len(unfinished):
            return
        queries = queries.subset(unfinished)
        unfinished = xp.flatnonzero(cuda_sweep.sweep(tree, queries, lists, metric, budget * LEAF))
        if not len(unfinished):
            return
        queries = queries.subset(unfinished)
    walk(tree, queries, lists, tally, metric)


@singledispatch
def fill_tally(tree: Tree, queries: Queries, tally: RadiusSums, metric: int) -> None:
    walk(tree, queries, no_lists(namespace(tree.ids)), tally, metric)


fill_lists.register(Postings, plain.fill_lists)
fill_tally.register(Postings, plain.fill_tally)


@gpu_kernel
def _k_distances(lists: Lists, counts: Array, needed: int, k: int, out: Array) -> None:
    query = cuda.grid(1)
    if query < len(out):
        out[query] = k_distance(lists, query, counts, needed, k)


def k_distances(lists: Lists, counts: Array, needed: int, k: int) -> Array:
    out = namespace(counts).empty(len(lists.rows))
    launch_each(_k_distances, len(out), lists, counts, needed, k, out)
    return out


@gpu_kernel
def _add_lists(tally: RadiusSums, lists: Lists) -> None:
    query = cuda.grid(1)
    if query < len(lists.rows):
        add_list(tally, query, lists)


def add_lists(tally: RadiusSums, lists: Lists) -> None:
    launch_each(_add_lists, len(lists.rows), tally, lists)
