"""A scikit-learn tree for each column, kept as plain arrays."""

import operator
from typing import TYPE_CHECKING

import numpy as np

from cuprep_kernels.conditional.trees import MAX_DEPTH, Trees, fill_by_trees
from cuprep_kernels.moments import Moments
from cuprep_kernels.random import scramble
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import dense, to_host

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

SAMPLE_ROWS = 20_000
_CHANCE = 6.0  # about the F statistic of the best split among columns that say nothing
_GRID = 2.0**26  # steps in a target's deviation. Sums on it are exact, so equal splits do tie.
_SLACK = 1e-6  # of the step between two values, so that one midway goes left however it is rounded


def fit(X: Matrix, summary: Moments, shares: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    xp, cells, n_levels = X.xp, dense(X), np.array([len(each) for each in shares])
    order = _shuffled(X, cells)
    samples = []
    for j in range(X.n_columns):
        rows = order[~xp.isnan(cells[:, j])[order]]
        count = min(len(rows), SAMPLE_ROWS)
        samples.append(rows[xp.arange(count) * len(rows) // count])

    def grow(j: int) -> list[Trees]:
        return [_grown(to_host(cells[samples[j]]).astype(np.float64), j, n_levels)]

    at_once = 1 if X.backend == "cuda" else X.n_columns
    return tuple(_joined(fold(grow, operator.iadd, range(X.n_columns), at_once)))


def fill(X: Matrix, fitted: tuple[np.ndarray, ...]) -> Array:
    return fill_by_trees(X, Trees(*fitted))


def _shuffled(X: Matrix, cells: Array) -> Array:
    """Return the rows in the order of their hashes, which is the same however they came."""
    xp = X.xp
    hashes = xp.zeros(X.n_rows, np.uint64)
    for j in range(X.n_columns):
        column = cells[:, j].astype(np.float64) + 0.0
        hashes = scramble(hashes + xp.where(column == column, column, np.inf).view(np.uint64))
    return xp.argsort(hashes)


def _grown(sample: np.ndarray, target: int, n_levels: np.ndarray) -> Trees:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    y, n_outputs = sample[:, target], n_levels[target]
    centre, spread = y.mean(), y.std() or 1.0
    # scikit-learn works in float32, which holds ranks whatever the values are.
    distinct, ranks = zip(*(np.unique(x, return_inverse=True) for x in sample.T), strict=True)
    order = _by_content(ranks, target)
    widths = np.where(n_levels > 2, n_levels, 1)[order]
    column = order.repeat(widths)
    level = np.arange(len(column)) - (widths.cumsum() - widths).repeat(widths)
    is_level = n_levels[column] > 2
    features = np.empty((len(y), len(column)), np.float32, "F")
    for k, j in enumerate(column):
        features[:, k] = sample[:, j] == level[k] if is_level[k] else ranks[j]
        features[np.isnan(sample[:, j]), k] = np.nan
    features[:, column == target] = 0.0
    kind = DecisionTreeClassifier if n_outputs > 1 else DecisionTreeRegressor
    leaf_rows = max(1, round(len(y) ** 0.5 / 3))
    grower = kind(max_depth=MAX_DEPTH, min_samples_leaf=leaf_rows, random_state=0)
    scores = (y - centre) / spread
    tree = grower.fit(features, y if n_outputs > 1 else np.rint(scores * _GRID) / _GRID).tree_

    is_leaf, feature = tree.children_left < 0, tree.feature.clip(0)
    low, high = level[feature] - 0.5, np.where(is_level[feature], level[feature] + 0.5, np.inf)
    for k in np.unique(feature[~is_leaf & ~is_level[feature]]):
        values, nodes = distinct[column[k]], feature == k
        values = values[values == values]
        low[nodes] = np.interp(tree.threshold[nodes] + _SLACK, np.arange(len(values)), values)
    on_missing = tree.threshold == np.inf  # such a node only asks whether the value is missing
    share = tree.n_node_samples[tree.children_right] / tree.n_node_samples
    outputs = np.zeros((is_leaf.sum(), n_outputs))
    if n_outputs > 1:
        outputs[:, grower.classes_.astype(int)] = tree.value[is_leaf, 0]
    else:
        means = _shrunk(tree, _means(tree, features, scores))
        outputs[:] = (centre + spread * means[is_leaf, None]).clip(y.min(), y.max())
    return Trees(
        root=np.zeros(1, np.int64),
        n_outputs=n_levels[[target]],
        column=np.where(is_leaf, -1, column[feature]),
        low=np.where(on_missing, np.inf, low),
        high=high,
        right=np.where(is_leaf, (is_leaf.cumsum() - 1) * n_outputs, tree.children_right),
        share=np.where(on_missing, 1.0, share),
        outputs=outputs.ravel(),
    )


def _by_content(ranks: tuple[np.ndarray, ...], target: int) -> np.ndarray:
    """Return the columns in an order that their positions do not decide, since it settles ties."""
    pairs = ((each * len(each) + ranks[target]).astype(np.uint64) for each in ranks)
    return np.argsort([scramble(each).sum() for each in pairs], kind="stable")


def _means(tree: "Tree", features: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each node's mean. The tree's own are those of scores rounded to the grid."""
    sums = np.bincount(tree.apply(features), scores, tree.node_count)
    left, right = tree.children_left, tree.children_right
    for node in np.flatnonzero(left >= 0)[::-1].tolist():
        sums[node] = sums[left[node]] + sums[right[node]]
    return sums / tree.n_node_samples


def _shrunk(tree: "Tree", plain: np.ndarray) -> np.ndarray:
    """Return each node's mean, with each split's step cut by the share that chance explains."""
    n_rows = tree.n_node_samples
    means, squares = plain.copy(), tree.impurity.clip(0) * n_rows
    children = np.column_stack([tree.children_left, tree.children_right])
    for node in np.flatnonzero(children[:, 0] >= 0):
        pair = children[node]
        steps = plain[pair] - plain[node]
        gain, chance = n_rows[pair] @ steps**2, _CHANCE * squares[pair].sum() / n_rows[node]
        means[pair] = means[node] + steps * (1 - chance / gain if gain > chance else 0.0)
    return means


def _joined(trees: list[Trees]) -> Trees:
    moved, n_nodes, n_outputs = [], 0, 0
    for tree in trees:
        right = tree.right + np.where(tree.column < 0, n_outputs, n_nodes)
        moved.append(tree._replace(root=tree.root + n_nodes, right=right))
        n_nodes, n_outputs = n_nodes + len(right), n_outputs + len(tree.outputs)
    return Trees._make(map(np.concatenate, zip(*moved, strict=True)))
