import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score, recall_score

import cuprep
from bench.harness.arrays import as_array, library, to_host
from bench.harness.contenders import Work
from bench.harness.targets import Faster


def sampler_work(name, family, size_of):
    def theirs(X, y):
        kind = getattr(pytest.importorskip(f"imblearn.{family}"), name)
        return kind(random_state=0).fit_resample(X.to_numpy() if library(X) == "polars" else X, y)

    def reference(X, y):
        """Draws differ, so this checks the counts, and that sampled rows are of their class."""
        X, y = to_host(X), to_host(y)
        size = size_of(np.bincount(y))

        def error(resampled):
            rows, labels = (to_host(as_array(part)) for part in resampled)
            sample = np.linspace(0, len(rows) - 1, 8, dtype=int)
            are_true = all(labels[i] in y[X[:, 0] == rows[i, 0]] for i in sample)
            return 0 if are_true and np.bincount(labels).tolist() == [size] * 2 else math.inf

        return error

    def ours(X, y):
        return getattr(cuprep, name)(random_state=0).fit_resample(X, y)

    return Work(name, ours, reference, peers={"imbalanced-learn": theirs})


OVER = sampler_work("RandomOverSampler", "over_sampling", max)
UNDER = sampler_work("RandomUnderSampler", "under_sampling", min)


@pytest.mark.parametrize("work", [OVER, UNDER], ids=lambda work: work.name)
def test_random_sampler(compare, tables, work):
    compare(work, tables.imbalanced(400_000, 32), Faster(3, "imbalanced-learn"), note="5% minority")


def test_random_under_sampler_widely(sweep, tables):
    sweep(UNDER, tables.imbalanced, 400_000, 4)


def metric_work(name, ours, exact, peer, theirs):
    """These take the labels alone. The table before them only gives the case its size."""

    def reference(_, *y):
        expected = exact(*y)
        return lambda found: np.abs(found - expected).max()

    return Work(name, lambda _, *y: ours(*y), reference, peers={peer: lambda _, *y: theirs(*y)})


def predictions(tables):
    X, y = tables.imbalanced(1_000_000, 1)
    return X, y, np.where(X[:, 0] > np.quantile(X[:, 0], 0.9), 1 - y, y)


def test_g_mean(compare, tables):
    def exact(*y):
        return math.sqrt(recall_score(*y, average=None).prod())

    theirs = pytest.importorskip("imblearn.metrics").geometric_mean_score
    work = metric_work("g_mean", cuprep.g_mean, exact, "imbalanced-learn", theirs)
    compare(work, predictions(tables), Faster(3, "imbalanced-learn"))


def test_f_measure(compare, tables):
    theirs = partial(fbeta_score, beta=1)
    work = metric_work("f_measure", cuprep.f_measure, theirs, "scikit-learn", theirs)
    compare(work, predictions(tables), Faster(3, "scikit-learn"))


def test_class_balance(compare, tables):
    def ours(y):
        return cuprep.class_balance(y)["count"]

    def theirs(y):
        return pd.Series(y, copy=False).value_counts().sort_index().to_numpy()

    work = metric_work("class_balance", ours, np.bincount, "pandas", theirs)
    compare(work, tables.imbalanced(4_000_000, 1), Faster(2, "pandas"))
