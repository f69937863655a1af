"""The gap (dissimilarity) between two rows, and the k-d tree walk that both back ends take.

One formula gives the gap to a row and its bound for a box. Each of its steps is monotone, so the
bound holds in floating point too, and each is symmetric, so a pair has one gap from either end.
"""

from cuprep_kernels.neighbors.walking import advance
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, lowest_bit
from cuprep_kernels.spanning_tree.search import (
    EMPTY,
    LARGEST,
    PRODUCT_RATIO,
    SQUARES,
    SUM_RATIO,
    EdgeSearch,
)


@cpu_helper
def add_column(
    kind: int, a: float, low: float, high: float, top: float, bottom: float
) -> tuple[float, float]:
    d = max(max(low - a, a - high), 0.0)
    if kind == SQUARES:
        return fused_multiply_add(d, d, top), bottom
    if kind == LARGEST:
        return max(top, d), bottom
    if kind == PRODUCT_RATIO:
        return fused_multiply_add(d, min(a, low), top), fused_multiply_add(a, high, bottom)
    return top + d, bottom + (a + high)


@cpu_helper
def gap_of(kind: int, top: float, bottom: float) -> float:
    if kind < SUM_RATIO:
        return top
    return top / bottom if top < bottom else 1.0


@cpu_helper
def next_leaf(
    search: EdgeSearch, point: Array, home: int, owner: int, best: float, step: int
) -> int:
    """Return the next step whose leaf may hold a row of another group within `best`, or -1.

    The search starts at `step` itself.
    """
    boxes, n_leaves = search.boxes, len(search.boxes) // 2
    near = 0 if search.sign > 0 else 1  # with its ends swapped, a box gives the upper bound
    level = lowest_bit(step) if step else 0
    while step < n_leaves:
        node = (n_leaves + (home ^ step)) >> level
        enters = (search.node_owners[node] != owner) & (search.node_owners[node] != EMPTY)
        if enters:
            top = bottom = 0.0
            for j in range(len(point)):
                low, high = boxes[node, near, j], boxes[node, 1 - near, j]
                top, bottom = add_column(search.kind, point[j], low, high, top, bottom)
            enters = search.sign * gap_of(search.kind, top, bottom) <= best
        if enters and level == 0:
            return step
        step, level = advance(step, level, enters)
    return -1


@cpu_helper
def offer(
    search: EdgeSearch, row: int, owner: int, gap: float, best: float, partner: int
) -> tuple[float, int]:
    """Return the better of two rows. A tie goes to the lower id, whatever the tree's shape."""
    is_better = gap < best or (gap == best and search.ids[row] < partner)
    if is_better and search.owners[row] != owner:
        return gap, search.ids[row]
    return best, partner
