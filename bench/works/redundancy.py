import numpy as np
from scipy.linalg import lapack

import cuprep
from bench.harness import limits, references
from bench.harness.contenders import Work
from bench.harness.peers import in_pandas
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


def trimmed_correlation(pair):
    lower, upper = np.quantile(pair, [0.25, 0.75], axis=1, keepdims=True)
    is_ordinary = np.abs(pair - (lower + upper) / 2) <= 2.5 * (upper - lower)
    return np.corrcoef(pair[:, is_ordinary.all(axis=0)])[0, 1]


def numpy_filter(X):
    """A correlation must hold without its outliers. Of the rest, exact combinations go."""
    X = np.asarray(X)
    correlations = np.corrcoef(X, rowvar=False)
    strong = np.triu(np.abs(correlations) > THRESHOLD, 1)
    support = np.ones(X.shape[1], bool)
    for j in np.flatnonzero(strong.any(axis=0)):
        for i in np.flatnonzero(strong[:, j] & support)[:1]:
            support[j] = abs(trimmed_correlation(X.T[[i, j]])) <= THRESHOLD**3
    kept = np.flatnonzero(support)
    _, order, rank, _ = lapack.dpstrf(correlations[np.ix_(kept, kept)], tol=1e-10)
    support[kept[order[rank:] - 1]] = rank >= len(X) - 1
    return support


REDUNDANCY_FILTER = Work(
    "RedundancyFilter",
    lambda X: cuprep.RedundancyFilter().fit(X).get_support(),
    support_reference,
    peers={
        "pandas, correlations only": in_pandas(lambda X: upper_triangle(X.corr())),
        "NumPy": numpy_filter,
    },
    limit=limits.column_products,
)

SUBJECTS = [Subject(REDUNDANCY_FILTER.name, REDUNDANCY_FILTER, with_copies)]
