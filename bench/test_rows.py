from dataclasses import replace

import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pl
from bench.works.duplicates import DUPLICATED, polars_duplicated
from bench.works.smoothers import bin_smoother

COPIES = {"no duplicates": 1, "2 copies of each row": 2, "1,000 copies of each row": 1000}


def polars_peer(X, call):
    """polars starts from a frame of its own, made beforehand."""
    frame = pl.DataFrame(np.asfortranarray(X))
    return lambda _: call(frame)


@pytest.mark.parametrize(
    ("note", "form"), [("2 copies of each row", None), *((note, "polars") for note in COPIES)]
)
def test_duplicated(compare, tables, note, form):
    X = tables.noise(1_000_000, 20)
    X = X[np.random.default_rng(0).permutation(len(X)) // COPIES[note]]
    all_copies = Contender(
        polars_peer(X, lambda frame: frame.is_duplicated()), remark=lambda _: "marks every copy"
    )
    peers = {"polars": polars_peer(X, polars_duplicated), "polars, is_duplicated": all_copies}
    compare(replace(DUPLICATED, peers=peers), X, note=note, form=form)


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


def test_bin_medians(compare, tables):
    compare(bin_smoother("median"), tables.measurements(500_000, 8), form="polars")
