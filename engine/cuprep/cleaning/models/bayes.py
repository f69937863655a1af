"""Naive Bayes from the joint counts of each pair of columns. Numbers are put in bins first."""

from typing import Any

import numpy as np

from cuprep_kernels.bucketize import as_codes, bucketize
from cuprep_kernels.conditional.bayes import LikelihoodRatios, fill_by_bayes
from cuprep_kernels.contingency import contingency
from cuprep_kernels.moments import Moments
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

_MAX_BINS = 32
_PRIOR_ROWS = 2.0  # imagined for each bin, in which the other columns are as they are overall
_NEVER = -1e30


def fit(X: Matrix, summary: Moments, shares: list[np.ndarray]) -> tuple[object, ...]:
    cuts = _cuts(X, summary, shares)
    sizes = np.array([len(each) + 1 for each in cuts])
    start, most = np.append(0, sizes.cumsum()), int(sizes.max())
    require_room(f"a table of {start[-1]:,} by {start[-1]:,} bins", 4 * int(start[-1]) ** 2)
    codes = to_backend(as_codes(bucketize(X, cuts), most), X.backend)
    support = np.zeros((start[-1], start[-1]), np.float32)
    counts, means = np.empty(start[-1]), np.full(start[-1], np.nan)
    for j, size in enumerate(sizes.tolist()):
        own, others = slice(start[j], start[j + 1]), np.arange(j, X.n_columns)
        pairs = np.column_stack([np.full_like(others, j), others])
        joint = to_host(contingency(codes, pairs, (size, most))).astype(np.float64)
        counts[own], real = joint[0].diagonal(), np.arange(most) < sizes[j + 1 :, None]
        support[own.stop :, own] = _support(joint[1:].transpose(0, 2, 1))[real]
        support[own, own.stop :] = _support(joint[1:]).transpose(0, 2, 1)[real].T
        if len(shares[j]) == 1:
            means[own] = _means(X, j, codes[j], summary.mean[j], counts[own])
    prior = np.where(counts > 0, np.log(counts.clip(1)), _NEVER)
    return cuts, start, prior, support, means


def fill(X: Matrix, fitted: tuple[Any, ...]) -> Array:
    return fill_by_bayes(X, fitted[0], LikelihoodRatios(*fitted[1:]))


def _cuts(X: Matrix, summary: Moments, shares: list[np.ndarray]) -> list[np.ndarray]:
    """Return cuts for bins of equal frequency. A value that fills a bin gets it to itself."""
    n_bins = int(np.clip(round(1.5 * X.n_rows ** (1 / 3)), 2, _MAX_BINS))
    edges = quantiles(X, summary, np.arange(n_bins + 1) / n_bins, "higher")
    cuts = []
    for values, levels in zip(edges.T, shares, strict=True):
        repeated = values[1:][values[1:] == values[:-1]]
        found = np.union1d(values[1:-1], np.nextafter(repeated, np.inf))
        found = found[(values[0] < found) & (found <= values[-1])]
        cuts.append(found if len(levels) == 1 else np.arange(len(levels) - 1) + 0.5)
    return cuts


def _support(joint: np.ndarray) -> np.ndarray:
    """Return `log(P(a | b) / P(a))` for each table of counts with rows a and columns b."""
    by_row, by_column = joint.sum(axis=2, keepdims=True), joint.sum(axis=1, keepdims=True)
    ratio = joint * by_row.sum(axis=1, keepdims=True) / by_row.clip(1)
    return np.log((ratio + _PRIOR_ROWS) / (by_column + _PRIOR_ROWS)) * (by_row > 0)


def _means(X: Matrix, j: int, codes: Array, centre: float, counts: np.ndarray) -> np.ndarray:
    values = dense(X.columns(slice(j, j + 1)))[:, 0].astype(np.float64) - centre
    totals = X.xp.bincount(codes, weights=values, minlength=len(counts) + 1)
    return centre + to_host(totals)[1:] / counts.clip(1)
