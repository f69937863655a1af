"""Comparing an answer with a reference on some of its cells."""

import numpy as np

from bench.harness.arrays import as_array, to_host


def cell_error(found, expected):
    """The largest difference, which is relative in cells beyond 1."""
    return (np.abs(found - expected) / np.maximum(np.abs(expected), 1)).max()


def some_rows(X):
    return slice(None, None, len(X) // 1000 + 1)


def some_columns(X):
    return sorted({0, X.shape[1] // 2, X.shape[1] - 1})


def close_to(expected, rows, columns=slice(None)):
    return lambda found: cell_error(to_host(as_array(found)[rows])[:, columns], expected)


def equal_to(expected):
    return lambda found: float(not np.array_equal(as_array(found), expected))
