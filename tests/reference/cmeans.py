"""Fuzzy c-means from its definition, in logarithms so that any m will do."""

import numpy as np
from scipy.special import log_softmax, softmax

from tests.reference.clustering import squared_distances


def log_memberships(X, centres, m):
    """No row may sit on a centre."""
    return log_softmax(-np.log(squared_distances(X, centres)) / (m - 1), axis=1)


def next_centres(X, centres, m):
    return softmax(m * log_memberships(X, centres, m), axis=0).T @ X


def objective(X, centres, m):
    return (np.exp(m * log_memberships(X, centres, m)) * squared_distances(X, centres)).sum()
