import math
from functools import partial

import numpy as np

import cuprep
from bench.harness.arrays import as_array, library
from bench.harness.contenders import Work
from bench.harness.libraries import imblearn_over_sampling
from bench.harness.targets import Faster

CATEGORICAL = [0, 1]


def mixed(tables, rows, columns, n_categories=20):
    """The first column has up to four categories, and the second up to `n_categories`."""
    X, y = tables.imbalanced(rows, columns)
    X = X.copy()
    X[:, CATEGORICAL] = abs(X[:, CATEGORICAL]) * 1e5 // 1
    X[:, 0] %= 4
    X[:, 1] %= n_categories
    return X, y


def imblearn_smotenc(X, y):
    X = X.to_numpy() if library(X) == "polars" else X
    return imblearn_over_sampling.SMOTENC(CATEGORICAL, random_state=0).fit_resample(X, y)


def reference(X, y):
    """Draws differ, so the error is the share of new cells that the minority could not give."""
    minority = X[y.nonzero()[0]]

    def error(resampled):
        rows, labels = map(as_array, resampled)
        balanced = len(rows) == 2 * int(labels.sum()) == 2 * (len(X) - len(minority))
        if not (balanced and (rows[: len(X) : 97] == X[::97]).all()):
            return math.inf
        new = rows[len(X) :: 97]
        possible = (new >= minority.min(axis=0)) & (new <= minority.max(axis=0))
        for j in CATEGORICAL:
            possible[:, j] = np.isin(new[:, j], minority[:, j])
        return 1 - float(possible.mean())

    return error


SMOTENC = Work(
    "SMOTENC",
    lambda X, y: cuprep.SMOTENC(CATEGORICAL, random_state=0).fit_resample(X, y),
    reference,
    peers={"imbalanced-learn": imblearn_smotenc},
)


def test_smotenc(compare, tables):
    compare(SMOTENC, mixed(tables, 40_000, 10), Faster(3, "imbalanced-learn"), note="5% minority")


def test_smotenc_with_many_categories(compare, tables):
    """imbalanced-learn would need 5 neighbours x 900,000 new rows x 10,000 cells."""
    work = Work(SMOTENC.name, SMOTENC.call, reference)
    compare(work, mixed(tables, 1_000_000, 10, 10_000), note="5% minority, 10,000 categories")


def test_smotenc_widely(sweep, tables):
    sweep(SMOTENC, partial(mixed, tables), 20_000, 6)
