"""The importance of columns to a forest of scikit-learn's trees, judged on held-out rows.

A split earns the product of two differences between its sides: in the rows that grew the tree,
and in others. For an unrelated column that is zero on average, however many values it has.
"""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
import sklearn
from scipy.special import chdtri
from sklearn.tree import ExtraTreeRegressor

from cuprep_kernels.runtime.pool import fold

_TREE_ROWS = 2**13  # grow a tree, and as many judge it
_FEW_ROWS = 2**8  # too few to find an interaction unless each split tries every column
_MOST_LEAVES = 64
_LEAST_LEAF = 3
_ORDER_LEVEL = 0.01
_THREAD_CELLS = 2**15  # a smaller tree mostly holds the GIL


class ForestData(NamedTuple):
    cells: np.ndarray  # float32 ranks, or codes from 0
    n_levels: np.ndarray  # of each nominal column, and 0 for the others
    target: np.ndarray  # ranks, or classes from 0
    n_classes: int  # 0 for ranks

    def narrowed(self, columns: np.ndarray) -> "ForestData":
        return self._replace(cells=self.cells.take(columns, 1), n_levels=self.n_levels[columns])


def importances(sample: ForestData, n_trees: int, rng: np.random.Generator) -> np.ndarray:
    """A row for each tree: the share of the target's variance that each column explains."""
    at_once = n_trees if sample.cells.size > _THREAD_CELLS else 1
    return np.array(
        fold(lambda own: [_tree(sample, own)], operator.iadd, rng.spawn(n_trees), at_once)
    )


def _tree(sample: ForestData, rng: np.random.Generator) -> np.ndarray:
    n_rows, width = sample.cells.shape
    rows = rng.choice(n_rows, min(n_rows, 2 * _TREE_ROWS), replace=False)
    X, y, half = sample.cells.take(rows, 0), sample.target[rows], len(rows) // 2
    if sample.n_classes:  # the variance of random class scores is, on average, Gini's impurity
        y = rng.normal(size=sample.n_classes)[y]
    y = (y - y.mean()) / y.std() if np.ptp(y) else np.zeros(len(y))
    if len(nominal := np.flatnonzero(sample.n_levels)):
        X[:, nominal] = _in_order(X[:, nominal], sample.n_levels[nominal], y[:half], rng)
    tree = ExtraTreeRegressor(
        max_features=width if half <= _FEW_ROWS else math.ceil(width / 2),
        min_samples_leaf=max(_LEAST_LEAF, half // _MOST_LEAVES),
        random_state=int(rng.integers(2**32)),
    )
    with sklearn.config_context(skip_parameter_validation=True):
        tree.fit(X[:half], y[:half], check_input=False)
    return _earnings(tree.tree_, X[half:], y[half:])


def _in_order(
    codes: np.ndarray, n_levels: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A number for each category: its mean of `y`, which the first rows have.

    Where those means differ only by chance it is random, or noise would take over the tree.
    """
    starts, size = np.cumsum(n_levels) - n_levels, int(n_levels.sum())
    places = codes.astype(np.intp) + starts
    seen, centred = places[: len(y)].ravel(), y - y.mean()
    counts = np.bincount(seen, minlength=size)
    sums = np.bincount(seen, centred.repeat(len(starts)), size)
    between = np.add.reduceat(sums**2 / np.maximum(counts, 1), starts)
    dof = np.maximum(np.add.reduceat(np.sign(counts), starts) - 1, 1)
    differ = between > chdtri(dof, _ORDER_LEVEL) * centred.var()
    return np.where(differ.repeat(n_levels), sums / (counts + 1), rng.random(size)).take(places)


def _earnings(tree: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The nodes are in depth-first order, so those under each are a run that starts with it."""
    leaves, n_nodes = tree.apply(X), tree.node_count
    splits = np.flatnonzero(tree.children_left >= 0)
    left, right, means = tree.children_left[splits], tree.children_right[splits], tree.value.ravel()
    last = np.arange(n_nodes)  # of each node's run
    last[splits] = right
    for _ in range(tree.max_depth.bit_length()):
        last = last[last]
    own: np.ndarray = np.stack([np.bincount(leaves, weights, n_nodes) for weights in (None, y)])
    running = own.cumsum(axis=1)
    counts, sums = running[:, last] - running + own
    surplus = (sums[left] * counts[right] - sums[right] * counts[left]) / counts[splits].clip(1)
    earned = (means[left] - means[right]) * surplus
    return np.bincount(tree.feature[splits], earned, X.shape[1]) / len(y)
