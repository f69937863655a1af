"""What happens to a pair that a fast filter could not rule out. Both back ends run this code.

A filter only has to be a lower bound. Each survivor is measured in float64 and in one
fixed order, so both back ends get the same bits and break ties in the same way.
"""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors.tree import padded
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared

EUCLIDEAN, MANHATTAN, COSINE = range(3)  # COSINE is half the sum of squares, for rows of length 1
TIE = 1 + 1e-12  # distances within this factor count as equal
NO_ROW = 2**31 - 1


class Queries(NamedTuple):
    """Query rows, sorted so that consecutive ones are near each other and can search together."""

    rows: Array  # padded, as in a tree
    ids: Array  # where each one's result goes
    homes: Array  # a leaf near each

    def subset(self, places: Array) -> "Queries":
        return Queries(padded(self.rows, places), self.ids[places], self.homes[places])


class Lists(NamedTuple):
    """Each query's nearest rows, by distance and then by position.

    A search is told how many places are `needed`. The rest hold at least the rows that tie with
    the last of those, as far as there is room.
    """

    distances: Array
    rows: Array


class RadiusSums(NamedTuple):
    """For each query, sums over the rows within its radius: see `add_row`."""

    radii: Array
    weights: Array
    floors: Array
    sums: Array
    starts: Array  # of each query's room in the next two, and its end; empty to list no rows
    distances: Array
    rows: Array


def no_lists(xp: ModuleType) -> Lists:
    """Return empty lists. A walk takes both lists and a tally, of which one is empty."""
    return Lists(xp.empty((0, 1)), xp.empty((0, 1), np.int32))


def no_tally(xp: ModuleType) -> RadiusSums:
    none, sums = xp.empty(0), xp.empty((2, 0))
    return RadiusSums(none, none, none, sums, xp.empty(0, np.int64), none, xp.empty(0, np.int32))


def new_tally(radii: Array, weights: Array, floors: Array) -> RadiusSums:
    """Return sums of zero, with no room to list rows."""
    xp = namespace(radii)
    sums = xp.zeros((2, len(radii)))
    return no_tally(xp)._replace(radii=radii, weights=weights, floors=floors, sums=sums)


def clear(lists: Lists, tally: RadiusSums, owners: Array) -> None:
    """Reset the results of some queries."""
    if len(tally.radii):
        tally.sums[:, owners] = 0.0
    else:
        lists.distances[owners], lists.rows[owners] = np.inf, NO_ROW


@shared
def distance_of(total: float, metric: int) -> float:
    if metric == EUCLIDEAN:
        return math.sqrt(total)
    return total if metric == MANHATTAN else 0.5 * total


@shared
def score_of(distance: float, metric: int) -> float:
    """Undo `distance_of`."""
    if metric == MANHATTAN:
        return distance
    return distance * distance if metric == EUCLIDEAN else 2.0 * distance


@shared
def filter_limit(distance: float, rows: Array, metric: int) -> float:
    """Return the most that a pair at this distance can score in a filter.

    The score is a sum of squared (or absolute) differences, taken in the rows' own type. Its error
    is relative, but for underflow.
    """
    score = score_of(distance, metric)
    if rows.itemsize == 4:
        return score * (1 + (rows.shape[1] + 8) * 2.0**-23) + 2.0**-120
    return score * (1 + (rows.shape[1] + 8) * 2.0**-51) + 2.0**-1000


@shared
def insert(distances: Array, rows: Array, distance: float, row: int) -> None:
    """Put a row into one sorted list, if it belongs there."""
    one = np.uint64(1)  # unsigned places spare Numba its test for a negative index
    place = np.uint64(len(distances)) - one
    if distance > distances[place] or (distance == distances[place] and row > rows[place]):
        return
    while place and distances[place - one] > distance:
        distances[place], rows[place] = distances[place - one], rows[place - one]
        place -= one
    while place and distances[place - one] == distance and rows[place - one] > row:
        distances[place], rows[place] = distance, rows[place - one]
        place -= one
    distances[place], rows[place] = distance, row


@shared
def add_row(tally: RadiusSums, query: int, distance: float, row: int) -> None:
    """Add a row that is within the radius. Where rows are listed, each must weigh 1."""
    if distance <= tally.radii[query] * TIE:
        if len(tally.starts):
            place = tally.starts[query] + np.int64(tally.sums[0, query])
            if place < tally.starts[query + 1]:
                tally.distances[place], tally.rows[place] = distance, row
        tally.sums[0, query] += tally.weights[row]
        tally.sums[1, query] += tally.weights[row] * max(distance, tally.floors[row])


@shared
def add_list(tally: RadiusSums, query: int, lists: Lists) -> None:
    for i in range(lists.rows.shape[1]):
        add_row(tally, query, lists.distances[query, i], lists.rows[query, i])


@shared
def k_distance(lists: Lists, query: int, counts: Array, needed: int, k: int) -> float:
    """Return the distance that takes in `needed` rows, where each listed one stands for `counts`.

    If the query's own copies are enough, it is the distance that takes in `k` rows besides them,
    or the farthest.
    """
    distances, last = lists.distances[query], min(k, lists.rows.shape[1] - 1)
    place, total = 0, counts[lists.rows[query, 0]]
    if distances[0] == 0 and total >= needed:
        total, needed = 0.0, k
    while total < needed and place < last:
        place += 1
        total += counts[lists.rows[query, place]]
    return distances[place]
