import importlib
import math
from functools import partial

import numpy as np
from sklearn.metrics import fbeta_score

import cuprep
from bench.harness.arguments import classes
from bench.harness.arrays import as_array, library
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd
from bench.harness.peers import in_polars
from bench.harness.subjects import Subject
from bench.works.balancing import imbalanced, resample


def more_of_the_minority(y, rng):
    minority = np.flatnonzero(y == 1)
    return np.r_[: len(y), rng.choice(minority, len(y) - 2 * len(minority))]


def fewer_of_the_majority(y, rng):
    minority = np.flatnonzero(y == 1)
    return np.r_[rng.choice(np.flatnonzero(y == 0), len(minority), replace=False), minority]


def take(table, rows):
    is_strided = library(table) == "numpy" and not table.flags.c_contiguous
    return table[rows] if is_strided or library(table) == "polars" else table.take(rows, axis=0)


def sampler_work(name, family, size_of, choose):
    def theirs(X, y):
        return resample(importlib.import_module(f"imblearn.{family}"), name, X, y)

    def by_position(X, y):
        rows = choose(np.asarray(y), np.random.default_rng(0))
        return take(X, rows), take(y, rows)

    def reference(X, y):
        """Draws differ, so this checks the counts, and that sampled rows are of their class."""
        size, first = size_of(np.bincount(y)), X[:, 0].copy()

        def error(resampled):
            rows, labels = map(as_array, resampled)
            sample = np.linspace(0, len(rows) - 1, 8, dtype=int)
            are_true = all(
                (X[(first == rows[i, 0]) & (y == labels[i])] == rows[i]).all(axis=1).any()
                for i in sample
            )
            return 0 if are_true and np.bincount(labels).tolist() == [size] * 2 else math.inf

        return error

    peers = {"imbalanced-learn": theirs, "NumPy's draws": by_position}
    return Work(name, partial(resample, cuprep, name), reference, peers)


OVER = sampler_work("RandomOverSampler", "over_sampling", max, more_of_the_minority)
UNDER = sampler_work("RandomUnderSampler", "under_sampling", min, fewer_of_the_majority)


def labels(X):
    """Integers as wide as the table's floats."""
    return imbalanced(X)[1].astype(f"i{X.itemsize}")


def predictions(X):
    y = labels(X)
    return y, classes(X, (0.9, 0.1)).astype(y.dtype) ^ (X[:, 2] > np.quantile(X[:, 2], 0.8))


def confusion(y_true, y_pred):
    return np.bincount(2 * np.asarray(y_true) + np.asarray(y_pred), minlength=4).reshape(2, 2)


def numpy_g_mean(*y):
    counts = confusion(*y)
    return math.sqrt((counts.diagonal() / counts.sum(axis=1)).prod())


def numpy_f_measure(*y):
    counts = confusion(*y)
    return 2 * counts[1, 1] / (counts[1].sum() + counts[:, 1].sum())


def imblearn_g_mean(*y):
    return importlib.import_module("imblearn.metrics").geometric_mean_score(*y)


def metric_work(name, call, exact, peers):
    def reference(*y):
        expected = exact(*y)
        return lambda found: np.abs(np.asarray(found) - expected).max()

    return Work(name, call, reference, {**peers, "NumPy": exact})


G_MEAN = metric_work(
    "g_mean", lambda *y: cuprep.g_mean(*y), numpy_g_mean, {"imbalanced-learn": imblearn_g_mean}
)
F_MEASURE = metric_work(
    "f_measure",
    lambda *y: cuprep.f_measure(*y),
    numpy_f_measure,
    {"scikit-learn": partial(fbeta_score, beta=1)},
)
CLASS_BALANCE = metric_work(
    "class_balance",
    lambda y: cuprep.class_balance(y)["count"],
    np.bincount,
    {
        "pandas": Contender(
            lambda y: pd.Series(y, copy=False).value_counts().sort_index(), only=("numpy", "pandas")
        ),
        "polars": in_polars(lambda y: y.value_counts().sort(y.name)),
    },
)
ONE_COLUMN = dict.fromkeys(["Fortran", "3 columns", "2,000 columns"], "labels are one column")

SUBJECTS = [
    *(Subject(work.name, work, imbalanced, namesake="imbalanced-learn") for work in (OVER, UNDER)),
    Subject(G_MEAN.name, G_MEAN, predictions, namesake="imbalanced-learn", without=ONE_COLUMN),
    Subject(F_MEASURE.name, F_MEASURE, predictions, namesake="scikit-learn", without=ONE_COLUMN),
    Subject(CLASS_BALANCE.name, CLASS_BALANCE, labels, without=ONE_COLUMN),
]
