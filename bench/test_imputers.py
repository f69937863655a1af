from dataclasses import replace

import numpy as np
import pytest
from sklearn import impute

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import cp, pl, torch
from bench.harness.targets import LIMIT, Faster, Within
from bench.works.imputers import SIMPLE_IMPUTER, filled_by, group_imputer


def with_gaps(tables, rows, columns):
    """A tenth of the cells are missing, on either device."""
    X = tables.measurements(rows, columns)
    X[tables.noise(rows, columns) > 1.2816] = np.nan
    return X


def on_a_share(call, share):
    """A slow peer gets the first columns."""
    return Contender(
        lambda X: call(as_array(X)[:, : X.shape[1] // share]),
        scale=share,
        remark=lambda _: f"timed on 1/{share} of the columns",
    )


def polars_medians(frame):
    return frame.select(pl.all().fill_null(pl.all().median()))


MEDIAN = Work(
    "SimpleImputer, median",
    lambda X: cuprep.SimpleImputer(strategy="median").fit_transform(X),
    filled_by(np.nanmedian),
    peers={"scikit-learn": on_a_share(impute.SimpleImputer(strategy="median").fit_transform, 8)},
    limit=limits.copy,
)


def test_median_imputer(compare, tables):
    compare(MEDIAN, with_gaps(tables, 1_000_000, 32), Faster(20, "scikit-learn"))


def test_median_imputer_beside_polars(compare, tables):
    pytest.importorskip("polars")
    frame = pl.DataFrame(with_gaps(tables, 1_000_000, 32)).fill_nan(None)
    compare(replace(MEDIAN, peers={"polars": polars_medians}, limit=None), frame, Faster(1))


@pytest.mark.gpu
def test_mean_imputer_on_gpu(compare, tables):
    def with_torch(X):
        X = torch.from_dlpack(X)
        return torch.where(X.isnan(), X.nanmean(dim=0), X)

    peers = {"CuPy": lambda X: cp.where(cp.isnan(X), cp.nanmean(X, 0), X), "PyTorch": with_torch}
    work = replace(SIMPLE_IMPUTER, peers=peers, limit=limits.device_traffic(passes=3))
    compare(work, with_gaps(tables, 20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))


@pytest.mark.parametrize(
    ("strategy", "n_groups"), [("median", 10), ("mean", 10_000), ("median", 10_000)]
)
def test_group_imputer(compare, tables, strategy, n_groups):
    pytest.importorskip("polars")
    X = with_gaps(tables, 500_000, 16)
    X[:, 0] = np.arange(len(X)) * 7919 % min(n_groups, len(X) // 50)
    compare(group_imputer(strategy), X, note=f"{n_groups:,} groups", form="polars")
