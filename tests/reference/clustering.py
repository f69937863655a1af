"""Nearest centres, by brute force in float64."""

import numpy as np


def squared_distances(X, centres):
    gaps = np.asarray(X, np.float64)[:, None] - np.asarray(centres, np.float64)
    return (gaps**2).sum(axis=2)


def nearest(X, centres):
    """A tie goes to the lower centre."""
    return squared_distances(X, centres).argmin(axis=1)


def blobs(rng, n_rows=300, width=4, count=5):
    centres = rng.uniform(-6, 6, (count, width))
    return rng.normal(size=(n_rows, width)) + centres[rng.integers(count, size=n_rows)]
