"""The cut of least entropy, by a search that skips the stretches in which it cannot lie.

A scan of each interval is quadratic where cuts keep falling near an end, as they do when classes
alternate. Here the places are grouped into leaves, and those into the nodes of a binary tree. A
node knows how far each class's running count strays from a straight line across it, which bounds
the gain of every cut inside. The rest is scanned as usual, so the cut is the same.

The steps are short and each depends on the last, so they run on the host.
"""

import math
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.host_loops import host_loop
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import ClassCounts, Split
from cuprep_kernels.tally.scores import Criterion, add_up, scan

_LEAST_LEAF = 32  # places
_MARGIN = 0.99  # a node is skipped if its bound is under this share of a known gain


class _Tree(NamedTuple):
    leaf: int  # places, and at least as many as classes, so that the tree is as small as the table
    below: Array  # each class's rows below each leaf
    n_below: Array  # and those of all classes
    strays: Array  # for each `_node` and class, the least and the greatest


class Index:
    """A table on the host, with its tree."""

    def __init__(self, table: ClassCounts, criterion: Criterion) -> None:
        self.table = table
        self.criterion = criterion._replace(terms=to_host(criterion.terms))
        n_classes = criterion.n_classes
        leaf = max(_LEAST_LEAF, n_classes)
        n_leaves = (len(table.starts) - 1) // leaf
        self._tree = _Tree(
            leaf,
            np.zeros((n_leaves + 1, n_classes), np.int64),
            np.zeros(n_leaves + 1, np.int64),
            np.zeros((2 * n_leaves, n_classes, 2)),
        )
        _grow(self.table, self._tree, np.zeros(n_classes, np.int64))

    def split(self, start: int, stop: int) -> tuple[Split, np.ndarray, np.ndarray]:
        """Return the best cut, and each class's rows on the two sides of the cut."""
        below, whole, _ = counts = np.zeros((3, self.criterion.n_classes), np.int64)
        gain, place, _ = _search(self.table, self._tree, start, stop, self.criterion, counts)
        return Split(gain, place), below, whole - below


@cpu_helper
def _node(first: int, n_leaves: int) -> int:
    """Return the place of a node when the tree is read from left to right."""
    return 2 * first + n_leaves - 1


@host_loop
def _grow(table: ClassCounts, tree: _Tree, running: Array) -> None:
    n_leaves = len(tree.n_below) - 1
    for i in range(n_leaves):
        add_up(table, i * tree.leaf, (i + 1) * tree.leaf, running)
        for c in range(len(running)):
            tree.below[i + 1, c] = running[c]
            tree.n_below[i + 1] += running[c]
    size = 1
    while size <= n_leaves:
        for first in range(0, n_leaves - size + 1, size):
            _measure(table, tree, first, size, running)
        size *= 2


@cpu_helper
def _measure(table: ClassCounts, tree: _Tree, first: int, size: int, running: Array) -> None:
    """Record how far each class's running count strays from a straight line across a node.

    A class falls behind its line until a value that holds it, and may be ahead after that.
    """
    strays, last = tree.strays[_node(first, size)], first + size
    n_rows, n_passed = tree.n_below[last] - tree.n_below[first], 0
    for c in range(len(running)):
        running[c] = 0
    for place in range(first * tree.leaf, last * tree.leaf):
        n_before = n_passed
        for entry in range(table.starts[place], table.starts[place + 1]):
            n_passed += table.counts[entry]
        for entry in range(table.starts[place], table.starts[place + 1]):
            c = table.classes[entry]
            share = (tree.below[last, c] - tree.below[first, c]) / n_rows
            strays[c, 0] = min(strays[c, 0], running[c] - share * n_before)
            running[c] += table.counts[entry]
            strays[c, 1] = max(strays[c, 1], running[c] - share * n_passed)


@cpu_helper
def _count_below(table: ClassCounts, tree: _Tree, place: int, base: Array, out: Array) -> None:
    """Write each class's rows below a place, less `base`."""
    leaf = place // tree.leaf
    for c in range(len(out)):
        out[c] = tree.below[leaf, c] - base[c]
    add_up(table, leaf * tree.leaf, place, out)


@cpu_helper
def _term(surplus: float, expected: float) -> float:
    """Return a count's part in the gain, in nats.

    It grows with the size of its surplus over the count that is expected, and falls as that count
    grows.
    """
    if surplus <= -expected:
        return -surplus
    return (expected + surplus) * math.log1p(surplus / expected) - surplus


@cpu_helper
def _bound(tree: _Tree, first: int, size: int, base: Array, whole: Array) -> float:
    """Return the most bits that any cut in a node can gain.

    The node lies strictly inside the interval of `whole`.
    """
    n_base = n_rows = 0
    for c in range(len(whole)):
        n_base, n_rows = n_base + base[c], n_rows + whole[c]
    n_first, n_last = tree.n_below[first] - n_base, tree.n_below[first + size] - n_base
    strays, total = tree.strays[_node(first, size)], 0.0
    for c in range(len(whole)):
        if whole[c]:
            share = whole[c] / n_rows
            at_first = tree.below[first, c] - base[c] - share * n_first
            at_last = tree.below[first + size, c] - base[c] - share * n_last
            low = min(at_first, at_last) + strays[c, 0]
            high = max(at_first, at_last) + strays[c, 1]
            under, over = share * n_first, share * (n_rows - n_last)
            total += max(
                _term(low, under) + _term(-low, over), _term(high, under) + _term(-high, over)
            )
    return total / math.log(2)


@host_loop
def _search(
    table: ClassCounts, tree: _Tree, start: int, stop: int, criterion: Criterion, counts: Array
) -> tuple[float, int, int]:
    """Return the best gain, its place, and how many places and nodes were read.

    `counts` gets each class's rows below that place, and those in the whole interval.
    """
    below, whole, base = counts[0], counts[1], counts[2]
    _count_below(table, tree, start, whole, base)
    _count_below(table, tree, stop, base, whole)
    last = (stop - 1) // tree.leaf  # the leaves between the first and this may be skipped
    tail = max(last * tree.leaf, start)
    _count_below(table, tree, tail, base, below)
    known = scan(table, tail, stop, criterion, below, whole, 0.0)[0]
    best, best_place, work, place = 0.0, start, stop - tail, start
    while place < stop:
        leaf, size = place // tree.leaf, 0
        if start < place and leaf < last:
            size = leaf & -leaf
            while leaf + size > last:
                size //= 2
            while size and _bound(tree, leaf, size, base, whole) >= _MARGIN * max(best, known):
                size, work = size // 2, work + 1
        end = min((leaf + max(size, 1)) * tree.leaf, stop)
        if not size:
            _count_below(table, tree, place, base, below)
            gain, found = scan(table, place, end, criterion, below, whole, best)
            if gain:
                best, best_place = gain, found
        place, work = end, work + (1 if size else end - place)
    _count_below(table, tree, best_place, base, below)
    return best, best_place, work
