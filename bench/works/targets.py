"""The steps that relate each column by itself to a target, and the selector that needs none."""

import numpy as np
from sklearn import feature_selection, preprocessing
from sklearn.model_selection import KFold

import cuprep
from bench.harness import limits
from bench.harness.arguments import classes
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.subjects import Subject
from bench.works.encoders import categories
from bench.works.selection import k_of, labelled

FOLDS = KFold(5, shuffle=True, random_state=0)


def cross_fitted_reference(X, y):
    """The error is that of the first column."""
    expected = preprocessing.TargetEncoder(cv=FOLDS).fit_transform(X[:, :1], y)
    return lambda found: np.abs(as_array(found)[:, : expected.shape[1]] - expected).max()


def variance_reference(X):
    expected = np.minimum(X[:, :2].var(axis=0, dtype=np.float64), np.ptp(X[:, :2], axis=0))
    return lambda fitted: np.abs(fitted.variances_[:2] / expected - 1).max()


def k_best(score):
    def reference(X, y):
        expected = score(X[:, :2].astype(np.float64), y)[0]
        return lambda fitted: (np.abs(fitted.scores_[:2] - expected) / (1 + expected)).max()

    return Work(
        f"SelectKBest({score.__name__})",
        lambda X, y: cuprep.SelectKBest(score, k=k_of(X)).fit(X, y),
        reference,
        {"scikit-learn": lambda X, y: feature_selection.SelectKBest(score, k=k_of(X)).fit(X, y)},
        limits.read,
    )


TARGET = Work(
    "TargetEncoder",
    lambda X, y: cuprep.TargetEncoder(cv=FOLDS).fit_transform(X, y),
    cross_fitted_reference,
    {"scikit-learn": lambda X, y: preprocessing.TargetEncoder(cv=FOLDS).fit_transform(X, y)},
)
VARIANCE = Work(
    "VarianceThreshold",
    lambda X: cuprep.VarianceThreshold().fit(X),
    variance_reference,
    {"scikit-learn": lambda X: feature_selection.VarianceThreshold().fit(X)},
    limits.read,
)

SUBJECTS = [
    Subject(TARGET.name, TARGET, lambda X: (categories(X), classes(X)), namesake="scikit-learn"),
    Subject(VARIANCE.name, VARIANCE, namesake="scikit-learn", column_wise=True),
    Subject("SelectKBest", k_best(feature_selection.f_classif), labelled, namesake="scikit-learn"),
]
