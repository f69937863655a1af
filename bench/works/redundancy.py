import numpy as np

import cuprep
from bench.harness import limits, references
from bench.harness.contenders import Contender, Work
from bench.harness.subjects import Subject

THRESHOLD = 0.95


def with_copies(X):
    """Every fourth column nearly repeats the one before it."""
    X = X.copy()
    X[:, 2::4] = X[:, 1:-1:4] + 0.01 * X[:, 2::4]
    return X


def upper_triangle(correlations):
    return ~np.triu(np.abs(np.asarray(correlations)) > THRESHOLD, 1).any(axis=0)


def support_reference(X):
    covariance = references.mean_and_covariance(X)[1]
    variances = covariance.diagonal()
    repeats = covariance**2 > THRESHOLD**2 * np.outer(variances, variances)
    expected = np.zeros(X.shape[1], bool)
    for j in range(X.shape[1]):
        expected[j] = not repeats[j, expected].any()
    return lambda found: float(np.mean(found != expected))


def numpy_filter(X):
    X = np.asarray(X)
    return upper_triangle(np.corrcoef(X, rowvar=False, dtype=X.dtype))


REDUNDANCY_FILTER = Work(
    "RedundancyFilter",
    lambda X: cuprep.RedundancyFilter().fit(X).get_support(),
    support_reference,
    peers={
        "pandas": Contender(lambda X: upper_triangle(X.corr()), only=("pandas",)),
        "NumPy": numpy_filter,
    },
    limit=limits.column_products,
)

SUBJECTS = [Subject(REDUNDANCY_FILTER.name, REDUNDANCY_FILTER, with_copies)]
