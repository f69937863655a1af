"""Rank correlation and information gain, from their definitions. NaN is missing."""

import numpy as np

from tests.reference import cuts, moments


def average_ranks(x):
    return (x[:, None] > x).sum(axis=1) + ((x[:, None] == x).sum(axis=1) + 1) / 2


def spearman(X):
    result = np.full((X.shape[1], X.shape[1]), np.nan)
    for i, j in np.ndindex(result.shape):
        pair = X[:, [i, j]]
        if len(pair := pair[(pair == pair).all(axis=1)]):
            result[i, j] = moments.correlation(np.apply_along_axis(average_ranks, 0, pair))[0, 1]
    return result


def bits(y):
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return -(shares * np.log2(shares)).sum()


def nominal_gain(x, y):
    x, y = x[x == x], y[x == x]
    return bits(y) - sum((x == level).mean() * bits(y[x == level]) for level in np.unique(x))


def numeric_gain(x, y):
    x, y = x[x == x], y[x == x]
    return nominal_gain(np.searchsorted(cuts.mdl_cuts(x, y), x, "right"), y)
