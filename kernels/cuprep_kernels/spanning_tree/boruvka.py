"""Borůvka's rounds: each group of rows takes its shortest edge to another. This is host work.

Edges are ordered by gap and then by their rows, so there is just one least spanning tree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors.exact import NO_ROW
from cuprep_kernels.runtime.progress import Progress

Finder = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""For rows and limits, the gap to the nearest row of another group and that row; or, if it is
past the limit, the limit and `NO_ROW`."""

STRIDES = (512, 16, 1)  # samples of the rows go first, and tighten the limits for the rest


class Edges(NamedTuple):
    """The two rows of each edge and the gap between them, as host arrays."""

    left: np.ndarray
    right: np.ndarray
    gaps: np.ndarray


def least_tree(n_rows: int, finder_for: Callable[[np.ndarray], Finder]) -> Edges:
    """Return the minimum spanning tree. `finder_for` makes a `Finder` from each row's group."""
    owners, n_groups = np.arange(n_rows, dtype=np.int32), n_rows
    gaps, partners = np.full(n_rows, -np.inf), np.full(n_rows, NO_ROW, np.int32)
    found = [Edges(owners[:0], owners[:0], gaps[:0])]
    with Progress(n_rows) as progress:
        while n_groups > 1:
            rows = _shortest_ways_out(finder_for(owners), owners, n_groups, gaps, partners)
            renamed, is_new = _join(owners[partners[rows]])
            rows = rows[is_new]
            found.append(Edges(rows, partners[rows], gaps[rows]))
            owners, n_groups = renamed[owners], n_groups - len(rows)
            partners[owners.take(partners, mode="clip") == owners] = NO_ROW
            progress.reach(n_rows - n_groups)
    return Edges._make(map(np.concatenate, zip(*found, strict=True)))


def _shortest_ways_out(
    find: Finder, owners: np.ndarray, n_groups: int, gaps: np.ndarray, partners: np.ndarray
) -> np.ndarray:
    """Return the row that each group's shortest edge starts from.

    A row keeps its partner until their groups join. From then its gap is a lower bound, and it
    searches again only if that could beat its group's best.
    """
    limits, waiting = np.full(n_groups, np.inf), partners == NO_ROW
    np.minimum.at(limits, owners[~waiting], gaps[~waiting])
    for stride in STRIDES if len(owners) > max(n_groups, STRIDES[0]) else (1,):
        rows = np.flatnonzero(waiting & (gaps <= limits[owners]))[::stride]
        if len(rows):
            gaps[rows], partners[rows] = find(rows, limits[owners[rows]])
            np.minimum.at(limits, owners[rows], gaps[rows])
            waiting[rows] = False
    rows = np.flatnonzero((partners != NO_ROW) & (gaps == limits[owners]))
    pairs = np.minimum(rows, partners[rows]) << 32 | np.maximum(rows, partners[rows])
    first = np.full(n_groups, np.iinfo(np.int64).max)
    np.minimum.at(first, owners[rows], pairs)
    rows = rows[pairs == first[owners[rows]]]
    return rows[np.argsort(owners[rows])]


def _join(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's new number, and whether its edge is new: two may choose the same."""
    groups = np.arange(len(targets))
    is_root = (targets[targets] == groups) & (groups < targets)
    parents = np.where(is_root, groups, targets)
    for _ in range(len(parents).bit_length()):
        parents = parents[parents]
    return (np.cumsum(is_root, dtype=np.int32) - 1)[parents], ~is_root
