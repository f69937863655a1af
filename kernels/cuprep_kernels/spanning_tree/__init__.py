"""The exact spanning tree of the most similar pairs of rows, in memory of the order of the table.

Rows are finite, C-ordered float64. `search` lists the kinds of gap between them.
"""

from types import ModuleType

import numpy as np

from cuprep_kernels.factorize import group_rows
from cuprep_kernels.neighbors import build_tree
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.dispatch import costly_op, op
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.spanning_tree.boruvka import STRIDES, Edges, Finder, least_tree
from cuprep_kernels.spanning_tree.search import EMPTY, MIXED, Asked, EdgeSearch

BLOCK_CELLS = 2**20  # of a square matrix, that are copied at once


class _Index:
    """Distinct rows in a k-d tree."""

    def __init__(self, kernels: ModuleType, rows: Array, kind: int) -> None:
        self._answer, self._rows, self._kind = kernels.answer, rows, kind
        self._xp = namespace(rows)
        tree = build_tree(rows)
        leaves = tree.rows[:, : rows.shape[1]].reshape(-1, LEAF, rows.shape[1])
        self._leaves, self._boxes = self._xp.ascontiguousarray(leaves.swapaxes(1, 2)), tree.boxes
        ids = to_host(tree.ids)
        self._places = np.argsort(ids)
        self._ids = np.append(ids, ids[-1:].repeat(-len(ids) % LEAF))

    def finder(self, owners: np.ndarray, sign: float = 1.0) -> Finder:
        xp, owners = self._xp, owners[self._ids]
        groups = map(xp.asarray, (self._ids, owners, _node_owners(owners, len(self._boxes))))
        search = EdgeSearch._make([self._leaves, self._boxes, *groups, self._kind, sign])

        def find(rows: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            order = np.argsort(self._places[rows])
            rows, back = rows[order], np.argsort(order)
            asked = Asked(
                xp.asarray(self._places[rows]),
                self._rows[xp.asarray(rows)],
                xp.asarray(limits[order]),
                xp.empty(len(rows), np.int32),
            )
            self._answer(search, asked)
            return to_host(asked.gaps)[back], to_host(asked.partners)[back]

        return find


def _node_owners(owners: np.ndarray, n_nodes: int) -> np.ndarray:
    nodes, by_leaf, n = np.full(n_nodes, EMPTY, np.int32), owners.reshape(-1, LEAF), n_nodes // 2
    is_pure = (by_leaf == by_leaf[:, :1]).all(axis=1)
    nodes[n : n + len(by_leaf)] = np.where(is_pure, by_leaf[:, 0], MIXED)
    while n > 1:
        left, right = nodes[n : 2 * n : 2], nodes[n + 1 : 2 * n : 2]
        nodes[n // 2 : n] = np.where((left == right) | (right == EMPTY), left, MIXED)
        n //= 2
    return nodes


def _diameter(index: _Index, n_rows: int) -> float:
    rows = np.arange(n_rows, dtype=np.int32)
    find, least = index.finder(rows, sign=-1.0), 0.0
    for stride in STRIDES:
        gaps, partners = find(rows[::stride], np.full(len(rows[::stride]), least))
        if gaps.min() < least:  # a row that is farthest from some other is a likely end
            least = find(partners[[gaps.argmin()]], gaps.min(keepdims=True))[0][0]
    return abs(float(least))


@costly_op(lambda rows, *_, **__: 1e-8 * len(rows) * rows.size)
def spanning_tree(kernels: ModuleType, rows: Array, kind: int, *, relative: bool = False) -> Edges:
    """Return the n - 1 edges of the minimum spanning tree, with the gap between each one's rows.

    `relative` divides the gaps by the largest between any two rows.
    """
    groups = group_rows(rows)
    distinct, (firsts, codes) = rows[groups.firsts], map(to_host, groups)
    if (matrix := kernels.all_gaps(distinct, kind)) is None:
        index = _Index(kernels, distinct, kind)
        left, right, gaps = least_tree(len(firsts), index.finder)
    else:
        left, right, gaps = spanning_tree_of_matrix(namespace(matrix).negative(matrix, out=matrix))
    if relative and gaps.any():
        gaps /= _diameter(index, len(firsts)) if matrix is None else -float(matrix.min())
    copies = np.flatnonzero(firsts[codes] != np.arange(len(codes)))
    return Edges(
        np.append(firsts[codes[copies]], firsts[left]),
        np.append(copies, firsts[right]),
        np.append(np.zeros(len(copies)), gaps),
    )


@op
def spanning_tree_of_matrix(kernels: ModuleType, similarities: Array) -> Edges:
    """Return the maximum spanning tree of a symmetric matrix of similarities.

    Its gaps are the entries negated, which loses no bits.
    """
    xp, n_rows = namespace(similarities), len(similarities)

    def finder(owners: np.ndarray) -> Finder:
        groups = xp.asarray(owners)

        def find(rows: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            asked, partners = xp.asarray(rows), xp.empty(len(rows), np.int64)
            for part in spans(len(rows), 1 + BLOCK_CELLS // n_rows):
                is_own = groups[asked[part]][:, None] == groups
                partners[part] = xp.where(is_own, -np.inf, similarities[asked[part]]).argmax(axis=1)
            return -to_host(similarities[asked, partners]), to_host(partners)

        return find

    return least_tree(n_rows, finder)
