"""What both back ends run. Sums are in float64 and in column order, so their bits agree."""

import math

from cuprep_kernels.mixed import Space
from cuprep_kernels.neighbors.exact import NO_ROW
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.neighbors.walking import advance
from cuprep_kernels.random import draw
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.intrinsics import fused_multiply_add


@shared
def squared_distance(space: Space, a: int, b: int) -> float:
    """Return the squared distance between the rows at two sorted places."""
    rows, total = space.tree.rows, 0.0
    for j in range(space.n_numbers):
        gap = rows[a, j] - rows[b, j]
        total = fused_multiply_add(gap, gap, total)
    for j in range(space.n_numbers, space.leaves.shape[1]):
        total += space.penalty if rows[a, j] != rows[b, j] else 0.0
    return total


@shared
def clear(squares: Array, rows: Array) -> None:
    for i in range(len(rows)):
        squares[i], rows[i] = math.inf, NO_ROW


@shared
def next_leaf(space: Space, place: int, step: int, limit: float) -> tuple[int, int]:
    """Walk on from a step (see `advance`) to a leaf that may hold a row within `limit` of the one
    at this sorted place. Returns the leaf, or -1 if there is none, and its step."""
    boxes, rows = space.tree.boxes, space.tree.rows
    n_leaves, (step, level) = len(boxes) // 2, advance(step, 0, False)
    while step < n_leaves:
        leaf = (place // LEAF ^ step) >> level << level
        node, least = (n_leaves + leaf) >> level, 0.0
        for j in range(space.n_numbers):
            x = rows[place, j]
            gap = max(boxes[node, 0, j] - x, x - boxes[node, 1, j], 0.0)
            least = fused_multiply_add(gap, gap, least)
        for j in range(space.n_numbers, boxes.shape[2]):
            x = rows[place, j]
            least += space.penalty * ((x < boxes[node, 0, j]) | (x > boxes[node, 1, j]))
        near = leaf < len(space.leaves) and least <= limit
        if near and level == 0:
            return leaf, step
        step, level = advance(step, level, near)
    return -1, step


@shared
def winner(codes: Array, voters: Array, key: int, counter: int) -> int:
    """Return a voter with the commonest code. Each of the tied codes has the same chance."""
    most = n_tied = 0
    for i in range(len(voters)):
        votes = _votes(codes, voters, i)
        n_tied = 1 if votes > most else n_tied + (votes == most)
        most = max(most, votes)
    skipped, i = int(draw(key, counter) * n_tied), -1
    while skipped >= 0:
        i += 1
        skipped -= _votes(codes, voters, i) == most
    return voters[i]


@shared
def _votes(codes: Array, voters: Array, i: int) -> int:
    """Count voter `i` and the later voters that hold the same code."""
    votes = 1
    for later in range(i + 1, len(voters)):
        votes += codes[voters[later]] == codes[voters[i]]
    return votes
