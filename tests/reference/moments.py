"""Means, variances, covariances and principal components. NaN is missing."""

import math

import numpy as np


def deviations(x):
    """One column minus its mean, in float64. Integers are shifted exactly first."""
    x = np.asarray(x)
    if x.dtype.kind in "iub":
        first = int(x[0])
        shifted = np.array([int(value) - first for value in x.tolist()], dtype=np.float64)
    else:
        shifted = x.astype(np.float64) - float(x[~np.isnan(x)][0])
    present = shifted[~np.isnan(shifted)]
    return shifted - math.fsum(present) / len(present)


def centred(X):
    return np.column_stack([deviations(x) for x in X.T])


def variance(X):
    return np.nanmean(centred(X) ** 2, axis=0)


def standardized(X):
    scale = np.sqrt(variance(X))
    return centred(X) / np.where(scale == 0, 1, scale)


def _pairwise(X, formula):
    """`formula` of the deviations of each pair of columns, over the rows that have both."""
    result = np.full((X.shape[1], X.shape[1]), np.nan)
    for i, j in np.ndindex(result.shape):
        both = ~(np.isnan(X[:, i]) | np.isnan(X[:, j]))
        if both.any():
            result[i, j] = formula(deviations(X[both, i]), deviations(X[both, j]))
    return result


def covariance(X, ddof=1):
    return _pairwise(X, lambda a, b: a @ b / (len(a) - ddof) if len(a) > ddof else np.nan)


def correlation(X):
    def pearson(a, b):
        spread = np.linalg.norm(a) * np.linalg.norm(b)
        return a @ b / spread if spread else np.nan

    return _pairwise(X, pearson)


def principal_components(X):
    """Variances, axes and scores by the SVD. The largest entry of each axis is positive."""
    rows = centred(X)
    _, singular_values, axes = np.linalg.svd(rows, full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return singular_values**2 / (len(X) - 1), axes, rows @ axes.T
