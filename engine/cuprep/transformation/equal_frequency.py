"""Cuts at quantiles, mended where ties would leave bins empty or merge them."""

import numpy as np

from cuprep.transformation.discretizer import Sample, midpoints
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

    def mend(j: int, column: Array) -> np.ndarray:
        values = namespace(column).sort(column)
        return _mended(values, edges[: n_bins[j] + 1, j], firsts[: n_bins[j] + 1, j])

    cuts = {j: edges[1 : n_bins[j], j] for j in varying}
    unsound = [j for j in varying if needs_mending[j]]
    cuts.update(zip(unsound, sample.map_values(mend, unsound), strict=True))
    return list(cuts.values())


def _mended(values: Array, edges: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Add a cut above each value that fills a bin, and keep one cut of all that part rows alike."""
    xp = namespace(values)

    def ranks_of(some: np.ndarray, side: str) -> np.ndarray:
        return to_host(xp.searchsorted(values, xp.asarray(some, values.dtype), side))

    tied = edges[1:][edges[1:] == edges[:-1]]
    ranks = np.concatenate([ranks_of(firsts[1:-1], "left"), ranks_of(tied, "right")])
    cuts = np.concatenate([edges[1:-1], np.full(len(tied), np.inf)])
    ranks, chosen = np.unique(ranks, return_index=True)
    is_inside = (ranks > 0) & (ranks < len(values))
    cuts = cuts[chosen[is_inside]]
    return np.where(cuts < edges[-1], cuts, midpoints(values, xp.asarray(ranks[is_inside])))
