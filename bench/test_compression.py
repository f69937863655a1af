from dataclasses import replace

import numpy as np
import scipy.linalg

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl

QR_SHARE = 10


def with_sums(X):
    """Every fourth column is the sum of the two before it."""
    X[:, 3::4] = X[:, 1:-2:4] + X[:, 2:-1:4]
    return X


def pivoted_qr(X):
    """The number of columns to keep."""
    X = np.asarray(X)
    triangle = scipy.linalg.qr((X - X.mean(axis=0)) / X.std(axis=0), mode="raw", pivoting=True)[1]
    return int((np.abs(triangle.diagonal()) > 0.05 * len(X) ** 0.5).sum())


def count_reference(X):
    expected = pivoted_qr(as_array(X)[:5000].astype(np.float64))
    return lambda found: float(abs(found - expected))


REDUCER = Work(
    "RegressionReducer",
    lambda X: len(cuprep.RegressionReducer().fit(X).predictors_),
    count_reference,
    peers={"pivoted QR": pivoted_qr},
    limit=limits.column_products,
)


def test_regression_reducer(compare, tables):
    share = Contender(lambda X: pivoted_qr(X[: len(X) // QR_SHARE]), scale=QR_SHARE)
    work = replace(REDUCER, peers={"pivoted QR": share})
    compare(work, with_sums(tables.measurements(500_000, 64)))


def test_regression_reducer_widely(sweep, tables):
    sweep(REDUCER, lambda *shape: with_sums(tables.measurements(*shape)), 30_000, 32)


def mixed_columns(tables):
    """Small integers, floats that float32 holds, and repeated text."""
    codes, numbers = tables.codes(1_000_000, 5, 100), tables.measurements(1_000_000, 4)
    columns = {f"count {j}": codes[:, j].astype(np.int64) for j in range(4)}
    columns |= {f"size {j}": numbers[:, j].astype(np.float64) for j in range(4)}
    towns = np.array([f"town {k}" for k in range(100)])
    return columns | {"town": towns[codes[:, 4].astype(int)]}


def pandas_downcast(X):
    def smaller(column):
        kind = {"i": "integer", "f": "float"}.get(column.dtype.kind)
        return pd.to_numeric(column, downcast=kind) if kind else column.astype("category")

    return pd.DataFrame({name: smaller(column) for name, column in X.items()})


def polars_downcast(X):
    return pl.DataFrame(
        [x.cast(pl.Categorical) if x.dtype == pl.String else x.shrink_dtype() for x in X]
    )


def changed_share(X):
    return lambda found: max(np.mean(found[x].to_numpy() != X[x].to_numpy()) for x in X.columns)


def test_shrink_pandas(compare, tables):
    work = Work("shrink, pandas", cuprep.shrink, changed_share, peers={"pandas": pandas_downcast})
    compare(work, pd.DataFrame(mixed_columns(tables)))


def test_shrink_polars(compare, tables):
    work = Work("shrink, polars", cuprep.shrink, changed_share, peers={"polars": polars_downcast})
    compare(work, pl.DataFrame(mixed_columns(tables)))
