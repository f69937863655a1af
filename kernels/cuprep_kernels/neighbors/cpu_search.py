"""The search on the CPU. A packet of queries, one to a vector lane, meets four rows at a time.

The filter sums squared differences, not products. Its error is then relative to the distance
itself, so offsets, fill values and tight clusters cannot blunt it.

Where boxes rule out most of the tree, each packet walks it. Where they do not, `cpu_products`
takes over if rows are long or few; or else blocks of rows are swept against each other, and each
distance serves both of its rows.
"""

import operator
from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple, TypeVar

import numpy as np

from cuprep_kernels.neighbors.cpu_postings import search_postings
from cuprep_kernels.neighbors.cpu_products import Wanted, multiply
from cuprep_kernels.neighbors.exact import (
    MANHATTAN,
    TIE,
    Lists,
    Queries,
    RadiusSums,
    add_row,
    clear,
    filter_limit,
    insert,
    no_lists,
    no_tally,
)
from cuprep_kernels.neighbors.postings import Postings
from cuprep_kernels.neighbors.tree import LEAF, Tree
from cuprep_kernels.neighbors.walking import advance, measure
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import fold, for_each
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.settings import thread_count

Result = TypeVar("Result")

_TASK_ROWS = 32 * LEAF
_TASK_CELLS = 2**34  # the most that a task may come to compare, so that Ctrl-C is heard
_LEAST_TO_PROBE = 512  # queries
_LARGE_TREE = 2**20  # cells, from which a probe pays for fewer
_PRUNED_SHARE = 0.4  # of the leaves, visited by a sample of walks
_PRODUCT_ROWS = 400  # to a needed place, in a narrow table: see `_products_pay`
_WIDE = 128
_BLOCK_CELLS = 2**17


class NeighborSearch(NamedTuple):
    tree: Tree
    queries: Queries
    limits: Array  # of the filter, for each query in its sorted place
    lists: Lists
    tally: RadiusSums
    needed: int
    metric: int


@cpu_helper
def _step(gap: simd.Vector, total: simd.Vector, metric: int) -> simd.Vector:
    if metric == MANHATTAN:
        return simd.add(simd.absolute(gap), total)
    return simd.multiply_add(gap, gap, total)


@cpu_helper
def _load_packet(search: NeighborSearch, first: int, packet: Array) -> None:
    lanes = simd.lanes(packet)
    for lane in range(lanes):
        row = search.queries.rows[first + lane]
        for j in range(len(row)):
            packet[j * lanes + lane] = row[j]


@cpu_helper
def _offer(search: NeighborSearch, query: int, distance: float, row: int) -> None:
    """Add a row to a query's list or tally. Both are given by their sorted places."""
    owner = search.queries.ids[query]
    if len(search.tally.radii):
        add_row(search.tally, owner, distance, search.tree.ids[row])
    else:
        distances = search.lists.distances[owner]
        insert(distances, search.lists.rows[owner], distance, search.tree.ids[row])
        radius = distances[search.needed - 1] * TIE
        search.limits[query] = filter_limit(radius, search.tree.rows, search.metric)


@cpu_helper
def _survivors(score: simd.Vector, limits: Array, first: int, row: int, mutual: bool) -> int:
    limit = simd.load(limits, first)
    return simd.at_most(
        score, simd.maximum(limit, simd.broadcast(limits, row)) if mutual else limit
    )


