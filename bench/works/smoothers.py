import numpy as np
from sklearn import linear_model

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array
from bench.harness.checks import cell_error, close_to, some_rows
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.harness.peers import first_label, in_numpy, in_polars, on_first_columns
from bench.harness.subjects import Subject

N_BINS = 5


def binned_by(centre):
    """In the last column, bins are runs of values, as even as ties allow, and become `centre`."""

    def reference(X):
        order = np.argsort(X[:, -1])
        x = X[order, -1].astype(np.float64)
        most_ties = np.unique(x, return_counts=True)[1].max()

        def error(found):
            smoothed = as_array(found)[:, -1][order]
            bins = np.split(x, np.flatnonzero(np.diff(smoothed)) + 1)
            sizes = [len(cells) for cells in bins]
            if max(sizes) > len(x) / N_BINS + 2 * most_ties or len(bins) > 2 * N_BINS:
                return np.inf
            return cell_error(smoothed, np.repeat([centre(cells) for cells in bins], sizes))

        return error

    return reference


def numpy_bin_means(X):
    out = np.array(X, order="F")
    places = np.arange(1, N_BINS) * len(out) // N_BINS
    for x in out.T:
        bins = (x >= np.sort(x)[places, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
        x[:] = (np.bincount(bins, x) / np.maximum(np.bincount(bins), 1))[bins]
    return out


def bin_smoother(method):
    def with_polars(frame):
        return frame.select(
            getattr(x, method)().over(x.bin_quantiles(N_BINS, labels=False))
            for x in map(pl.col, frame.columns)
        )

    peers = {"polars": in_polars(with_polars)}
    return Work(
        f"BinSmoother, {method}",
        lambda X: cuprep.BinSmoother(N_BINS, method).fit_transform(X),
        binned_by(getattr(np, method)),
        peers | ({"NumPy": numpy_bin_means} if method == "mean" else {}),
        limits.copy,
    )


def by_normal_equations(X):
    """In float64, with the smaller of the two Gram matrices."""
    terms, out = X - X.mean(axis=0, dtype=np.float64), X.copy(order="K")
    terms[:, 0] = 1
    if len(X) > X.shape[1]:
        weights = np.linalg.solve(terms.T @ terms, X[:, 0] @ terms)
    else:
        weights = np.linalg.solve(terms @ terms.T, X[:, 0]) @ terms
    out[:, 0] = terms @ weights
    return out


def by_model(model, X):
    out = np.array(X)
    out[:, 0] = model.fit(out[:, 1:], out[:, 0]).predict(out[:, 1:])
    return out


def by_sklearnex(X):
    from sklearnex.linear_model import LinearRegression

    return by_model(LinearRegression(), X)


REGRESSION_SMOOTHER = Work(
    "RegressionSmoother",
    lambda X: cuprep.RegressionSmoother(first_label(X)).fit_transform(X),
    lambda X: close_to(by_normal_equations(X)[some_rows(X)], some_rows(X)),
    peers={
        "scikit-learn": on_first_columns(
            lambda X: by_model(linear_model.LinearRegression(), X), 500
        ),
        "sklearnex": on_first_columns(by_sklearnex, 500),
        "NumPy": in_numpy(by_normal_equations),
    },
    tolerance=1e-3,
)

SUBJECTS = [
    Subject("BinSmoother", bin_smoother("mean"), column_wise=True),
    Subject("RegressionSmoother", REGRESSION_SMOOTHER),
]
