"""Rows that are copies of each other, exactly or but for rounding."""

from collections.abc import Iterable

import numpy as np

from cuprep_kernels.factorize import RowSets, group_rows
from cuprep_kernels.neighbors.exact import COSINE
from cuprep_kernels.neighbors.postings import equal_rows
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host

_ROUNDING = 10 * np.finfo(np.float64).eps  # as for a constant column
_FEW_COLUMNS = 16

Swap = tuple[int, Array, Array]
"""A column, some of its values in order, and the value that each stands for."""


def swaps_in(X: Array) -> list[Swap]:
    """Return the swaps that replace each run of values that differ only by rounding with its least.

    A run that spans more than rounding is left alone.
    """
    if X.dtype != np.float64 or not X.size:
        return []
    xp, columns, swaps = namespace(X), X.T.copy(order="C"), []
    columns.sort(axis=1)
    with np.errstate(over="ignore"):
        gaps = columns[:, 1:] - columns[:, :-1]
    is_near = gaps <= _ROUNDING * xp.abs(columns[:, 1:])
    for j in np.flatnonzero(to_host((is_near & (gaps > 0)).any(axis=1))).tolist():
        values, runs = columns[j], xp.concatenate([xp.zeros(1, np.int64), xp.cumsum(~is_near[j])])
        low = values[xp.searchsorted(runs, runs)]
        high = values[xp.searchsorted(runs, runs, side="right") - 1]
        moves = (values > low) & (high - low <= _ROUNDING * xp.abs(high))
        if moves.any():
            swaps.append((j, values[moves], low[moves]))
    return swaps


def swapped(X: Array, swaps: Iterable[Swap]) -> Array:
    xp, out = namespace(X), X
    for j, old, new in swaps:
        out = X.copy() if out is X else out
        places = xp.minimum(xp.searchsorted(old, X[:, j].copy()), len(old) - 1)
        out[:, j] = xp.where(old[places] == X[:, j], new[places], X[:, j])
    return out


def _are_plainly_distinct(X: Array) -> bool:
    """Return whether a few columns of a wide table are enough to tell all its rows apart."""
    if X.shape[1] < 4 * _FEW_COLUMNS:
        return False
    few = X[:, :: X.shape[1] // _FEW_COLUMNS].copy()
    return len(group_rows(swapped(few, swaps_in(few))).firsts) == len(X)


def without_rounding(X: Array) -> Array:
    """Return X, with values made equal where they differ only as 0.7 does from 0.1 * 7."""
    if isinstance(X, SparseMatrix):
        return X.holding(without_rounding(X.values[:, None])[:, 0])
    return X if X.dtype != np.float64 or _are_plainly_distinct(X) else swapped(X, swaps_in(X))


def _equal_rows(X: Array) -> RowSets:
    if _are_plainly_distinct(X):
        places = namespace(X).arange(len(X))
        return RowSets(places, places.astype(np.int32))
    return group_rows(X)


def locations(points: Array, metric: int, dtype: np.dtype) -> RowSets:
    """Group the embedded rows that are at distance 0.

    Parallel rows differ by the rounding of `dtype`.
    """

    def coarse(cells: Array) -> Array:
        steps = 2.0**21 if dtype == np.float32 else 2.0**40
        return namespace(cells).rint(cells * steps) if metric == COSINE else cells

    if isinstance(points, SparseMatrix):
        return equal_rows(points.holding(coarse(points.values)))
    return _equal_rows(coarse(points))


def without_surplus_copies(X: Array, limit: int) -> tuple[Array, Array] | tuple[None, None]:
    """Find the rows to keep: only the first `limit` copies of a row can be in a list.

    Returns the rows to keep, and for every row the place among them of an equal one.
    """
    xp, groups = namespace(X), _equal_rows(X)
    if len(X) - len(groups.firsts) < limit:
        return None, None
    order = xp.argsort(groups.codes, kind="stable")
    codes = groups.codes[order]
    keep = xp.ones(len(X), bool)
    keep[order[limit:]] = codes[limit:] != codes[:-limit]
    return xp.flatnonzero(keep), (xp.cumsum(keep) - 1)[groups.firsts][groups.codes]
