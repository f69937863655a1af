from dataclasses import replace

import numpy as np

import cuprep
from bench.harness import limits
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd

PANDAS_SHARE = 20


def with_copies(X):
    """Every sixteenth column nearly repeats the one before it."""
    X[:, 15::16] = X[:, 14:-1:16] + 0.05 * X[:, 15::16]
    return X


def upper_triangle(correlations):
    return ~np.triu(np.abs(np.asarray(correlations)) > 0.95, 1).any(axis=0)


def pandas_filter(X):
    return upper_triangle(pd.DataFrame(np.asarray(X)).corr())


def reference(X):
    expected = np.arange(X.shape[1]) % 16 != 15
    return lambda found: float(np.mean(found != expected))


FILTER = Work(
    "RedundancyFilter",
    lambda X: cuprep.RedundancyFilter().fit(X).get_support(),
    reference,
    peers={
        "pandas": pandas_filter,
        "NumPy": lambda X: upper_triangle(np.corrcoef(np.asarray(X), rowvar=False)),
    },
    limit=limits.column_products,
)


def test_redundancy_filter(compare, tables):
    share = Contender(lambda X: pandas_filter(X[: len(X) // PANDAS_SHARE]), scale=PANDAS_SHARE)
    work = replace(FILTER, peers={**FILTER.peers, "pandas": share})
    compare(work, with_copies(tables.measurements(500_000, 64)))


def test_redundancy_filter_widely(sweep, tables):
    sweep(FILTER, lambda *shape: with_copies(tables.measurements(*shape)), 100_000, 64)
