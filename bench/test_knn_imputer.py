from dataclasses import replace

import numpy as np

from bench.harness.targets import Faster, Within
from bench.works.imputers import KNN_IMPUTER


def with_holes(tables, rows, columns):
    """A tenth of the cells are missing."""
    X = tables.noise(rows, columns)
    X[tables.codes(rows, columns) == 0] = np.nan
    return X


def test_knn_imputer(compare, tables):
    compare(KNN_IMPUTER, with_holes(tables, 10_000, 32), Faster(10, "scikit-learn"))


def test_knn_imputer_sorted(compare, tables):
    X, name = with_holes(tables, 10_000, 32), "cuprep in random order"
    X[:, 0] = np.arange(len(X))
    baselines = {name: np.random.default_rng(0).permutation(X)}
    compare(
        replace(KNN_IMPUTER, peers={}), X, Within(1.5, name), note="sorted", baselines=baselines
    )
