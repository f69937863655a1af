"""Nearest rows among numbers and categories, from every pair."""

import numpy as np


def nearest(X, categories, weight, k):
    """Both have a row for each row. Returns distances and positions."""
    X = np.asarray(X, np.float64)
    squares = ((X[:, None] - X) ** 2).sum(axis=2)
    squares += weight**2 * (categories[:, None] != categories).sum(axis=2)
    np.fill_diagonal(squares, np.inf)
    rows = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squares, rows, axis=1)), rows
