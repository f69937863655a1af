"""The CPU's part in each step of the search."""

import numpy as np

from cuprep_kernels.neighbors.cpu_search import fill_lists, fill_tally
from cuprep_kernels.neighbors.exact import Lists, RadiusSums, add_list, insert, k_distance
from cuprep_kernels.neighbors.tree import LEAF, home_leaf, sample_spread
from cuprep_kernels.runtime.arrays import Array, read_only, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import for_each, over_rows

__all__ = ["fill_lists", "fill_tally"]

_SUBTREE = 2**14  # rows that one task sorts down to the leaves


def few_queries(width: int) -> int:
    """Return the number of queries up to which a tree costs more to build than it saves."""
    return min(64 * width, 2048)


@cpu_kernel
def _read_keys(X: Array, order: Array, size: int, keys: Array) -> None:
    for start in range(0, len(order), size):
        members, out = order[start : start + size], keys[start:]
        column, widest = 0, 0.0
        for j in range(X.shape[1]):
            spread = sample_spread(X, members, j)
            if spread > widest:
                column, widest = j, spread
        for i in range(len(members)):
            out[i] = X[members[i], column]


def _halve(X: np.ndarray, order: np.ndarray, size: int, smallest: int) -> None:
    """Split each node of `size` rows at its middle, level by level, down to `smallest`."""
    keys = np.empty(len(order), X.dtype)
    while size > smallest:
        _read_keys(X, order, size, keys)
        whole = len(order) // size * size
        if whole:
            places = keys[:whole].reshape(-1, size).argpartition(size // 2, axis=1)
            places += np.arange(0, whole, size)[:, None]
            order[:whole] = order.take(places.ravel())
        if len(order) - whole > size // 2:
            order[whole:] = order[whole:].take(keys[whole:].argpartition(size // 2))
        size //= 2


def arrange(X: np.ndarray, order: np.ndarray, size: int) -> np.ndarray:
    X = read_only(X)
    while size > LEAF:
        smallest = size // 2 if size > _SUBTREE else LEAF
        nodes = [(X, order[rows], size, smallest) for rows in spans(len(order), size)]
        for_each(lambda node: _halve(*node), nodes)
        size = smallest
    return order


@cpu_kernel
def _bound(start: int, stop: int, rows: Array, boxes: Array) -> None:
    for i in range(start * LEAF, stop * LEAF):
        row, low, high = rows[i], boxes[i // LEAF, 0], boxes[i // LEAF, 1]
        for j in range(len(low)):
            low[j] = row[j] if row[j] < low[j] else low[j]
            high[j] = row[j] if row[j] > high[j] else high[j]


def bound_leaves(rows: np.ndarray, boxes: np.ndarray) -> None:
    over_rows(_bound, len(boxes), LEAF * rows.shape[1], rows, boxes)


@cpu_kernel
def _home_leaves(start: int, stop: int, boxes: Array, X: Array, out: Array) -> None:
    for i in range(start, stop):
        out[i] = home_leaf(boxes, X[i])


def home_leaves(boxes: np.ndarray, X: np.ndarray) -> np.ndarray:
    out = np.empty(len(X), np.int32)
    over_rows(_home_leaves, len(X), 16 * X.shape[1], boxes, read_only(X), out)
    return out


@cpu_kernel
def _k_distances(
    start: int, stop: int, lists: Lists, counts: Array, needed: int, k: int, out: Array
) -> None:
    for query in range(start, stop):
        out[query] = k_distance(lists, query, counts, needed, k)


def k_distances(lists: Lists, counts: np.ndarray, needed: int, k: int) -> np.ndarray:
    out = np.empty(len(lists.rows))
    over_rows(_k_distances, *lists.rows.shape, lists, counts, needed, k, out)
    return out


@cpu_kernel
def _add_lists(start: int, stop: int, tally: RadiusSums, lists: Lists) -> None:
    for query in range(start, stop):
        add_list(tally, query, lists)


def add_lists(tally: RadiusSums, lists: Lists) -> None:
    over_rows(_add_lists, *lists.rows.shape, tally, lists)


@cpu_kernel
def _merge(start: int, stop: int, lists: Lists, owners: Array, found: Lists) -> None:
    for i in range(start, stop):
        distances, rows = lists.distances[owners[i]], lists.rows[owners[i]]
        for place in range(found.rows.shape[1]):
            insert(distances, rows, found.distances[i, place], found.rows[i, place])


def merge(lists: Lists, owners: Array, found: Lists) -> None:
    over_rows(_merge, len(owners), found.rows.shape[1] ** 2, lists, owners, found)
