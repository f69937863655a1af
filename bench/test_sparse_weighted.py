"""Sparse input and sample weights, each beside its namesake."""

import numpy as np
import pytest
import scipy.sparse
from sklearn import cluster, decomposition, impute, preprocessing
from sklearn.base import clone

import cuprep
from bench.harness.checks import cell_error
from bench.harness.contenders import Work
from bench.harness.targets import Faster, Within


def word_counts(tables, rows, columns, per_row=20):
    """Counts whose columns are as unevenly used as words are."""
    rng, n_rows = np.random.default_rng(0), len(tables.noise(rows, 1))
    places = (columns ** rng.random((n_rows, per_row))).astype(np.int32).ravel() - 1
    counts = rng.geometric(0.5, len(places)).astype(np.float64)
    starts = np.arange(0, len(places) + 1, per_row, dtype=np.int32)
    X = scipy.sparse.csr_array((counts, places, starts), (n_rows, columns))
    X.sum_duplicates()
    return X


def work_for(theirs, method, attribute, tolerance=1e-5):
    """Both libraries' call, which is checked by a fitted attribute."""
    ours = getattr(cuprep, type(theirs).__name__)(**theirs.get_params())

    def calling(estimator):
        def call(X, weights=None):
            fitted = clone(estimator)
            getattr(fitted, method)(X, **{} if weights is None else {"sample_weight": weights})
            return np.hstack(np.atleast_1d(getattr(fitted, attribute)).tolist())

        return call

    def reference(X, *weights):
        expected = calling(theirs)(X.astype(np.float64), *weights)
        return lambda found: cell_error(found, expected)

    name, peers = f"{type(ours).__name__}.{method}", {"scikit-learn": calling(theirs)}
    return Work(name, calling(ours), reference, peers, tolerance=tolerance)


@pytest.mark.parametrize(
    ("theirs", "attribute", "shape"),
    [
        (preprocessing.StandardScaler(with_mean=False), "scale_", (500_000, 50_000)),
        (preprocessing.MaxAbsScaler(), "scale_", (500_000, 50_000)),
        (preprocessing.RobustScaler(with_centering=False), "scale_", (100_000, 1000)),
        (impute.SimpleImputer(), "statistics_", (500_000, 5000)),
        (impute.SimpleImputer(strategy="median"), "statistics_", (500_000, 5000)),
        (decomposition.PCA(10), "explained_variance_", (200_000, 500)),
        (decomposition.PCA(10), "explained_variance_", (200_000, 50_000)),
    ],
    ids=str,
)
def test_sparse(compare, tables, theirs, attribute, shape):
    X = word_counts(tables, *shape)
    X.data[::100] = np.nan if attribute == "statistics_" else 1
    work = work_for(theirs, "fit_transform", attribute)
    compare(work, X, Faster(2), note=f"sparse {getattr(theirs, 'strategy', '')}".strip())


def test_sparse_kmeans(compare, tables):
    X = word_counts(tables, 200_000, 20_000)
    starts = X[:20].toarray() + np.random.default_rng(0).random((20, 20_000)) / 1000
    theirs = cluster.KMeans(20, init=starts, max_iter=20, tol=0)
    compare(work_for(theirs, "fit", "inertia_"), X, Faster(2), note="sparse")


@pytest.mark.parametrize(
    ("theirs", "method", "attribute"),
    [
        (preprocessing.StandardScaler(), "fit_transform", "scale_"),
        (cluster.KMeans(8, init=np.eye(8, 16), max_iter=20, tol=0), "fit", "inertia_"),
        (
            preprocessing.KBinsDiscretizer(encode="ordinal", subsample=None),
            "fit_transform",
            "n_bins_",
        ),
    ],
    ids=["StandardScaler", "KMeans", "KBinsDiscretizer"],
)
def test_weighted(compare, tables, theirs, method, attribute):
    X = tables.measurements(1_000_000, 16)
    weights = np.random.default_rng(0).random(len(X))
    targets = Faster(2), Within(1.3, "unweighted")
    work = work_for(theirs, method, attribute)
    compare(work, (X, weights), *targets, note="weighted", baselines={"unweighted": X})
