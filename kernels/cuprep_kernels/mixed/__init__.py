"""Exact nearest rows among numbers and categories, and votes among those rows.

A squared distance is that of the numbers, plus `weight**2` for each category that differs.
Categories stay one column each, so the cost does not follow how many there are.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors import build_index, empty_lists, others_in, seconds_to_search
from cuprep_kernels.neighbors.exact import Lists
from cuprep_kernels.neighbors.tree import LEAF, Tree
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import costly_op, op

_FEW = 32  # categories: with more, a row's neighbours seldom share its own


class Space(NamedTuple):
    tree: Tree
    leaves: Array  # (leaf, column, row)
    n_numbers: int  # the columns after these hold categories
    penalty: float  # what a category that differs adds to a squared distance


def _as_points(X: Array, codes: Array, weight: float) -> Array:
    """Return the numbers and the codes side by side.

    Codes are only tested for equality. Their scale tells the tree how soon to split on them.
    """
    xp = namespace(X)
    largest = codes.max(axis=1).astype(np.float64)
    points = xp.empty((len(X), X.shape[1] + len(codes)))
    points[:, : X.shape[1]] = X
    points[:, X.shape[1] :] = codes.T * (weight / xp.where(largest > _FEW, largest, 1.0))
    return points


@costly_op(lambda X, codes, *_: seconds_to_search(len(X), len(X), 0, 0) * (1 + len(codes) / 4))
def nearest_mixed(kernels: ModuleType, X: Array, codes: Array, weight: float, k: int) -> Lists:
    """Return each row's `k` nearest others, with ties to the earlier row.

    `codes` has a row for each categorical column, and `weight` is above 0.
    """
    xp, points = namespace(X), _as_points(X, codes, weight)
    tree, kept, stand_ins = build_index(points, k + 1)
    by_leaf = tree.rows.reshape(-1, LEAF, tree.rows.shape[1])[:, :, : points.shape[1]]
    leaves = xp.ascontiguousarray(by_leaf.transpose(0, 2, 1))
    lists = empty_lists(tree, len(tree.ids), k + 1)
    kernels.fill_lists(Space(tree, leaves, X.shape[1], weight * weight), lists)
    squares, rows = others_in(lists, kept, stand_ins)
    return Lists(xp.sqrt(squares), rows)


@op
def vote(kernels: ModuleType, codes: Array, neighbors: Array, seeds: Array, key: int) -> Array:
    """Return, for each column and seed, a neighbour with the commonest code. Ties are drawn."""
    xp = namespace(codes)
    winners = xp.empty((len(codes), len(seeds)), np.int32)
    codes, neighbors = (xp.ascontiguousarray(a.astype(np.int32)) for a in (codes, neighbors))
    kernels.fill_winners(codes, neighbors, seeds, key, winners)
    return winners
