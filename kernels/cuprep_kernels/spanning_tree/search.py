"""The kinds of gap between two rows, and the state of a search for the least."""

from typing import NamedTuple

from cuprep_kernels.runtime.arrays import Array

# With d = |a - b|: Σd², Σd, max d, Σd / Σ(a + b), and Σ d min(a, b) / Σab. Ratios need a, b >= 0.
SQUARES, SUM, LARGEST, SUM_RATIO, PRODUCT_RATIO = range(5)
MIXED, EMPTY = -1, -2  # the owner of a node with rows of several groups, and with no rows


class EdgeSearch(NamedTuple):
    """The k-d tree and the rows' groups, for one round.

    Rows are in the tree's order, and the last is repeated to fill its leaf.
    """

    leaves: Array  # (leaf, column, row)
    boxes: Array  # (node, low or high, column)
    ids: Array
    owners: Array  # each row's group
    node_owners: Array
    kind: int
    sign: float  # -1 negates gaps, so that the least is the farthest


class Asked(NamedTuple):
    """The queries of one search.

    Each query comes with the largest gap of interest, and leaves with its best row, if any.
    """

    places: Array
    points: Array
    gaps: Array
    partners: Array
