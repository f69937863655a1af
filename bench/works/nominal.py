import itertools
import math

import numpy as np
from scipy import special, stats

import cuprep
from bench.harness import limits
from bench.harness.arguments import codes
from bench.harness.arrays import as_array, namespace, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd
from bench.harness.peers import in_pandas, in_polars
from bench.harness.subjects import Subject

MOST_COLUMNS = 64
"""A loop over pairs takes only so many."""


def bincount_tables(columns):
    """The contingency table of each pair of columns that hold small codes."""
    xp = namespace(columns[0])
    levels = max(int(column.max()) for column in columns) + 1
    pairs = itertools.combinations(columns, 2)
    counts = [xp.bincount(a * levels + b, minlength=levels**2) for a, b in pairs]
    return to_host(xp.stack(counts)).reshape(-1, levels, levels)


def bincount_table(a, b):
    (counts,) = bincount_tables([as_array(a), as_array(b)])
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def chi2_of(counts):
    """The statistic and the p-value of each table."""
    by_row, by_column = counts.sum(axis=2), counts.sum(axis=1)
    expected = by_row[:, :, None] * (by_column[:, None] / by_row[0].sum())
    statistics = ((counts - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(1, 2))
    dof = ((by_row > 0).sum(axis=1) - 1) * ((by_column > 0).sum(axis=1) - 1)
    return statistics, special.chdtrc(dof, statistics)


def bincount_chi2_test(a, b):
    return chi2_of(bincount_tables([as_array(a), as_array(b)]))


def bincount_chi2_matrix(X):
    """The statistic of each pair of the first columns, in the upper triangle of a matrix."""
    X = as_array(X)[:, :MOST_COLUMNS]
    columns = list(namespace(X).ascontiguousarray(X.T, dtype=np.int32))
    matrix = np.zeros((len(columns), len(columns)))
    matrix[np.triu_indices_from(matrix, 1)] = chi2_of(bincount_tables(columns))[0]
    return matrix


def all_pairs_over_timed(X):
    return math.comb(X.shape[1], 2) / math.comb(min(X.shape[1], MOST_COLUMNS), 2)


def counts_reference(a, b):
    expected = bincount_table(a, b)
    return lambda found: np.abs(to_host(found) - expected).max()


def chi2_test_reference(a, b):
    (expected,), _ = bincount_chi2_test(a, b)
    return lambda found: abs(found.statistic / expected - 1)


def chi2_matrix_reference(X):
    X = X[:, :8]
    pairs = np.triu_indices(X.shape[1], 1)
    expected = bincount_chi2_matrix(X)[pairs]
    return lambda found: np.abs(to_host(found)[pairs] / expected - 1).max()


def unique_entropy(y):
    return stats.entropy(np.unique(np.asarray(y), return_counts=True)[1], base=2)


def bits(counts):
    counts = np.asarray(counts)
    return special.entr(counts / counts.sum()).sum() / np.log(2)


def entropy_reference(y):
    expected = unique_entropy(y)
    return lambda found: abs(found / expected - 1)


CONTINGENCY_TABLE = Work(
    "contingency_table",
    lambda a, b: cuprep.contingency_table(a, b).counts,
    counts_reference,
    peers={
        "pandas": in_pandas(lambda a, b: pd.crosstab(a, b)),
        "bincount": bincount_table,
    },
    tolerance=0,
)
CHI2_TEST = Work(
    "chi2_test",
    lambda a, b: cuprep.chi2_test(a, b),
    chi2_test_reference,
    peers={
        "SciPy": lambda a, b: stats.chi2_contingency(bincount_table(a, b), correction=False),
        "bincount": bincount_chi2_test,
    },
    tolerance=1e-9,
)
CHI2_MATRIX = Work(
    "chi2_matrix",
    lambda X: cuprep.chi2_matrix(X).statistic,
    chi2_matrix_reference,
    peers={"bincount": Contender(bincount_chi2_matrix, all_pairs_over_timed)},
    limit=limits.read,
    tolerance=1e-9,
)
ENTROPY = Work(
    "entropy",
    lambda y: cuprep.entropy(y),
    entropy_reference,
    peers={
        "SciPy": unique_entropy,
        "bincount": lambda y: bits(np.bincount(np.asarray(y))),
        "pandas": in_pandas(lambda y: bits(y.value_counts(sort=False))),
        "polars": in_polars(lambda y: y.unique_counts().entropy(2)),
    },
    limit=limits.read,
    tolerance=1e-9,
)


def coded(X):
    """Integers as wide as the table's floats."""
    return codes(X).astype(f"i{X.itemsize}", copy=False)


def on_first_columns(work, count):
    without = dict.fromkeys(["3 columns", "2,000 columns"], "it takes columns, not a table")
    return Subject(work.name, work, lambda X: tuple(coded(X[:, :count]).T), without=without)


SUBJECTS = [
    on_first_columns(CONTINGENCY_TABLE, 2),
    on_first_columns(CHI2_TEST, 2),
    on_first_columns(ENTROPY, 1),
    Subject(CHI2_MATRIX.name, CHI2_MATRIX, coded),
]
