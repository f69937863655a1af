import warnings

import numpy as np
from sklearn import impute
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

import cuprep
from bench.harness import limits
from bench.harness.arguments import codes, with_gaps
from bench.harness.arrays import as_array, to_host
from bench.harness.checks import close_to, some_columns, some_rows
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pl
from bench.harness.peers import (
    as_pandas,
    first_label,
    in_numpy,
    in_pandas,
    in_polars,
    on_first_columns,
)
from bench.harness.subjects import Subject
from tests.reference import donors


def filled_by(centre):
    def reference(X):
        cells, rows = as_array(X), some_rows(X)
        line = [centre(to_host(column).astype(float)) for column in cells.T]
        return close_to(np.where(np.isnan(sample := to_host(cells[rows])), line, sample), rows)

    return reference


def numpy_means(X):
    gaps = np.isnan(X)
    sums = np.where(gaps, 0, X).sum(axis=0, dtype=np.float64)
    return np.where(gaps, (sums / (len(X) - gaps.sum(axis=0))).astype(X.dtype), X)


SIMPLE_IMPUTER = Work(
    "SimpleImputer",
    lambda X: cuprep.SimpleImputer().fit_transform(X),
    filled_by(np.nanmean),
    peers={
        "scikit-learn": lambda X: impute.SimpleImputer().fit_transform(X),
        "NumPy": in_numpy(numpy_means),
        "pandas": in_pandas(lambda frame: frame.fillna(frame.mean())),
        "polars": in_polars(lambda frame: frame.fill_null(strategy="mean")),
    },
    limit=limits.copy,
)


def with_groups(X):
    """The first column holds ten groups, and the others have gaps."""
    holed = with_gaps(X)
    holed[:, :1] = codes(X[:, :1])
    return holed


def pandas_group_fills(X, strategy):
    frame = as_pandas(X)
    others = frame.iloc[:, 1:]
    centres = others.groupby(frame.iloc[:, 0]).transform(strategy)
    return others.fillna(centres).fillna(others.agg(strategy))


def polars_group_fills(frame, strategy):
    others = pl.exclude(by := frame.columns[0])
    centre = getattr(others, strategy)()
    return frame.with_columns(others.fill_null(centre.over(by)).fill_null(centre))


def numpy_group_means(X):
    out = np.array(X, order="F")
    groups = np.searchsorted(np.unique(out[:, 0]), out[:, 0])
    sizes = np.bincount(groups)
    for x in out.T[1:]:
        gaps = np.flatnonzero(np.isnan(x))
        x[gaps] = 0
        sums, counts = np.bincount(groups, x), sizes - np.bincount(groups[gaps], None, len(sizes))
        means = np.where(counts, sums / np.maximum(counts, 1), sums.sum() / counts.sum())
        x[gaps] = means[groups[gaps]]
    return out


def group_imputer(strategy):
    def reference(X):
        rows, checked = some_rows(X), some_columns(X)
        expected = pandas_group_fills(np.asarray(X)[:, checked].astype(np.float64), strategy)
        return close_to(expected.to_numpy()[rows], rows, checked[1:])

    peers = {
        "pandas": in_pandas(lambda frame: pandas_group_fills(frame, strategy)),
        "polars": in_polars(lambda frame: polars_group_fills(frame, strategy)),
    }
    return Work(
        f"GroupImputer, {strategy}",
        lambda X: cuprep.GroupImputer(first_label(X), strategy).fit_transform(X),
        reference,
        peers | ({"NumPy": numpy_group_means} if strategy == "mean" else {}),
    )


def related(X):
    """Each column is the first plus a part of its own, with gaps."""
    scores = (X - X.mean(axis=0)) / X.std(axis=0)
    return with_gaps(scores[:, :1] + scores / 2)


def on_the_line(X):
    """How far the last column's fills lie from its line on the first, where its mean would be 1.

    The other columns of a `related` table add nothing to what the first tells.
    """
    x, y = X[:, [0, -1]].astype(np.float64).T
    known, asked = ~np.isnan(x + y), ~np.isnan(x) & np.isnan(y)
    best = np.polyval(np.polyfit(x[known], y[known], 1), x[asked])
    by_mean = np.linalg.norm(best - np.nanmean(y))
    return lambda found: np.linalg.norm(as_array(found)[asked, -1] - best) / by_mean


def iterative_imputer(**options):
    with warnings.catch_warnings(action="ignore"):  # newer versions need no such import
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    def call(X):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return IterativeImputer(**options).fit_transform(X)

    return call


MODEL_IMPUTER = Work(
    "ModelImputer",
    lambda X: cuprep.ModelImputer().fit_transform(X),
    on_the_line,
    peers={"scikit-learn": on_first_columns(iterative_imputer(estimator=Ridge()), 16)},
    tolerance=0.3,
)


def nearest_rows_reference(X):
    X, rows = to_host(X), slice(20)
    return close_to(donors.filled(X[rows], X, 5), rows)


def scikit_learn_knn(n_filled, n_columns=250):
    """Every row is a donor, but only the first rows and columns are filled."""

    def call(X):
        X = X[:, :n_columns] if X.shape[1] > n_columns else X
        return impute.KNNImputer().fit(X).transform(X[:n_filled])

    return Contender(call, lambda X: max(len(X) / n_filled, 1) * max(X.shape[1] / n_columns, 1))


KNN_IMPUTER = Work(
    "KNNImputer",
    lambda X: cuprep.KNNImputer().fit_transform(X),
    nearest_rows_reference,
    peers={"scikit-learn": scikit_learn_knn(1000)},
)

SUBJECTS = [
    Subject("SimpleImputer", SIMPLE_IMPUTER, with_gaps, namesake="scikit-learn", column_wise=True),
    Subject("GroupImputer", group_imputer("mean"), with_groups, column_wise=True),
    Subject("ModelImputer", MODEL_IMPUTER, related, rows=20_000),
    Subject("KNNImputer", KNN_IMPUTER, with_gaps, 3000, namesake="scikit-learn", searches=True),
]
