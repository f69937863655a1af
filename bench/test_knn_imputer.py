from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import impute

import cuprep
from bench.harness.arrays import to_host
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster, Within
from tests.reference.donors import filled

CHECKED_ROWS = 20


def with_holes(tables, rows, columns):
    """A tenth of the cells are missing."""
    X = tables.noise(rows, columns)
    X[tables.codes(rows, columns) == 0] = np.nan
    return X


def reference(X):
    X = to_host(X)
    expected = filled(X[:CHECKED_ROWS], X, 5)
    return lambda found: np.abs(np.asarray(to_host(found[:CHECKED_ROWS])) - expected).max()


def scikit_learn_on_a_share(one_in):
    """Every row is a donor, and the first rows are filled."""
    return Contender(lambda X: impute.KNNImputer().fit(X).transform(X[: len(X) // one_in]), one_in)


KNN = Work(
    "KNNImputer",
    lambda X: cuprep.KNNImputer().fit_transform(X),
    reference,
    peers={"scikit-learn": lambda X: impute.KNNImputer().fit_transform(X)},
)
KNN_BESIDE_A_SHARE = replace(KNN, peers={"scikit-learn": scikit_learn_on_a_share(10)})


def test_knn_imputer(compare, tables):
    compare(KNN_BESIDE_A_SHARE, with_holes(tables, 10_000, 32), Faster(10, "scikit-learn"))


def test_knn_imputer_few_columns(compare, tables):
    compare(KNN_BESIDE_A_SHARE, with_holes(tables, 20_000, 3))


def test_knn_imputer_sorted(compare, tables):
    X, name = with_holes(tables, 10_000, 32), "cuprep in random order"
    X[:, 0] = np.arange(len(X))
    baselines = {name: np.random.default_rng(0).permutation(X)}
    compare(replace(KNN, peers={}), X, Within(1.5, name), note="sorted", baselines=baselines)


def test_knn_imputer_widely(sweep, tables):
    sweep(KNN, partial(with_holes, tables), 8_000, 32)
