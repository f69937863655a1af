"""What the scalers' and the cleaners' checks and peers have in common."""

import numpy as np

from bench.harness.arrays import as_array, library, to_host
from bench.harness.contenders import Contender
from bench.harness.libraries import pd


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


def first_label(X):
    return getattr(X, "columns", [0])[0]


def as_pandas(X):
    if library(X) == "polars":
        return X.to_pandas()
    return X if library(X) == "pandas" else pd.DataFrame(X, copy=False)


def in_numpy(call):
    return lambda X, *others: call(np.asarray(X), *others)


def in_pandas(call):
    return Contender(call, only=("pandas",))


def in_polars(call):
    return Contender(call, only=("polars",))


def on_first_columns(call, most):
    """A peer that is too slow for the whole of a wide array."""
    return Contender(
        lambda X: call(X[:, :most] if X.shape[1] > most else X),
        scale=lambda X: max(X.shape[1] / most, 1),
    )
