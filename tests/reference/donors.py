"""Filling from the nearest rows, one cell at a time."""

import numpy as np


def with_holes(rng, X, share=0.15):
    return np.where(rng.random(X.shape) < share, np.nan, X).astype(X.dtype)


def filled(X, donors, k, by_distance=False):
    """Ties go to the earlier row. A cell with no donor at any distance gets the mean."""
    out, donors = X.astype(np.float64), donors.astype(np.float64)
    for i in np.flatnonzero(np.isnan(X).any(axis=1)):
        squares = (donors - X[i]) ** 2
        common = (~np.isnan(squares)).sum(axis=1)
        distances = np.sqrt(np.nansum(squares, axis=1) / np.maximum(common, 1) * X.shape[1])
        order = np.argsort(distances, kind="stable")
        order = order[common[order] > 0]
        for j in np.flatnonzero(np.isnan(X[i])):
            near = order[~np.isnan(donors[order, j])][:k]
            if len(near):
                d = distances[near]
                weights = None if not by_distance else d == 0 if d[0] == 0 else 1 / d
                out[i, j] = np.average(donors[near, j], weights=weights)
            elif not np.isnan(donors[:, j]).all():
                out[i, j] = np.nanmean(donors[:, j])
    return out