@cpu_helper
def _compare(
    search: NeighborSearch,
    first: int,
    packet: Array,
    scores: Array,
    start: int,
    stop: int,
    mutual: bool,
) -> None:
    """Compare a packet with some rows. If `mutual`, those rows are queries too."""
    rows, limits, metric = search.tree.rows, search.limits, search.metric
    lanes, step = simd.lanes(rows), rows.shape[1]
    for top in range(start, stop, 4):
        c0 = c1 = c2 = c3 = simd.zeros(rows)
        for j in range(search.tree.boxes.shape[2]):
            x, cell = simd.load(packet, j * lanes), top * step + j
            c0 = _step(simd.subtract(x, simd.broadcast(rows, cell)), c0, metric)
            c1 = _step(simd.subtract(x, simd.broadcast(rows, cell + step)), c1, metric)
            c2 = _step(simd.subtract(x, simd.broadcast(rows, cell + 2 * step)), c2, metric)
            c3 = _step(simd.subtract(x, simd.broadcast(rows, cell + 3 * step)), c3, metric)
        if not (
            _survivors(c0, limits, first, top, mutual)
            | _survivors(c1, limits, first, top + 1, mutual)
            | _survivors(c2, limits, first, top + 2, mutual)
            | _survivors(c3, limits, first, top + 3, mutual)
        ):
            continue
        simd.store(scores, 0, c0)
        simd.store(scores, lanes, c1)
        simd.store(scores, 2 * lanes, c2)
        simd.store(scores, 3 * lanes, c3)
        for row in range(top, min(top + 4, stop)):
            score = simd.load(scores, (row - top) * lanes)
            theirs = simd.at_most(score, simd.load(limits, first))
            its = simd.at_most(score, simd.broadcast(limits, row)) if mutual else 0
            survivors = theirs | its
            while survivors:
                lane = lowest_bit(survivors)
                survivors &= survivors - 1
                distance = measure(search.queries.rows, first + lane, rows, row, metric)
                if theirs >> lane & 1:
                    _offer(search, first + lane, distance, row)
                if its >> lane & 1:
                    _offer(search, row, distance, first + lane)


@cpu_helper
def _reaches(search: NeighborSearch, first: int, packet: Array, box: Array) -> bool:
    """Return whether the box is within the limit of any query of the packet."""
    total = zero = simd.zeros(packet)
    width = box.shape[1]
    for j in range(width):
        x = simd.load(packet, j * simd.lanes(packet))
        below = simd.subtract(simd.broadcast(box, j), x)
        above = simd.subtract(x, simd.broadcast(box, width + j))
        total = _step(simd.maximum(simd.maximum(below, above), zero), total, search.metric)
    return simd.at_most(total, simd.load(search.limits, first)) != 0


@cpu_kernel
def _set_limits(search: NeighborSearch, start: int, stop: int) -> None:
    for query in range(start, stop):
        radii = search.tally.radii
        radius = radii[search.queries.ids[query]] * TIE if len(radii) else np.inf
        search.limits[query] = filter_limit(radius, search.tree.rows, search.metric)


