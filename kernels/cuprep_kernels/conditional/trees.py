"""A decision tree for each column."""

from types import ModuleType
from typing import NamedTuple

from cuprep_kernels.conditional import beside, completed, first_largest
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense

MAX_DEPTH = 64
_STACK = 2 * MAX_DEPTH  # a node and its weight for each branch that waits


class Trees(NamedTuple):
    """The nodes of all trees. A node's left child follows it."""

    root: Array  # for each column
    n_outputs: Array  # for each column: 1 for a number, or its number of levels
    column: Array  # that a node tests, or -1 for a leaf
    low: Array  # values above `low` and up to `high` go right
    high: Array
    right: Array  # the child; of a leaf, where its outputs start
    share: Array  # of a row that goes right if its value is missing
    outputs: Array


@shared
def _vote(x: Array, model: Trees, node: int, stack: Array, votes: Array) -> None:
    """Add up the leaves that the row reaches. A missing value takes both branches."""
    weight, waiting = 1.0, 0
    while True:
        if model.column[node] >= 0:
            cell = x[model.column[node]]
            if cell != cell:
                stack[waiting], stack[waiting + 1] = model.right[node], weight * model.share[node]
                node, weight, waiting = node + 1, weight * (1 - model.share[node]), waiting + 2
            elif model.low[node] < cell <= model.high[node]:
                node = model.right[node]
            else:
                node += 1
            continue
        for k in range(len(votes)):
            votes[k] += weight * model.outputs[model.right[node] + k]
        if waiting == 0:
            return
        waiting -= 2
        node, weight = int(stack[waiting]), stack[waiting + 1]


@shared
def descend(x: Array, model: Trees, scratch: Array, out: Array) -> None:
    for j in range(len(x)):
        if x[j] != x[j]:
            votes = scratch[_STACK : _STACK + model.n_outputs[j]]
            for k in range(len(votes)):
                votes[k] = 0.0
            _vote(x, model, model.root[j], scratch, votes)
            out[j] = votes[0] if len(votes) == 1 else first_largest(votes, len(votes))


@op
def fill_by_trees(kernels: ModuleType, X: Matrix, model: Trees) -> Array:
    held, room = beside(X, model), _STACK + int(model.n_outputs.max())
    return completed(X, lambda chunk, out: kernels.by_trees(dense(chunk), held, room, out))
