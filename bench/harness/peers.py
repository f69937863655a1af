"""Fitting a peer to the tables that it can take."""

import numpy as np

from bench.harness.arrays import library
from bench.harness.contenders import Contender
from bench.harness.libraries import pd


def first_label(X):
    return getattr(X, "columns", [0])[0]


def as_pandas(X):
    if library(X) == "polars":
        return X.to_pandas()
    return X if library(X) == "pandas" else pd.DataFrame(X, copy=False)


def in_numpy(call):
    return lambda X, *others: call(np.asarray(X), *others)


def on_arrays(call):
    return Contender(call, only=("numpy",))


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
