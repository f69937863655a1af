"""From a spanning tree to its dendrogram. These steps are sequential, and run on the host."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.host_loops import host_loop
from cuprep_kernels.runtime.pool import over_rows


@cpu_helper
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@host_loop
def _merge(pairs: Array, parents: Array, sizes: Array, starts: Array) -> None:
    n_rows = len(pairs) + 1
    for i in range(len(pairs)):
        a, b = _root(parents, pairs[i, 0]), _root(parents, pairs[i, 1])
        pairs[i, 0], pairs[i, 1] = min(a, b), max(a, b)
        parents[a] = parents[b] = n_rows + i
        sizes[n_rows + i] = sizes[a] + sizes[b]
    for i in range(len(pairs) - 1, -1, -1):
        starts[pairs[i, 0]] = starts[n_rows + i]
        starts[pairs[i, 1]] = starts[n_rows + i] + sizes[pairs[i, 0]]


def merge(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join the ends of each edge in turn. Node `n + i` is the result of merge `i`, as in SciPy.

    Returns each merge's two nodes, and each node's size and start among the leaves in order.
    """
    pairs, nodes = np.column_stack([left, right]).astype(np.int64), np.arange(2 * len(left) + 1)
    sizes, starts = np.ones_like(nodes), np.zeros_like(nodes)
    _merge(pairs, nodes, sizes, starts)
    return pairs, sizes, starts


@host_loop
def _mark_steps(values: Array, tolerance: float, marks: Array) -> None:
    level = np.inf
    for i in range(len(values)):
        marks[i] = values[i] < level - tolerance
        level = values[i] if marks[i] else level


def steps(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Return each position at which falling values are over `tolerance` below the last such one."""
    marks = np.empty(len(values), bool)
    _mark_steps(values, tolerance, marks)
    return np.flatnonzero(marks)


@host_loop
def _weakest_seams(start: int, stop: int, order: Array, seams: Array, out: Array) -> None:
    for i in range(start, stop):
        row = out[order[i]]
        row[order[i]] = before = after = 1.0
        for j in range(i - 1, -1, -1):
            row[order[j]] = before = min(before, seams[j])
        for j in range(i, len(seams)):
            row[order[j + 1]] = after = min(after, seams[j])


def weakest_seams(order: np.ndarray, seams: np.ndarray) -> np.ndarray:
    """Return, for each two rows, the least of 1 and the `seams` between them in that order."""
    out = np.empty((len(order), len(order)))
    over_rows(_weakest_seams, *out.shape, order, seams, out)
    return out
