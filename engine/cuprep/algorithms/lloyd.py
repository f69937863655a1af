"""Lloyd's algorithm, for any way of grouping rows. Its rules are scikit-learn's."""

from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

MAX_ROUNDS = 300
TOLERANCE = 1e-4  # of the centres' squared movement, as a share of a column's mean variance
_ROUNDING = 1e-20  # a movement this far within the tolerance is not worth a pass
_ROUNDED_AWAY = 1e-13  # of a group's weight, which may be left once all its rows are taken


class FarRows(NamedTuple):
    rows: np.ndarray
    groups: np.ndarray
    weights: np.ndarray | float = 1.0


class Clustering(Protocol):
    """Rows, each with its nearest centre."""

    counts: np.ndarray
    anchors: np.ndarray  # a point for each group
    sums: np.ndarray  # of each group's rows less its anchor

    def farthest(self, count: int) -> FarRows:
        """Return the rows farthest from their centres: none, if all are on them.

        Of equally far rows, the later comes first.
        """

    def has_same_groups(self, other: Self) -> bool: ...


Grouped = TypeVar("Grouped", bound=Clustering)


def lloyd(
    group: Callable[[np.ndarray], Grouped], centres: np.ndarray, max_rounds: int, tolerance: float
) -> tuple[np.ndarray, Grouped, int]:
    """Return the last centres, the rows grouped by them, and the number of rounds."""
    run = rounds(centres, max_rounds, tolerance)
    grouping = group(next(run))
    while True:
        try:
            centres = run.send(grouping)
        except StopIteration as end:
            return end.value[0], grouping, end.value[1]
        grouping = group(centres)


def rounds(
    centres: np.ndarray, max_rounds: int, tolerance: float
) -> Generator[np.ndarray, Clustering, tuple[np.ndarray, int]]:
    """Yield centres and be sent the rows grouped by them, so that many runs can go in step.

    It returns the last centres and the number of rounds.
    """
    grouping, is_settled, done = (yield centres), False, 0
    while True:
        means, done = _means(grouping), done + 1
        with np.errstate(over="ignore"):
            movement = np.square(means - centres).sum()
        if is_settled and movement <= tolerance * _ROUNDING:
            return centres, done
        centres, earlier, grouping = means, grouping, (yield means)
        if is_settled or movement <= tolerance or done == max_rounds:
            return centres, done
        is_settled = grouping.has_same_groups(earlier)


def _means(grouping: Clustering) -> np.ndarray:
    """An empty group takes over a far row, or else joins the largest group."""
    counts, anchors, sums = grouping.counts, grouping.anchors, grouping.sums
    if counts.all():
        return anchors + sums / counts[:, None]
    counts, anchors, sums = counts.astype(np.float64), anchors.copy(), sums.copy()
    empty = np.flatnonzero(counts == 0)
    rows, givers, weights = grouping.farthest(len(empty))
    weights, least = np.broadcast_to(weights, len(rows)), _ROUNDED_AWAY * counts
    for taker, row, giver, weight in zip(empty, rows, givers, weights, strict=False):
        counts[giver] -= weight
        sums[giver] -= weight * (row - anchors[giver])
        counts[taker], anchors[taker], sums[taker] = weight, row, 0
    means = anchors + sums / np.where(counts > least, counts, 1)[:, None]
    means[counts <= least] = means[counts.argmax()]
    return means
