"""The two passes over a Dask partition. A table in memory is simply sorted, column by column."""

import numpy as np

from cuprep_kernels.grouped import counts_of
from cuprep_kernels.order.buckets import (
    COLLECT,
    FARTHEST,
    SKIP,
    BucketCounts,
    BucketTree,
    Grid,
    empty_tally,
    keys_of,
    slot_about,
)
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import map_batches
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host


def _slots(j: int, column: Array, grid: Grid) -> Array:
    """Return the slot of each cell's `first_bucket`."""
    xp, half, one = namespace(column), grid.half, column.dtype.type(1)
    distances = column - grid.centre[j]
    widths = (xp.minimum(xp.abs(distances) * grid.scale[j], FARTHEST) + one).astype(np.float32)
    inward = np.float32(half - 0.5) / widths
    places = xp.where(distances < 0, inward, np.float32(2 * half - 1) - inward + np.float32(0.75))
    buckets = xp.where(column == column, places, 2 * half).astype(np.int64) + j * (2 * half + 1)
    if grid.parts == 1:
        return buckets
    return slot_about(column, xp.asarray(grid.pivots)[buckets], buckets)


def count(X: Matrix, grid: Grid) -> Array:
    own = grid.n_slots // X.n_columns

    def count_column(j: int, column: Array) -> Array:
        return counts_of(_slots(j, column, grid) - j * own, own)

    def count_batch(columns: list[int], batch: Array) -> list[Array]:
        return list(map(count_column, columns, batch))

    return X.xp.concatenate(map_batches(count_batch, X, range(X.n_columns)))


def _slots_in_nodes(keys: Array, nodes: Array) -> Array:
    """Return `slot_in_node` for each key, given the fields of its node."""
    start, low, high, shift = nodes.T
    offsets = (namespace(keys).clip(keys, low, high) - low).astype(np.uint64)
    return start + (offsets >> shift.astype(np.uint64)).astype(np.int64)


def sift(
    X: Matrix, grid: Grid, tree: BucketTree, n_slots: int, capacity: int
) -> tuple[Array, BucketCounts]:
    xp, tally = X.xp, empty_tally(tree, n_slots, np)
    links, nodes = xp.asarray(tree.links), xp.asarray(tree.nodes)
    out = xp.full((X.n_columns, capacity), np.inf, X.dtype)
    for j in range(X.n_columns):
        column = dense(X.columns(slice(j, j + 1)))[:, 0]
        found, keys = links[_slots(j, column, grid)], keys_of(column.astype(np.float64))
        while len(inner := xp.flatnonzero((found > SKIP) & (found < tree.first_open))):
            found[inner] = links[_slots_in_nodes(keys[inner], nodes[found[inner]])]
        collected = xp.sort(column[found == COLLECT])
        out[j, : len(collected)] = collected
        keys, opened = to_host(keys[found > SKIP]), to_host(found[found > SKIP])
        np.add.at(tally.counts, _slots_in_nodes(keys, tree.nodes[opened]) - len(links) + n_slots, 1)
        np.minimum.at(tally.least, opened - tree.first_open, keys)
        np.maximum.at(tally.most, opened - tree.first_open, keys)
    return out, tally


def search_rows(ordered: Array, probes: list[np.ndarray], side: str) -> Array:
    xp, pairs = namespace(ordered), zip(ordered, probes, strict=True)
    return xp.concatenate([xp.searchsorted(row, xp.asarray(own), side) for row, own in pairs])
