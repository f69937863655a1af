"""Means, quantiles and modes of each column within groups of rows. NaN is skipped.

Results are host arrays with a row for each group and a column for each of the table's, relative
to its origin. No step loops over groups in Python, so two cost about as much as a million.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.grouped.partitioned import quantiles_by_group
from cuprep_kernels.order.definitions import interpolate
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_host


class Grouping(NamedTuple):
    codes: Array  # each row's group, from 0, on the back end of the data; on Dask, delayed
    n_groups: int

    def repeated(self, width: int) -> "Grouping":
        """Return the groups of so many columns that lie end to end, each with its own."""
        if width == 1:
            return self
        firsts = namespace(self.codes).arange(width, dtype=np.int32)[:, None] * self.n_groups
        return Grouping((firsts + self.codes).ravel(), width * self.n_groups)


def counts_of(codes: Array, size: int) -> Array:
    xp = namespace(codes)
    weights = xp.ones(len(codes)) if is_on_gpu(codes) else None  # CuPy then needs less memory
    return xp.bincount(codes, weights, minlength=size).astype(np.int64, copy=False)


def sums_by_group(rows: Array, codes: Array, n_groups: int) -> Array:
    """Return each group's float64 sum of its rows. On the host, they are added in order."""
    xp, width = namespace(rows), rows.shape[1]
    places = codes.astype(np.int64)[:, None] * width + xp.arange(width)
    weights = rows.astype(np.float64, copy=False).ravel()
    return xp.bincount(places.ravel(), weights, n_groups * width).reshape(-1, width)


@op
def group_totals(kernels: ModuleType, X: Matrix, grouping: Grouping) -> np.ndarray:
    """Return the number of values in each group and column, stacked above their sums."""
    return kernels.totals(X, grouping)


@across(group_totals)
def _(X: PartitionedMatrix, grouping: Grouping) -> np.ndarray:
    """Add up the partitions in one pass, in which each sends 16 bytes for each group and column."""
    codes, n_groups = grouping

    def totals(part: Matrix, own: np.ndarray) -> np.ndarray:
        return group_totals(part, Grouping(part.xp.asarray(own), n_groups))

    return X.partitions.reduce(totals, np.add, codes)


def group_means(X: Matrix, grouping: Grouping) -> np.ndarray:
    """Return the mean of each group and column, or NaN where a group has no value."""
    counts, totals = group_totals(X, grouping)
    with np.errstate(invalid="ignore"):
        return np.divide(totals, counts, out=totals)


@op
def group_quantiles(
    kernels: ModuleType, X: Matrix, grouping: Grouping, shares: ArrayLike
) -> np.ndarray:
    """Return the groups' quantiles for each share in [0, 1], as `np.quantile` defines them.

    A group with no value gets NaN.
    """
    shares = np.array(shares, np.float64).reshape(-1)
    out = np.empty((len(shares), X.n_columns, grouping.n_groups))

    def keep(j: int, lower: np.ndarray, upper: np.ndarray, weight: np.ndarray) -> None:
        out[:, j] = interpolate(lower, upper, weight) + 0.0  # the two zeros tie

    kernels.neighbours(X, grouping, shares, keep)
    return out.transpose(0, 2, 1)


@across(group_quantiles)
def _(X: PartitionedMatrix, grouping: Grouping, shares: ArrayLike) -> np.ndarray:
    """One pass sizes the groups, and one moves each cell to the worker that has its group.

    A group of over 2**23 rows does not move, and takes about four passes of its own.
    """
    shares = np.array(shares, np.float64).reshape(-1)
    return quantiles_by_group(
        X, *grouping, shares, lambda rows, *own: group_quantiles(rows, Grouping(*own), shares)
    )


def group_pairs(codes: Array, grouping: Grouping, n_codes: int) -> tuple[Array, Array, Array]:
    """Return each pair of a group and a code above 0 that occurs, in order, with its count."""
    xp, keys = namespace(codes), grouping.codes.astype(np.int64) * n_codes + codes
    if grouping.n_groups * n_codes <= len(codes):
        counts = counts_of(keys, 1)
        keys = xp.flatnonzero(counts)
        counts = counts[keys]
    else:
        keys, counts = xp.unique(keys, return_counts=True)
    present = keys % n_codes > 0
    return keys[present] // n_codes, keys[present] % n_codes, counts[present]


def central_codes(pairs: tuple[Array, Array, Array], n_groups: int, middle: bool) -> np.ndarray:
    """Return each group's commonest code (the least of a tie), or if `middle`, its lower median.

    `pairs` comes from `group_pairs`. Code 0 is a missing cell, and is the result for a group that
    has no other.
    """
    groups, codes, counts = pairs
    xp, out = namespace(codes), np.zeros(n_groups, np.int64)
    if not len(groups):
        return out
    lasts = xp.flatnonzero(xp.concatenate([groups[1:] != groups[:-1], xp.ones(1, bool)]))
    if middle:
        ends = xp.cumsum(counts)
        starts = xp.concatenate([xp.zeros(1, np.int64), ends[lasts[:-1]]])
        chosen = codes[xp.searchsorted(ends, (starts + ends[lasts] + 1) // 2)]
    else:  # argsort is stable, so in reverse the least code of a tie comes last
        scores = (groups * (counts.max() + 1) + counts)[::-1]
        chosen = codes[::-1][xp.argsort(scores, kind="stable")[lasts]]
    out[to_host(groups[lasts])] = to_host(chosen)
    return out
