"""A balanced k-d tree, built the same way on either back end.

Rows are sorted so that every aligned run of `LEAF * 2**level` is a node. Nodes are numbered as
in a heap: the root is 1, and the leaves start at half the number of boxes.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, backend_of, ceil_div, namespace
from cuprep_kernels.runtime.compiler import shared

LEAF = 32
_PRIME = 2654435761  # above any number of rows


class Tree(NamedTuple):
    rows: Array  # see `padded`
    ids: Array  # each row's position in the caller's table
    boxes: Array  # (node, low or high, column)

    @property
    def backend(self) -> str:
        return backend_of(self.ids)

    @property
    def size(self) -> int:
        return len(self.ids) * self.boxes.shape[2]

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @property
    def is_flat(self) -> bool:
        """Whether the rows are in no order, in boxes with no bounds, as sorting would not pay."""
        return bool(self.boxes[1, 0, 0] == -np.inf)


def padded(X: Array, order: Array) -> Array:
    """Return the rows in `order`, padded to whole leaves and to a multiple of four columns.

    The last row is repeated, and the new columns are zero.
    """
    xp, (n_rows, width) = namespace(X), (len(order), X.shape[1])
    filler = xp.repeat(order[-1:], -n_rows % LEAF)
    rows = xp.take(X, xp.concatenate([order, filler]), axis=0)
    if width % 4 == 0:
        return rows
    out = xp.zeros((len(rows), ceil_div(width, 4) * 4), X.dtype)
    out[:, :width] = rows
    return out


def scrambled(places: Array, n_rows: int) -> Array:
    """Return a different row for each int64 place, in an order that sorted rows do not share."""
    return places * _PRIME % n_rows


def grow(kernels: ModuleType, X: Array, is_flat: bool) -> Tree:
    xp, (n_rows, width) = namespace(X), X.shape
    n_leaves = 1 << (ceil_div(n_rows, LEAF) - 1).bit_length()
    boxes = xp.empty((2 * n_leaves, 2, width), X.dtype)
    if is_flat:  # shuffled, as among sorted rows each could be nearer than the last
        order = scrambled(xp.arange(n_rows, dtype=np.int64), n_rows).astype(np.int32)
        boxes[:, 0], boxes[:, 1] = -np.inf, np.inf
        return Tree(padded(X, order), order, boxes)
    order = kernels.arrange(X, xp.arange(n_rows, dtype=np.int32), n_leaves * LEAF)
    rows = padded(X, order)
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf
    kernels.bound_leaves(rows, boxes[n_leaves : n_leaves + len(rows) // LEAF])
    while n_leaves > 1:
        left, right = boxes[n_leaves : 2 * n_leaves : 2], boxes[n_leaves + 1 : 2 * n_leaves : 2]
        xp.minimum(left[:, 0], right[:, 0], out=boxes[n_leaves // 2 : n_leaves, 0])
        xp.maximum(left[:, 1], right[:, 1], out=boxes[n_leaves // 2 : n_leaves, 1])
        n_leaves //= 2
    return Tree(rows, order, boxes)


@shared
def sample_spread(X: Array, members: Array, column: int) -> float:
    """Return how much a sample of these rows varies in a column. A node is split in its widest."""
    count, total, squares = 0.0, 0.0, 0.0
    for i in range(0, len(members), max(4, len(members) // 32)):
        x = np.float64(X[members[i], column]) - X[members[0], column]
        count, total, squares = count + 1, total + x, squares + x * x
    return squares * count - total * total


@shared
def _gap(row: Array, box: Array) -> float:
    gap = 0.0
    for j in range(box.shape[1]):
        gap += max(box[0, j] - row[j], 0.0) + max(row[j] - box[1, j], 0.0)
    return gap


@shared
def home_leaf(boxes: Array, row: Array) -> int:
    """Return a leaf near this row. The box of a node with no rows is infinitely far."""
    node = 1
    while 2 * node < len(boxes):
        node = 2 * node + (_gap(row, boxes[2 * node + 1]) < _gap(row, boxes[2 * node]))
    return node - len(boxes) // 2
