import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import cuprep
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster

NOISE = 0.5


def related(tables, rows, columns):
    """Each column is one common factor plus noise, and a tenth of the cells are missing."""
    X = NOISE * tables.noise(rows, columns) + tables.noise(rows, 1)
    X[tables.codes(rows, columns) == 0] = np.nan
    return X


def best_fill_reference(X):
    """The RMS distance of the first rows' fills from their true conditional means."""
    head = to_host(X[:2000])
    gaps = np.isnan(head)
    best = np.nansum(head, axis=1) / ((~gaps).sum(axis=1) + NOISE**2)
    return lambda found: np.sqrt(
        np.mean((to_host(as_array(found)[:2000]) - best[:, None])[gaps] ** 2)
    )


def iterative_imputer(share, **options):
    with warnings.catch_warnings(action="ignore"):  # newer versions need no such import
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    def call(X):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return IterativeImputer(**options).fit_transform(X[: max(2000, len(X) // share)])

    return Contender(call, scale=share)


def imputer_work(model, peer, tolerance):
    return Work(
        f"ModelImputer, {model}",
        lambda X: cuprep.ModelImputer(model).fit_transform(X),
        best_fill_reference,
        peers={"scikit-learn": peer},
        tolerance=tolerance,
    )


@pytest.mark.parametrize(("model", "tolerance"), [("linear", 0.1), ("bayes", 0.3)])
def test_model_imputer(compare, tables, model, tolerance):
    work = imputer_work(model, iterative_imputer(10), tolerance)
    compare(work, related(tables, 200_000, 16), Faster(2))


def test_tree_imputer(compare, tables):
    peer = iterative_imputer(10, estimator=DecisionTreeRegressor(min_samples_leaf=15), max_iter=3)
    compare(imputer_work("tree", peer, 0.35), related(tables, 20_000, 8), Faster(2))


def by_lstsq(X):
    X = np.asarray(X)
    terms, out = X - X.mean(axis=0, dtype=np.float64), X.copy()
    terms[:, 0] = 1
    out[:, 0] = terms @ np.linalg.lstsq(terms, X[:, 0])[0]
    return out


def by_scikit_learn(X):
    X = np.asarray(X)
    out = X.copy()
    out[:, 0] = LinearRegression().fit(X[:, 1:], X[:, 0]).predict(X[:, 1:])
    return out


def smoothed_reference(X):
    expected = by_lstsq(to_host(X))[:1000]
    return lambda found: np.abs(to_host(as_array(found)[:1000]) - expected).max()


SMOOTHER = Work(
    "RegressionSmoother",
    lambda X: cuprep.RegressionSmoother(getattr(X, "columns", [0])[0]).fit_transform(X),
    smoothed_reference,
    peers={"scikit-learn": by_scikit_learn, "NumPy": by_lstsq},
    tolerance=1e-3,
)


def test_regression_smoother(compare, tables):
    compare(SMOOTHER, tables.measurements(1_000_000, 16), Faster(2))


def test_regression_smoother_widely(sweep, tables):
    sweep(SMOOTHER, tables.measurements, 200_000, 16)
