from dataclasses import replace

import numpy as np
import pytest
from sklearn import impute

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array, namespace, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import cp, pd, pl, torch
from bench.harness.targets import LIMIT, Faster, Within


def with_gaps(tables):
    """Makes tables in which a tenth of the cells are missing."""

    def make(rows, columns):
        X = tables.measurements(rows, columns)
        X[tables.noise(rows, columns) > 1.2816] = np.nan
        return X

    return make


def close_to(expected_at):
    def reference(X, *others):
        sample = slice(None, None, len(X) // 1000 + 1)
        expected = expected_at(X, sample, *others)
        return lambda found: np.abs(to_host(as_array(found)[sample]) - expected).max()

    return reference


def filled_by(centre):
    def expected_at(X, sample):
        cells = as_array(X)
        line = [centre(to_host(column).astype(float)) for column in cells.T]
        return np.where(np.isnan(rows := to_host(cells[sample])), line, rows)

    return close_to(expected_at)


def on_a_share(call, share):
    """A slow peer gets the first columns."""
    return Contender(
        lambda X: call(as_array(X)[:, : X.shape[1] // share]),
        scale=share,
        remark=lambda _: f"timed on 1/{share} of the columns",
    )


def polars_medians(frame):
    return frame.select(pl.all().fill_null(pl.all().median()))


MEAN = Work(
    "SimpleImputer",
    lambda X: cuprep.SimpleImputer().fit_transform(X),
    filled_by(np.nanmean),
    peers={"scikit-learn": lambda X: impute.SimpleImputer().fit_transform(X)},
    limit=limits.copy,
)
MEDIAN = Work(
    "SimpleImputer, median",
    lambda X: cuprep.SimpleImputer(strategy="median").fit_transform(X),
    filled_by(np.nanmedian),
    peers={"scikit-learn": on_a_share(impute.SimpleImputer(strategy="median").fit_transform, 8)},
    limit=limits.copy,
)


def test_median_imputer(compare, tables):
    compare(MEDIAN, with_gaps(tables)(1_000_000, 32), Faster(20, "scikit-learn"))


def test_median_imputer_beside_polars(compare, tables):
    pytest.importorskip("polars")
    frame = pl.DataFrame(with_gaps(tables)(1_000_000, 32)).fill_nan(None)
    compare(replace(MEDIAN, peers={"polars": polars_medians}, limit=None), frame, Faster(1))


def test_mean_imputer_widely(sweep, tables):
    sweep(MEAN, with_gaps(tables), 250_000, 32)


@pytest.mark.gpu
def test_mean_imputer_on_gpu(compare, tables):
    def with_torch(X):
        X = torch.from_dlpack(X)
        return torch.where(X.isnan(), X.nanmean(dim=0), X)

    peers = {"CuPy": lambda X: cp.where(cp.isnan(X), cp.nanmean(X, 0), X), "PyTorch": with_torch}
    work = replace(MEAN, peers=peers, limit=limits.device_traffic(passes=3))
    compare(work, with_gaps(tables)(20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))


@pytest.mark.parametrize("strategy", ["mean", "median"])
@pytest.mark.parametrize("n_groups", [10, 10_000])
def test_group_imputer(compare, tables, strategy, n_groups):
    def with_pandas(X):
        frame = pd.DataFrame(X)
        return frame.fillna(frame.groupby(0).transform(strategy)).fillna(frame.agg(strategy))

    def with_polars(frame):
        others = pl.exclude("column_0")
        centre = getattr(others, strategy)()
        return frame.with_columns(others.fill_null(centre.over("column_0")))

    pytest.importorskip("polars")
    X = with_gaps(tables)(500_000, 16)
    X[:, 0] = namespace(X).arange(len(X)) * 7919 % min(n_groups, len(X) // 50)
    work = Work(
        f"GroupImputer, {strategy} of {n_groups:,} groups",
        lambda frame: cuprep.GroupImputer("column_0", strategy).fit_transform(frame),
        close_to(lambda _, sample: with_pandas(X).to_numpy()[sample]),
        peers={"polars": with_polars},
    )
    compare(work, pl.DataFrame(X).fill_nan(None), Faster(2))


def counted(expected):
    return lambda *data: lambda found: abs(len(found) - expected(*data))


def test_drop_missing(compare, tables):
    work = Work(
        "drop_missing",
        cuprep.drop_missing,
        counted(lambda frame: len(frame.dropna())),
        peers={"pandas": lambda frame: frame.dropna()},
    )
    compare(work, pd.DataFrame(with_gaps(tables)(1_000_000, 16)), Faster(2))


def test_missing_cells(compare, tables):
    def with_pandas(frame):
        rows, columns = frame.isna().to_numpy().nonzero()
        return pd.DataFrame({"row": rows, "column": frame.columns[columns]})

    work = Work(
        "missing_cells",
        cuprep.missing_cells,
        counted(lambda frame: frame.isna().to_numpy().sum()),
        peers={"pandas": with_pandas},
    )
    compare(work, pd.DataFrame(with_gaps(tables)(500_000, 16)), Faster(2))


def test_fill_cells(compare, tables):
    def with_pandas(frame):
        return frame.fillna(cells.pivot(index="row", columns="column", values="value"))

    frame = pd.DataFrame(with_gaps(tables)(250_000, 16))
    cells = cuprep.missing_cells(frame).assign(value=np.float32(1))
    work = Work(
        "fill_cells",
        lambda frame: cuprep.fill_cells(frame, cells),
        close_to(lambda frame, sample: frame.fillna(1).to_numpy()[sample]),
        peers={"pandas": with_pandas},
    )
    compare(work, frame, Faster(2))
