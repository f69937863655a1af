"""The bucket of a cell. Every map here is monotonic, so buckets are in the order of their cells.

Each bucket has a *slot* in flat tables of counts and links. The first buckets of a column are
narrow near its median and widen outwards, which spreads most data evenly. A *node* splits one
bucket further, by the bits of its cells.
"""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import shared

# A slot's link is one of these, or the number of the node that splits it.
SKIP, COLLECT = 0, -1

# The fields of a node. Keys outside its bounds go to its first or last bucket.
START, LOW_KEY, HIGH_KEY, SHIFT = range(4)

_MAGNITUDE = 2**63 - 1


class Grid(NamedTuple):
    """The first buckets: `half` on each side of a column's centre, and then one for NaN."""

    centre: Array  # this and the scale are in the table's own type
    scale: Array
    half: int

    @property
    def n_slots(self) -> int:
        return len(self.centre) * (2 * self.half + 1)


class Tree(NamedTuple):
    """What a pass does with each bucket. Nodes from `first_open` on are counted in this pass."""

    links: Array
    nodes: Array
    first_open: int


class Tally(NamedTuple):
    """The counts of the open nodes' buckets, and the extreme keys of those nodes."""

    counts: Array
    least: Array
    most: Array


def empty_tally(tree: Tree, n_slots: int, xp: Array) -> Tally:
    n_open = len(tree.nodes) - tree.first_open
    ends = (xp.full(max(n_open, 1), end, np.int64) for end in (_MAGNITUDE, -_MAGNITUDE))
    return Tally(xp.zeros(max(n_slots, 1), np.int64), *ends)


def fitted_grid(sample: np.ndarray, half: int) -> Grid:
    """From a sorted sample of each column, in rows. A poor one costs time, never exactness."""
    last = np.maximum((sample == sample).sum(axis=1) - 1, 0)
    places = (np.array([0, 0.25, 0.5, 0.75, 1])[:, None] * last).astype(np.int64)
    marks = np.nan_to_num(sample[np.arange(len(sample)), places]).astype(np.float64)
    low, lower, centre, upper, high = marks
    with np.errstate(over="ignore"):
        spread = np.where(upper > lower, upper - lower, (high - low) / 2)
    tiny = float(np.finfo(sample.dtype).tiny)
    scale = 1 / np.where(spread > 0, spread, 1).clip(tiny, 1 / tiny)
    return Grid(centre.astype(sample.dtype), scale.astype(sample.dtype), half)


@shared
def first_bucket(x: float, centre: float, scale: float, half: int) -> int:
    distance = x - centre
    width = np.float32(fused_multiply_add(abs(distance), scale, type(x)(1)))
    last = np.float32(2 * half - 1)
    inward = np.float32(half - 0.5) / width
    place = inward if distance < 0 else last - inward + np.float32(0.75)
    return np.int32(place if x == x else np.float32(2 * half))


def rough_edges(grid: Grid, column: np.ndarray, bucket: np.ndarray) -> np.ndarray:
    """About where some first buckets begin."""
    is_below = bucket < grid.half
    inward = np.where(is_below, bucket, np.maximum(2 * grid.half - 0.25 - bucket, 0))
    with np.errstate(divide="ignore", over="ignore"):
        distance = ((grid.half - 0.5) / inward - 1) / grid.scale[column]
        return grid.centre[column] + np.where(is_below, -distance, distance)


@shared
def key_of(x: float) -> int:
    """An integer that orders as the number does."""
    bits = np.float64(x).view(np.int64)
    return -(bits & _MAGNITUDE) if bits < 0 else bits


def keys_of(values: np.ndarray) -> np.ndarray:
    return np.abs(values).view(np.int64) * np.where(values < 0, -1, 1)


def values_of(keys: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(keys).view(np.float64), keys)


@shared
def slot_in_node(key: int, nodes: Array, node: int) -> int:
    low = nodes[node, LOW_KEY]
    offset = np.uint64(min(max(key, low), nodes[node, HIGH_KEY]) - low)
    return nodes[node, START] + np.int64(offset >> np.uint64(nodes[node, SHIFT]))


@shared
def last_link(key: int, link: int, links: Array, nodes: Array, first_open: int) -> int:
    """Follow a first bucket's link through the nodes that earlier passes counted."""
    while SKIP < link < first_open:
        link = links[slot_in_node(key, nodes, link)]
    return link
