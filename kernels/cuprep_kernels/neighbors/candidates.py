"""The plain forms' exact search: bound every pair by matrix products, and measure those left."""

from collections.abc import Callable

import numpy as np

from cuprep_kernels.neighbors.exact import NO_ROW, TIE, Lists
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks

Measure = Callable[[Array, Array], Array]
"""Gives the distance of each pair of a query and a row, from their positions."""

UNDERFLOW = 2.0**-1000


def slack(width: int) -> float:
    """Return the most that rounding can add to a squared distance found by products.

    It is a share of the two rows' squared lengths, and also covers distances that count as ties.
    """
    return (width + 8) * 2.0**-51 + 8 * (TIE - 1)


def middle_of(rows: Array) -> Array:
    """Return each column's median, or 0 if it has no value. Rows are shortest about it."""
    xp, sample = namespace(rows), rows[:: 1 + len(rows) // 64].astype(np.float64)
    places = (sample == sample).sum(axis=0) // 2
    middle = xp.sort(sample, axis=0)[places, xp.arange(rows.shape[1])]
    return xp.where(middle == middle, middle, 0.0)


class ProductFilter:
    """Bounds the squared distances to some rows."""

    def __init__(self, rows: Array) -> None:
        self._middle, self._slack = middle_of(rows), slack(rows.shape[1])
        moved = rows - self._middle
        self._weights, self._lengths = -2 * moved.T, (moved * moved).sum(axis=1)

    def bounds(self, queries: Array) -> tuple[Array, Array]:
        """Return the lower and the upper bounds, with a row for each query."""
        moved = queries - self._middle
        both = namespace(moved).einsum("ij,ij->i", moved, moved)[:, None] + self._lengths
        squares = moved @ self._weights
        squares += both
        both *= self._slack
        both += UNDERFLOW
        return squares - both, squares + both


def measured(is_wanted: Array, measure: Measure, width: int) -> tuple[Array, Array, Array]:
    """Return the query, the row and the distance of each marked pair, by query and then by row."""
    xp = namespace(is_wanted)
    places = xp.flatnonzero(is_wanted)
    queries, rows = places // is_wanted.shape[1], places % is_wanted.shape[1]
    distances = xp.empty(len(places))
    for some in in_blocks(len(places), width, backend_of(places)):
        distances[some] = measure(queries[some], rows[some])
    return queries, rows, distances


def nearest_within(
    lower: Array, upper: Array, measure: Measure, width: int, length: int, needed: int
) -> Lists:
    """Return the `Lists` of some queries, from bounds that rise with the distance.

    A pair whose bounds are infinite is left out, and spare places hold `NO_ROW`.
    """
    xp, last = namespace(lower), min(needed, lower.shape[1]) - 1
    limits = xp.minimum(xp.partition(upper, last, axis=1)[:, last], np.finfo(float).max)
    queries, rows, distances = measured(lower <= limits[:, None], measure, width)
    places = xp.arange(len(queries)) - xp.searchsorted(queries, xp.arange(len(lower)))[queries]
    shape = len(lower), max(length, int(places.max()) + 1 if len(places) else 0)
    found = Lists(xp.full(shape, np.inf), xp.full(shape, NO_ROW, np.int32))
    found.distances[queries, places], found.rows[queries, places] = distances, rows
    return _first_by(found.distances, found, length)


def _first_by(keys: Array, lists: Lists, length: int) -> Lists:
    xp = namespace(keys)
    order = xp.argsort(keys, axis=1, kind="stable")[:, :length]
    return Lists(*(xp.take_along_axis(part, order, axis=1) for part in lists))


def merge(lists: Lists, owners: Array, found: Lists) -> None:
    """Merge each of the `found` lists into that of its owner."""
    xp, length = namespace(owners), lists.rows.shape[1]
    both = Lists(*(xp.hstack([a[owners], b]) for a, b in zip(lists, found, strict=True)))
    both = _first_by(both.rows, both, both.rows.shape[1])
    lists.distances[owners], lists.rows[owners] = _first_by(both.distances, both, length)
