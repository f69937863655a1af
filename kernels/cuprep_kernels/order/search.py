"""Narrows each wanted rank to ever smaller buckets. The host plans, and kernels read the cells."""

from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.order.buckets import (
    COLLECT,
    SKIP,
    BucketCounts,
    BucketTree,
    Grid,
    fitted_grid,
    keys_of,
    rough_edges,
    values_of,
)
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host

_LEAST_BUCKETS = 1000  # at a power of two, all columns would share the same sets of the cache
_FIRST_SLOTS = 10**6
_NODE_SLOTS = 2**16
_LEAST_ROOM = 64


class _Targets(NamedTuple):
    """The ranks still sought, and the bucket that holds each."""

    place: np.ndarray  # in the flat result
    column: np.ndarray
    rank: np.ndarray  # within the bucket
    slot: np.ndarray
    size: np.ndarray
    low: np.ndarray  # the bucket's bounds as keys, which are rough for a first bucket
    high: np.ndarray

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(field[chosen] for field in self))

    def buckets(self) -> tuple[Self, np.ndarray]:
        """Return one target for each bucket, by column and value, and each target's bucket."""
        _, first, bucket = np.unique(self.slot, return_index=True, return_inverse=True)
        return self.where(first), bucket


def select(
    kernels: ModuleType,
    X: Matrix | PartitionedMatrix,
    summary: Moments,
    sample: np.ndarray,
    ranks: np.ndarray,
    room: int,
) -> np.ndarray:
    """Return `order_statistics`, given a sorted sample of each column and `room` for candidates."""
    values = np.where(ranks == 0, summary.low, summary.high)
    values[:, summary.n_values == 0] = np.nan
    is_inner = (ranks > 0) & (ranks < summary.n_values - 1) & (summary.low < summary.high)
    if not is_inner.any():
        return values
    n_buckets = min(max(_LEAST_BUCKETS, 16 * len(ranks)), X.n_rows // 32)
    grid = fitted_grid(sample, n_buckets, min(kernels.MOST_SLOTS, _FIRST_SLOTS // X.n_columns))
    targets = _first_targets(to_host(kernels.count(X, grid)), grid, summary, ranks, is_inner)
    if grid.parts == 3:
        bucket, part = np.divmod(targets.slot, 3)
        values.flat[targets.place[part == 1]] = grid.pivots[bucket[part == 1]]
        targets = targets.where(part != 1)
    tree = BucketTree(np.zeros(grid.n_slots, np.int32), np.zeros((1, 4), np.int64), 1)
    while len(targets.place):
        fits = _fit(targets, max(room, _LEAST_ROOM))
        small, large = targets.where(fits), targets.where(~fits)
        positions, capacity = _positions(small)
        tree, n_slots = _grown(tree, small, large)
        candidates, tally = kernels.sift(X, grid, tree, n_slots, capacity)
        places = X.xp.asarray(small.column), X.xp.asarray(positions)
        values.flat[small.place], *counted = to_host_together(candidates[places], *tally)
        del candidates
        targets = _narrowed(large, tree, n_slots, BucketCounts._make(counted))
        is_single = targets.low == targets.high
        values.flat[targets.place[is_single]] = values_of(targets.low[is_single])
        targets = targets.where(~is_single)
    return values


def _locate(counts: np.ndarray, start: np.ndarray, rank: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rank within its bucket, the slot and the size for ranks counted from `start`."""
    before = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    overall = before[start] + rank
    slot = np.searchsorted(before, overall, side="right") - 1
    return overall - before[slot], slot, before[slot + 1] - before[slot]


def _first_targets(
    counts: np.ndarray, grid: Grid, summary: Moments, ranks: np.ndarray, is_inner: np.ndarray
) -> _Targets:
    place = np.flatnonzero(is_inner)
    column = place % ranks.shape[1]
    start = column * (2 * grid.half + 1)
    rank, slot, size = _locate(counts, start * grid.parts, ranks[is_inner])
    edges = rough_edges(grid, column, slot // grid.parts - start + np.arange(2)[:, None])
    low, high = keys_of(np.sort(edges.clip(summary.low[column], summary.high[column]), axis=0))
    return _Targets(place, column, rank, slot, size, low, high)


def _fit(targets: _Targets, room: int) -> np.ndarray:
    """Return which targets to collect: the smallest buckets of each column, up to `room` cells."""
    buckets, bucket = targets.buckets()
    order = np.lexsort([buckets.size, buckets.column])
    fits = np.empty(len(order), bool)
    fits[order] = _cells_before(buckets.where(order)) + buckets.size[order] <= room
    return fits[bucket]


def _cells_before(buckets: _Targets) -> np.ndarray:
    """Return how many cells the earlier of these buckets hold in each one's column."""
    before = np.cumsum(buckets.size) - buckets.size
    return before - before[np.searchsorted(buckets.column, buckets.column)]


def _positions(targets: _Targets) -> tuple[np.ndarray, int]:
    """Return each target's place among its column's sorted candidates, and the most candidates."""
    buckets, bucket = targets.buckets()
    before = _cells_before(buckets)
    return before[bucket] + targets.rank, int((before + buckets.size).max(initial=1))


def _grown(tree: BucketTree, small: _Targets, large: _Targets) -> tuple[BucketTree, int]:
    """Return a tree that collects small buckets and splits large ones, and its new slot count."""
    buckets, _ = large.buckets()
    n_open, first_open = len(buckets.slot), len(tree.nodes)
    n_bits = min(max((_NODE_SLOTS // max(n_open, 1)).bit_length(), 4), 10)
    span = (buckets.high - buckets.low).view(np.uint64)
    shift = np.maximum(np.frexp(span.astype(np.float64))[1] - n_bits, 0)
    start = len(tree.links) + (np.arange(n_open) << n_bits)
    links = np.concatenate([tree.links.clip(SKIP), np.zeros(n_open << n_bits, np.int32)])
    links[small.slot], links[buckets.slot] = COLLECT, first_open + np.arange(n_open)
    nodes = np.column_stack([start, buckets.low, buckets.high, shift])
    return BucketTree(links, np.concatenate([tree.nodes, nodes]), first_open), n_open << n_bits


def _narrowed(targets: _Targets, tree: BucketTree, n_slots: int, tally: BucketCounts) -> _Targets:
    """Return the targets in their buckets of the nodes just counted, now with true bounds."""
    node, first_slot = tree.links[targets.slot], len(tree.links) - n_slots
    start, low, high, shift = tree.nodes[node].T
    rank, slot, size = _locate(tally.counts, start - first_slot, targets.rank)
    slot += first_slot
    least, most = tally.least[node - tree.first_open], tally.most[node - tree.first_open]
    # Offsets between keys can pass 2**63. They wrap, and wrap back when they are added.
    bucket, span = slot - start, (high - low).view(np.uint64)
    end = ((bucket + 1) << shift) - 1
    bounds = np.array(
        [
            np.where(bucket == 0, least, low + (bucket << shift)),
            np.where(end.view(np.uint64) >= span, most, low + end),
        ]
    )
    return _Targets(targets.place, targets.column, rank, slot, size, *bounds.clip(least, most))
