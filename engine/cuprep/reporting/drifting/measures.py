"""Measures and tests of two tables' counts, which are the two rows of one array."""

import math
import warnings

import numpy as np
from scipy import stats
from scipy.special import kolmogorov

import cuprep

_EXACT_ROWS = 10_000  # up to which SciPy gives the exact p-value of Kolmogorov and Smirnov
_LEAST_EXPECTED = 5  # rows in a cell of a chi-square test
_SMALL_CHANGE = 0.2  # in a share, as Cohen's h


def shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)


def psi(counts: np.ndarray) -> float:
    """Return the population stability index. A bin that one table lacks gets half a row there."""
    found = shares(counts := counts[:, counts.any(axis=0)])
    p, q = np.where(counts, found, np.minimum(0.5 / counts.sum(axis=1)[:, None], found[::-1]))
    return float((q - p) @ np.log(q / p))


def kolmogorov_smirnov(counts: np.ndarray) -> tuple[float, float]:
    """Return the statistic, which is negative if the current values are lower, and its p-value."""
    (n, m), (ours, theirs) = counts.sum(axis=1).tolist(), counts.cumsum(axis=1)
    gaps = ours / n - theirs / m
    gap, size = float(gaps[np.abs(gaps).argmax()]), n * m / (n + m)
    if max(n, m) <= _EXACT_ROWS:
        ranks = (np.repeat(np.arange(len(row)), row) for row in counts)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "ks_2samp: Exact")  # it then takes the next way
            return gap, float(stats.ks_2samp(*ranks).pvalue)
    if size <= _EXACT_ROWS:
        return gap, float(stats.kstwo.sf(abs(gap), round(size)))
    return gap, float(kolmogorov(abs(gap) * math.sqrt(size) + 1 / (6 * math.sqrt(size))))


def chi_square(counts: np.ndarray) -> tuple[float, float]:
    """Return Pearson's statistic and its p-value, with small bins joined to their neighbours."""
    expected = counts.sum(axis=0) * (counts.sum(axis=1).min() / counts.sum())
    found = cuprep.chi2_test(in_runs(counts, expected, _LEAST_EXPECTED))
    return found.statistic, found.pvalue


def share_changed(parts: np.ndarray, wholes: np.ndarray, alpha: float) -> bool:
    """Return whether two shares differ by more than a little, and by Fisher's exact test."""
    if abs(np.diff(2 * np.arcsin(np.sqrt(parts / wholes)))[0]) < _SMALL_CHANGE:
        return False
    lower = int(np.argmin(parts / wholes))
    return bool(
        2 * stats.hypergeom.cdf(parts[lower], wholes.sum(), parts.sum(), wholes[lower]) < alpha
    )


def by_frequency(counts: np.ndarray) -> np.ndarray:
    """Return the counts of labels with the commonest first, and the rare ones in the last bin.

    That bin holds the unseen labels. By itself it would favour the current table, so it also takes
    each label that the reference could have lacked by chance.
    """
    totals = counts[:, :-1].sum(axis=0)
    order = np.argsort(-totals, kind="stable")
    is_common = totals[order] * (counts[0].sum() / counts.sum()) >= _LEAST_EXPECTED
    common = counts[:, order[is_common]]
    return np.column_stack([common, counts.sum(axis=1) - common.sum(axis=1)])


def in_runs(counts: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray:
    """Join neighbouring bins until each run weighs at least so much."""
    reached, starts = np.append(0, weights.cumsum()), [0]
    while (stop := int(reached.searchsorted(reached[starts[-1]] + least))) < len(reached):
        starts.append(stop)
    return np.add.reduceat(counts, starts[:-1] or [0], axis=1)


def quantile_starts(reference: np.ndarray, n_parts: int) -> np.ndarray:
    """Return the first bin of each equal part of the reference. A common value is a part alone."""
    reached = n_parts * reference.cumsum()
    lasts = reached.searchsorted(np.arange(1, n_parts) * reference.sum())
    is_common = n_parts * reference[lasts] >= max(reference.sum(), 2 * n_parts)
    return np.unique([0, *lasts[is_common], *(lasts + 1)])
