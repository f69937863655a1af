from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import neighbors, preprocessing

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl
from tests.reference import rows

N_BINS = 10


def as_pandas(X):
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_array(X), copy=False)


def is_repeat(X):
    whole_rows = np.ascontiguousarray(X).view(f"V{X.itemsize * X.shape[1]}")[:, 0]
    marks = np.ones(len(X), bool)
    marks[np.unique(whole_rows, return_index=True)[1]] = False
    return marks


def share_marked_wrongly(X):
    expected = is_repeat(X)
    return lambda found: (np.asarray(found) != expected).mean()


def polars_peer(X, call):
    """polars starts from a frame of its own, made beforehand."""
    frame = pl.DataFrame(np.asfortranarray(X))
    return lambda _: call(frame)


def polars_duplicated(frame):
    return frame.select(~pl.struct(pl.all()).is_first_distinct()).to_series()


DUPLICATED = Work(
    "duplicated",
    cuprep.duplicated,
    share_marked_wrongly,
    peers={"pandas": lambda X: as_pandas(X).duplicated()},
    tolerance=0,
)
COPIES = {"no duplicates": 1, "2 copies of each row": 2, "1,000 copies of each row": 1000}


def with_copies(tables, n_rows, n_columns, copies=2):
    X = tables.noise(n_rows, n_columns)
    return X[np.random.default_rng(0).permutation(len(X)) // copies]


@pytest.mark.parametrize("form", [None, "polars"])
@pytest.mark.parametrize("note", COPIES)
def test_duplicated(compare, tables, note, form):
    X = with_copies(tables, 1_000_000, 20, COPIES[note])
    all_copies = Contender(
        polars_peer(X, lambda frame: frame.is_duplicated()), remark=lambda _: "marks every copy"
    )
    peers = {"polars": polars_peer(X, polars_duplicated), "polars, is_duplicated": all_copies}
    compare(replace(DUPLICATED, peers=peers), X, note=note, form=form)


def test_duplicated_widely(sweep, tables):
    sweep(DUPLICATED, partial(with_copies, tables), 500_000, 20)


def has_other_rows(expected):
    return lambda found: float(not np.array_equal(as_array(found), expected))


def test_drop_duplicates(compare, tables):
    X = with_copies(tables, 500_000, 20)
    work = Work(
        "drop_duplicates",
        cuprep.drop_duplicates,
        lambda X: has_other_rows(X[~is_repeat(X)]),
        peers={"polars": polars_peer(X, lambda f: f.unique(keep="first", maintain_order=True))},
    )
    compare(work, X, form="polars")


def numpy_zscore(X):
    return X[(np.abs(X - X.mean(axis=0)) <= 3 * X.std(axis=0)).all(axis=1)]


def numpy_iqr(X):
    low, high = np.quantile(X, [0.25, 0.75], axis=0)
    return X[((low - 1.5 * (high - low) <= X) & (high + 1.5 * (high - low) >= X)).all(axis=1)]


def polars_zscore(frame):
    x = pl.all()
    return frame.filter(pl.all_horizontal((x - x.mean()).abs() <= 3 * x.std(ddof=0)))


def polars_iqr(frame):
    x = pl.all()
    low, high = x.quantile(0.25, "linear"), x.quantile(0.75, "linear")
    return frame.filter(
        pl.all_horizontal(x.is_between(2.5 * low - 1.5 * high, 2.5 * high - 1.5 * low))
    )


def scikit_learn_lof(X):
    scaled = preprocessing.RobustScaler().fit_transform(X)
    return X[neighbors.LocalOutlierFactor(n_jobs=-1).fit_predict(scaled) > 0]


def removal(method, reference, peers):
    """The error is the difference in the share of rows kept, at the textbook's thresholds."""

    def check(X):
        n_kept = len(reference(X.astype(np.float64)))
        return lambda found: abs(len(found) - n_kept) / len(X)

    remover = cuprep.OutlierRemover(method, threshold=3 if method == "zscore" else 1.5)
    name = f"OutlierRemover, {method}"
    return Work(name, lambda X: remover.fit_resample(X)[0], check, peers, tolerance=1e-4)


@pytest.mark.parametrize(
    ("method", "by_numpy", "by_polars"),
    [("zscore", numpy_zscore, polars_zscore), ("iqr", numpy_iqr, polars_iqr)],
)
def test_outlying_cells(compare, tables, method, by_numpy, by_polars):
    X = tables.measurements(500_000, 20)
    peers = {"NumPy": by_numpy, "polars": polars_peer(X, by_polars)}
    compare(removal(method, by_numpy, peers), X)


def test_outlying_rows(compare, tables):
    work = removal("lof", scikit_learn_lof, {"scikit-learn": scikit_learn_lof})
    compare(work, tables.measurements(50_000, 4))


def pandas_smoothed(method, X):
    return as_pandas(X).apply(
        lambda x: x.groupby(pd.qcut(x, N_BINS, labels=False)).transform(method)
    )


def polars_smoothed(method, frame):
    return frame.select(
        getattr(x, method)().over(x.bin_quantiles(N_BINS, labels=False))
        for x in map(pl.col, frame.columns)
    )


@pytest.mark.parametrize("method", ["mean", "median"])
def test_bin_smoother(compare, tables, method):
    """The error is the mean one in the first column, in standard deviations."""

    def reference(X):
        x = X[:, 0]
        expected = rows.smoothed(x, np.quantile(x, np.arange(1, N_BINS) / N_BINS), method)
        return lambda found: np.abs(as_array(found)[:, 0] - expected).mean() / x.std()

    X = tables.measurements(500_000, 32)
    peers = {
        "pandas": Contender(lambda X: pandas_smoothed(method, X[:, :4]), scale=8),
        "polars": Contender(polars_peer(X[:, :4], partial(polars_smoothed, method)), scale=8),
    }
    call = cuprep.BinSmoother(N_BINS, method).fit_transform
    compare(Work(f"BinSmoother, {method}", call, reference, peers, limits.copy, 1e-4), X)
