"""The bucket of a cell. Every map here is monotonic, so buckets are in the order of their cells.

Each bucket has a *slot* in flat tables of counts and links. The first buckets of a column are
narrow near its median and widen outwards, which spreads most data evenly. In tied data each has
three slots: for cells below, equal to and above its commonest value. A *node* splits one slot
further, by the bits of its cells.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.host_loops import host_loop

# A slot's link is one of these, or the number of the node that splits it.
SKIP, COLLECT = 0, -1

# The fields of a node. Keys outside its bounds go to its first or last bucket.
START, LOW_KEY, HIGH_KEY, SHIFT = range(4)

_MAGNITUDE = 2**63 - 1
FARTHEST = 1e30  # in spreads from the centre, which is well inside the last bucket
_TIED_SHARE = 0.1  # of a sample that repeats the value before it


class Grid(NamedTuple):
    """The first buckets: `half` on each side of a column's centre, and then one for NaN."""

    centre: Array  # this and the scale are in the table's own type
    scale: Array
    half: int
    parts: int  # slots in a bucket: 1, or 3 about its pivot
    pivots: Array

    @property
    def n_slots(self) -> int:
        return len(self.centre) * (2 * self.half + 1) * self.parts


class BucketTree(NamedTuple):
    """What a pass does with each bucket. Nodes from `first_open` on are counted in this pass."""

    links: Array
    nodes: Array
    first_open: int


class BucketCounts(NamedTuple):
    """The counts of the open nodes' buckets, and the extreme keys of those nodes."""

    counts: Array
    least: Array
    most: Array


def empty_tally(tree: BucketTree, n_slots: int, xp: ModuleType) -> BucketCounts:
    n_open = len(tree.nodes) - tree.first_open
    ends = (xp.full(max(n_open, 1), end, np.int64) for end in (_MAGNITUDE, -_MAGNITUDE))
    return BucketCounts(xp.zeros(max(n_slots, 1), np.int64), *ends)


def fitted_grid(sample: np.ndarray, n_buckets: int, most_slots: int) -> Grid:
    """Return a grid that suits a sorted sample, which has a row for each column.

    A poor sample costs time, never exactness.
    """
    last = np.maximum((sample == sample).sum(axis=1) - 1, 0)
    places = (np.array([0, 0.25, 0.5, 0.75, 1])[:, None] * last).astype(np.int64)
    marks = np.nan_to_num(sample[np.arange(len(sample)), places]).astype(np.float64)
    low, lower, centre, upper, high = marks
    with np.errstate(over="ignore"):
        spread = np.where(upper > lower, upper - lower, (high - low) / 2)
    tiny = float(np.finfo(sample.dtype).tiny)
    scale = 1 / np.where(spread > 0, spread, 1).clip(tiny, 1 / tiny)
    is_tied = (sample[:, 1:] == sample[:, :-1]).sum(axis=1).max() > _TIED_SHARE * sample.shape[1]
    parts = 3 if is_tied else 1
    half = max(2, min(n_buckets, most_slots // parts) // 2)
    pivots = np.full(len(sample) * (2 * half + 1) if is_tied else 1, np.inf, sample.dtype)
    grid = Grid(centre.astype(sample.dtype), scale.astype(sample.dtype), half, parts, pivots)
    if is_tied:
        _choose_pivots(np.ascontiguousarray(sample), grid)
    return grid


@host_loop
def _choose_pivots(sample: np.ndarray, grid: Grid) -> None:
    """Set each bucket's pivot to the value with the longest run in the sorted sample."""
    for column in range(len(sample)):
        current, length, longest = -1, 0, 0
        for i in range(sample.shape[1]):
            x = sample[column, i]
            bucket = first_bucket(x, grid.centre[column], grid.scale[column], grid.half)
            length = length + 1 if i and x == sample[column, i - 1] else 1
            if bucket != current or length > longest:
                current, longest = bucket, length
                grid.pivots[column * (2 * grid.half + 1) + bucket] = x


@shared
def first_bucket(x: float, centre: float, scale: float, half: int) -> np.int32:
    distance = x - centre
    # `min` also keeps a compiler from fusing the product and the sum, so every form rounds alike.
    width = np.float32(min(abs(distance) * scale, type(x)(FARTHEST)) + type(x)(1))
    last = np.float32(2 * half - 1)
    inward = np.float32(half - 0.5) / width
    place = inward if distance < 0 else last - inward + np.float32(0.75)
    return np.int32(place if x == x else np.float32(2 * half))


@shared
def slot_about(x: float, pivot: float, bucket: int) -> int:
    """Return which of a bucket's three slots a cell goes to."""
    return 3 * bucket + (x >= pivot) + (x > pivot)


def rough_edges(grid: Grid, column: np.ndarray, bucket: np.ndarray) -> np.ndarray:
    """Return roughly where the given first buckets begin."""
    is_below = bucket < grid.half
    inward = np.where(is_below, bucket, np.maximum(2 * grid.half - 0.25 - bucket, 0))
    with np.errstate(divide="ignore", over="ignore"):
        distance = ((grid.half - 0.5) / inward - 1) / grid.scale[column]
        return grid.centre[column] + np.where(is_below, -distance, distance)


@shared
def key_of(x: float) -> np.int64:
    """Return an integer that orders as the number does."""
    bits = np.float64(x).view(np.int64)
    return -(bits & _MAGNITUDE) if bits < 0 else bits


def keys_of(values: Array) -> Array:
    xp = namespace(values)
    return xp.abs(values).view(np.int64) * xp.where(values < 0, -1, 1)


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