@cpu_kernel
def _walk(search: NeighborSearch, start: int, stop: int, packet: Array, scores: Array) -> int:
    """Walk the tree for some queries, and return the number of leaves visited."""
    boxes, n_rows, lanes = search.tree.boxes, len(search.tree.ids), simd.lanes(packet)
    n_leaves, visited = len(boxes) // 2, 0
    for first in range(start, stop, lanes):
        _load_packet(search, first, packet)
        home = search.queries.homes[min(first + lanes // 2, stop - 1)]
        step = level = 0
        while step < n_leaves:
            leaf = (home ^ step) >> level << level
            box = boxes[(n_leaves + leaf) >> level]
            near = leaf * LEAF < n_rows and _reaches(search, first, packet, box)
            if near and level == 0:
                last = min(leaf * LEAF + LEAF, n_rows)
                _compare(search, first, packet, scores, leaf * LEAF, last, np.bool_(False))
                visited += 1
            step, level = advance(step, level, near and level > 0)
    return visited


@cpu_kernel
def _sweep(
    search: NeighborSearch, start: int, stop: int, packet: Array, scores: Array, low: int, high: int
) -> None:
    """Compare a block of rows with itself or a later one, so that no padding is offered."""
    for first in range(start, stop, simd.lanes(packet)):
        _load_packet(search, first, packet)
        middle = first if low == start else low  # its own rows are the nearest, so they go first
        for begin, end in ((middle, high), (low, middle)):
            _compare(search, first, packet, scores, begin, end, low != start)


def _start(search: NeighborSearch, start: int, stop: int) -> None:
    clear(search.lists, search.tally, search.queries.ids[start:stop])
    _set_limits(search, start, stop)


def _run(
    kernel: Callable[..., Result], search: NeighborSearch, queries: slice, *args: int
) -> Result:
    rows = search.tree.rows
    lanes = simd.n_lanes(rows.dtype)
    scratch = simd.aligned_zeros((rows.shape[1] + 4) * lanes, rows.dtype)
    return kernel(search, queries.start, queries.stop, scratch[4 * lanes :], scratch, *args)


def _walk_all(search: NeighborSearch, pieces: list[slice]) -> int:
    def task(queries: slice) -> int:
        _start(search, queries.start, queries.stop)
        return _run(_walk, search, queries)

    return fold(task, operator.add, pieces)


def _tasks(search: NeighborSearch) -> list[slice]:
    n_queries = len(search.queries.ids)
    rows = min(_TASK_ROWS, _TASK_CELLS // search.tree.rows.size, max(n_queries // 16, 8 * LEAF))
    return spans(n_queries, max(1, rows // LEAF) * LEAF)


def _tree_prunes(search: NeighborSearch) -> bool:
    n_queries, lanes = len(search.queries.ids), simd.n_lanes(search.tree.rows.dtype)
    least = _LEAST_TO_PROBE if search.tree.size < _LARGE_TREE else 2 * LEAF
    if search.tree.is_flat or n_queries < least:
        return not search.tree.is_flat
    n_probes = min(max(n_queries // 2048, 2), 8)
    firsts = [n_queries * (2 * i + 1) // (2 * n_probes + 1) // LEAF * LEAF for i in range(n_probes)]
    visited = _walk_all(search, [slice(first, first + lanes) for first in firsts])
    return visited * LEAF < _PRUNED_SHARE * len(search.tree.ids) * n_probes


def _sweep_all(search: NeighborSearch) -> None:
    """Compare every pair of blocks.

    In round `r`, block `a` meets block `a ^ r`. No block is in two pairs, so nothing locks.
    """
    n_rows = len(search.tree.ids)
    wanted = max(16, 4 * thread_count(), search.tree.rows.size // _BLOCK_CELLS)
    n_rounds = 1 << (min(wanted, n_rows // (4 * LEAF)) - 1).bit_length()
    blocks = spans(n_rows, ceil_div(n_rows, n_rounds * LEAF) * LEAF)
    _start(search, 0, n_rows)
    with Progress(n_rounds) as progress:
        for r in range(n_rounds):
            pairs = [(blocks[a ^ r], block) for a, block in enumerate(blocks) if a ^ r <= a]
            for_each(lambda pair: _run(_sweep, search, pair[0], pair[1].start, pair[1].stop), pairs)
            progress.reach(r + 1)


def _products_pay(search: NeighborSearch) -> bool:
    """Return whether to search by matrix products.

    They filter float32 rows more slowly, and leave several times fewer pairs to measure.
    """
    rows = search.tree.rows
    if search.metric == MANHATTAN:
        return False
    if rows.dtype == np.float64 and 2 * rows.shape[1] >= _WIDE:
        return True
    if rows.shape[1] >= _WIDE and search.queries.rows is not rows:  # no distance would serve twice
        return True
    return len(rows) < _PRODUCT_ROWS * search.needed * (1 + rows.shape[1] / _WIDE)


def _limits(queries: Queries) -> np.ndarray:
    return np.full(len(queries.rows), -1, queries.rows.dtype)  # padding finds nothing


def _fill(search: NeighborSearch) -> None:
    tree, queries = search.tree, search.queries
    if _tree_prunes(search):
        _walk_all(search, _tasks(search))
    elif _products_pay(search):
        clear(search.lists, search.tally, queries.ids)
        wanted = Wanted(search.lists, search.tally, search.needed, search.metric)
        if len(blunt := multiply(tree, queries, wanted)):
            queries = queries.subset(blunt)
            search = search._replace(queries=queries, limits=_limits(queries))
            _walk_all(search, _tasks(search))
    elif queries.rows is tree.rows and not tree.is_flat:
        _sweep_all(search)
    else:
        _walk_all(search, _tasks(search))


@singledispatch
def _find(tree: Tree, queries: Queries, out: Wanted) -> None:
    _fill(NeighborSearch(tree, queries, _limits(queries), *out))


_find.register(Postings, search_postings)


def fill_lists(tree: Tree, queries: Queries, lists: Lists, needed: int, metric: int) -> None:
    _find(tree, queries, Wanted(lists, no_tally(np), needed, metric))


def fill_tally(tree: Tree, queries: Queries, tally: RadiusSums, metric: int) -> None:
    _find(tree, queries, Wanted(no_lists(np), tally, 1, metric))
