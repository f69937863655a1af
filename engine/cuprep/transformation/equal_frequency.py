"""Cuts at quantiles, mended where ties would leave bins empty or merge them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cuprep.transformation.discretizer import Sample, midpoints
from cuprep_kernels.bucketize import describe_bins
from cuprep_kernels.order import order_statistics
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def equal_frequency_cuts(sample: Sample, n_bins: np.ndarray, method: str) -> list[np.ndarray]:
    """The cuts of each varying column, at its quantiles by this method."""
    steps = np.arange(n_bins.max() + 1)[:, None]
    # By way of per cent, as scikit-learn rounds them: the last bit can decide between two rows.
    shares = np.where(steps < n_bins, steps * (100 / n_bins) / 100, 1.0)
    *ranks, weight = neighbouring_ranks(sample.summary.n_values, shares, method)
    return _cuts_between(sample, n_bins, ranks, weight)


def equal_depth_cuts(sample: Sample, n_bins: np.ndarray) -> list[np.ndarray]:
    """Cuts placed by whole numbers, so that without ties no two bins differ by over one row."""
    steps = np.minimum(np.arange(n_bins.max() + 1)[:, None], n_bins)
    ranks = steps * sample.summary.n_values.astype(np.int64) // n_bins
    return _cuts_between(sample, n_bins, [ranks - 1, ranks], np.full(ranks.shape, 0.5))


def _cuts_between(
    sample: Sample, n_bins: np.ndarray, ranks: list[np.ndarray], weight: np.ndarray
) -> list[np.ndarray]:
    """Edges lie between the values at two ranks. Only columns that need mending are sorted."""
    X, summary, varying = sample.X, sample.summary, sample.varying
    steps = np.arange(len(weight))[:, None]
    lower, upper = np.split(order_statistics(X, summary, np.concatenate(ranks)), 2)
    edges = interpolate(lower, upper, weight)
    firsts = np.where(edges > lower, upper, lower)  # the least value at or above each edge
    is_sound = np.where(steps[1:] < n_bins, firsts[:-1], edges[:-1]) < edges[1:]
    needs_mending: Array = (~is_sound & (steps[1:] <= n_bins)).any(axis=0)

    unsound = [j for j in varying if needs_mending[j]]
    ties = {j: _Ties(edges[: n_bins[j] + 1, j], firsts[: n_bins[j] + 1, j]) for j in unsound}
    cuts = {j: edges[1 : n_bins[j], j] for j in varying}
    if X.backend == "dask" and unsound:
        cuts.update(_mended_by_counting(sample, ties))
    elif unsound:
        mended = sample.map_values(lambda j, column: _mended_by_sorting(column, ties[j]), unsound)
        cuts.update(zip(unsound, mended, strict=True))
    return list(cuts.values())


class _Ties(NamedTuple):
    """A column's edges, and the least value at or above each."""

    edges: np.ndarray
    firsts: np.ndarray

    @property
    def tied(self) -> np.ndarray:
        return self.edges[1:][self.edges[1:] == self.edges[:-1]]

    def probes(self, dtype: np.dtype) -> np.ndarray:
        """For each cut that may be kept, the least number that it sends up."""
        with np.errstate(over="ignore"):
            above = np.nextafter(self.tied.astype(dtype), dtype.type(np.inf))
        return np.concatenate([self.firsts[1:-1].astype(dtype), above])

    def mended(self, ranks: np.ndarray, n_values: int, below: Callable[..., Array]) -> np.ndarray:
        """Add a cut above each value that fills a bin, and keep one of all that part rows alike.

        `ranks` count the values under each probe, and `below(ranks)` gives cuts just under ranks.
        """
        cuts = np.concatenate([self.edges[1:-1], np.full(len(self.tied), np.inf)])
        ranks, chosen = np.unique(ranks, return_index=True)
        is_inside = (ranks > 0) & (ranks < n_values)
        cuts = cuts[chosen[is_inside]]
        return np.where(cuts < self.edges[-1], cuts, below(ranks[is_inside]))


def _mended_by_sorting(column: Array, ties: _Ties) -> np.ndarray:
    xp = namespace(column)
    values = xp.sort(column)
    ranks = to_host(xp.searchsorted(values, xp.asarray(ties.probes(values.dtype))))
    return ties.mended(ranks, len(values), lambda places: midpoints(values, xp.asarray(places)))


def _mended_by_counting(sample: Sample, ties: dict[int, _Ties]) -> dict[int, np.ndarray]:
    """One pass counts the values between the probes, and finds their ends."""
    X = sample.X
    probes = {j: each.probes(X.dtype) for j, each in ties.items()}
    edges = [np.r_[-np.inf, np.unique(probes.get(j, [])), np.inf] for j in range(X.n_columns)]
    bins, starts = describe_bins(X, edges), np.cumsum([0, *(len(each) - 1 for each in edges)])

    def mend(j: int) -> np.ndarray:
        counts, _, lows, highs = (field[starts[j] : starts[j + 1]] for field in bins)
        ends, has_values = counts.cumsum(), counts > 0
        values = np.column_stack([lows, highs])[has_values].ravel()
        return ties[j].mended(
            ends[edges[j][1:-1].searchsorted(probes[j])],
            ends[-1],
            lambda ranks: midpoints(values, 2 * ends[has_values].searchsorted(ranks, "right")),
        )

    return {j: mend(j) for j in ties}
