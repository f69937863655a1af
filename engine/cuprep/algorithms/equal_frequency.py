"""Cuts at quantiles, mended where ties would leave bins empty or merge them.

A column with no more values than bins gets a bin for each.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cuprep.algorithms.bins import BinningData, by_column, cuts_between, midpoints
from cuprep_kernels.bucketize import Bins, describe_bins
from cuprep_kernels.order import order_statistics
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.order.rows import search_rows
from cuprep_kernels.order.weighted import values_around
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import nonzero_by_row
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.together import to_host_together

_SPLITS = 8


def equal_frequency_cuts(sample: BinningData, n_bins: np.ndarray, method: str) -> list[np.ndarray]:
    """The cuts of each varying column, at its quantiles by this method."""
    *ranks, weight = neighbouring_ranks(sample.summary.n_values, _shares(n_bins), method)
    return _cuts_at(sample, n_bins, ranks, weight)


def equal_weight_cuts(
    sample: BinningData, weights: Array, n_bins: np.ndarray, is_averaged: bool
) -> list[np.ndarray]:
    """The same where rows have weights, none of them 0, by the inverse of the running weight."""
    summary, shares = sample.summary, _shares(n_bins)

    def around(j: int, values: Array, own: Array) -> np.ndarray:
        return values_around(values, own, shares[:, j] * float(own.sum()), float(summary.mean[j]))

    sides = np.zeros((2, *shares.shape))
    for j, found in zip(sample.varying, sample.map_weighted(around, weights), strict=True):
        sides[:, :, j] = found
    lower, upper = sides[0], sides[int(is_averaged)]
    return _cuts_between(sample, n_bins, lower, upper, np.full(shares.shape, 0.5))


def _shares(n_bins: np.ndarray) -> np.ndarray:
    """By way of per cent, as scikit-learn rounds them: the last bit can decide between two rows."""
    steps = np.arange(n_bins.max() + 1)[:, None]
    return np.where(steps < n_bins, steps * (100 / n_bins) / 100, 1.0)


def equal_depth_cuts(sample: BinningData, n_bins: np.ndarray) -> list[np.ndarray]:
    """Cuts placed by whole numbers, so that without ties no two bins differ by over one row."""
    steps = np.minimum(np.arange(n_bins.max() + 1)[:, None], n_bins)
    ranks = steps * sample.summary.n_values.astype(np.int64) // n_bins
    return _cuts_at(sample, n_bins, [ranks - 1, ranks], np.full(ranks.shape, 0.5))


def _cuts_at(
    sample: BinningData, n_bins: np.ndarray, ranks: list[np.ndarray], weight: np.ndarray
) -> list[np.ndarray]:
    lower, upper = np.split(order_statistics(sample.X, sample.summary, np.concatenate(ranks)), 2)
    return _cuts_between(sample, n_bins, lower, upper, weight)


def _cuts_between(
    sample: BinningData,
    n_bins: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    weight: np.ndarray,
) -> list[np.ndarray]:
    """Each edge lies between two values. Only columns that need mending are sorted."""
    X, varying, steps = sample.X, sample.varying, np.arange(len(weight))[:, None]
    edges = interpolate(lower, upper, weight)
    firsts = np.where(edges > lower, upper, lower)  # the least value at or above each edge
    is_sound = np.where(steps[1:] < n_bins, firsts[:-1], edges[:-1]) < edges[1:]
    needs_mending: Array = (~is_sound & (steps[1:] <= n_bins)).any(axis=0)

    unsound = [j for j in varying if needs_mending[j]]
    ties = {j: _Ties(edges[: n_bins[j] + 1, j], firsts[: n_bins[j] + 1, j]) for j in unsound}
    cuts = {j: edges[1 : n_bins[j], j] for j in varying}
    if isinstance(X, PartitionedMatrix) and unsound:
        cuts.update(_mended_by_counting(sample, ties))
    elif unsound:
        mended = sample.map_sorted(partial(_mended_by_sorting, sample, ties), unsound)
        cuts.update(zip(unsound, mended, strict=True))
    return list(cuts.values())


class _Ties(NamedTuple):
    """A column's edges, and the least value at or above each."""

    edges: np.ndarray
    firsts: np.ndarray

    @property
    def tied(self) -> np.ndarray:
        return self.edges[1:][self.edges[1:] == self.edges[:-1]]

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    def probes(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The values that a cut may lie just under, and those that one may lie just over."""
        return self.firsts[1:-1].astype(dtype), self.tied.astype(dtype)

    def mended(self, ranks: np.ndarray, n_values: int, below: Callable[..., Array]) -> np.ndarray:
        """Add a cut above each value that fills a bin, and keep one of all that part rows alike.

        `ranks` count the values under each probe, and `below(probes)` gives cuts just under theirs.
        """
        cuts = np.concatenate([self.edges[1:-1], np.full(len(self.tied), np.inf)])
        ranks, chosen = np.unique(ranks, return_index=True)
        chosen = chosen[(ranks > 0) & (ranks < n_values)]
        return np.where(cuts[chosen] < self.edges[-1], cuts[chosen], below(chosen))


def _mended_by_sorting(
    sample: BinningData, ties: dict[int, _Ties], columns: list[int], values: Array
) -> list[np.ndarray]:
    """It searches for the values themselves: CuPy takes the float32 next to 0 for 0."""
    xp, cuts = namespace(values), []
    under, over = map(list, zip(*(ties[j].probes(values.dtype) for j in columns), strict=True))
    ranks = xp.concatenate([search_rows(values, under, "left"), search_rows(values, over, "right")])
    owners = np.tile(np.arange(len(columns)), 2).repeat(list(map(len, under + over)))
    rows, last = xp.asarray(owners), values.shape[1] - 1
    sides = values[rows, xp.maximum(ranks - 1, 0)], values[rows, xp.minimum(ranks, last)]
    ranks, *around = to_host_together(ranks, *sides)
    order = np.argsort(owners, kind="stable")
    below = cuts_between(*around)
    for j, own in zip(columns, by_column(order, np.bincount(owners)), strict=True):
        cuts.append(ties[j].mended(ranks[own], int(sample.summary.n_values[j]), below[own].take))
    return _or_a_bin_each(cuts, values, [ties[j].n_bins for j in columns])


def _or_a_bin_each(cuts: list[np.ndarray], values: Array, n_bins: list[int]) -> list[np.ndarray]:
    """Each row's cuts, unless they merge sorted values that are no more than the bins."""
    wanted = [n if len(own) + 1 < n else 0 for own, n in zip(cuts, n_bins, strict=True)]
    found = a_bin_each(values, wanted) if any(wanted) else {}
    return [max(own, found.get(c, own), key=len) for c, own in enumerate(cuts)]


def a_bin_each(values: Array, n_bins: list[int]) -> dict[int, np.ndarray]:
    """The cuts between all different values, for each sorted row with no more values than bins."""
    xp, is_new = namespace(values), values[:, 1:] > values[:, :-1]
    sizes = nonzero_by_row(is_new)
    if not len(few := np.flatnonzero(sizes < n_bins)):
        return {}
    rows = xp.asarray(few)
    flat = xp.flatnonzero(is_new[rows])
    owners, places = flat // is_new.shape[1], flat % is_new.shape[1]
    sides = values[rows[owners], places], values[rows[owners], places + 1]
    cuts = by_column(cuts_between(*to_host_together(*sides)), sizes[few])
    return dict(zip(few.tolist(), cuts, strict=True))


def _mended_by_counting(sample: BinningData, ties: dict[int, _Ties]) -> dict[int, np.ndarray]:
    """A pass counts the values between the probes, and finds their ends.

    If that leaves open whether a column has more values than bins, another splits the stretches.
    """
    X, low, high = sample.X, sample.summary.low, sample.summary.high
    probes, marks, cuts = {}, {}, {}
    for j, each in ties.items():
        under, over = each.probes(X.dtype)
        with np.errstate(over="ignore"):
            probes[j] = np.append(under, np.nextafter(over, X.dtype.type(np.inf)))
        marks[j] = np.union1d(probes[j], np.linspace(low[j], high[j], _SPLITS * each.n_bins))
    while marks:
        for j, (counts, _, lows, highs) in _between_marks(sample, marks).items():
            ends, has_values = counts.cumsum(), counts > 0
            values = np.column_stack([lows, highs])[has_values].ravel()
            ranks = ends[marks[j].searchsorted(probes[j])]
            below = partial(_below_ranks, values, ends[has_values], ranks)
            cuts[j] = ties[j].mended(ranks, ends[-1], below)
            is_open = (counts > 2) & (lows < highs)  # it may hold a value besides its ends
            if is_open.any() and len(np.unique(values)) <= ties[j].n_bins:
                marks[j] = np.union1d(marks[j], np.linspace(lows[is_open], highs[is_open], _SPLITS))
            else:
                cuts[j] = _or_a_bin_each([cuts[j]], values[None], [ties[j].n_bins])[0]
                del marks[j]
    return cuts


def _between_marks(sample: BinningData, marks: dict[int, np.ndarray]) -> dict[int, Bins]:
    edges = [np.r_[-np.inf, marks.get(j, []), np.inf] for j in range(sample.X.n_columns)]
    bins, starts = describe_bins(sample.X, edges), np.cumsum([0, *(len(x) - 1 for x in edges)])
    return {j: Bins._make(field[starts[j] : starts[j + 1]] for field in bins) for j in marks}


def _below_ranks(
    values: np.ndarray, ends: np.ndarray, ranks: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """`values` has the least and the greatest of each stretch, and `ends` its running count."""
    return midpoints(values, 2 * ends.searchsorted(ranks[chosen], "right"))
