from dataclasses import replace

import numpy as np
import pytest

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl

QUARTILES = [0.25, 0.5, 0.75]


def with_polars(X, by=None):
    frame = X if isinstance(X, pl.DataFrame) else pl.DataFrame(np.asarray(X))
    wanted = []
    for name in [name for name in frame.columns if name != by]:
        x = pl.col(name)
        own = [x.count(), x.null_count(), x.min(), x.max(), x.n_unique(), x.mode().min()]
        if frame.schema[name].is_numeric():
            own += [x.mean(), x.std(), x.skew(bias=False)]
            own += [x.quantile(share, "linear") for share in QUARTILES]
        wanted += [each.alias(f"{name}_{i}") for i, each in enumerate(own)]
    return frame.group_by(by).agg(wanted).sort(by) if by else frame.select(wanted)


def polars_median(X):
    return {"median": with_polars(X).to_series(10)}


def with_pandas(X):
    frame = pd.DataFrame(np.asarray(X))
    found = frame.describe().T.rename(columns={"50%": "median"})
    return found.assign(skew=frame.skew(), distinct=frame.nunique(), mode=frame.mode().iloc[0])


def on_first_column(peer, width):
    return Contender(lambda X: peer(np.asarray(X)[:, :1]), scale=width)


def median_reference(X):
    expected = np.median(to_host(as_array(X)[:, 0]))
    return lambda found: abs(float(found["median"][0]) / expected - 1)


def describing(width):
    peers = {"polars": polars_median, "pandas": on_first_column(with_pandas, width)}
    return Work("describe", lambda X: cuprep.describe(X), median_reference, peers, limits.read)


@pytest.mark.parametrize("shape", [(200_000, 16), (2000, 500)], ids=["tall", "wide"])
def test_describe(compare, tables, shape):
    compare(describing(shape[1]), tables.measurements(*shape))


def test_describe_widely(sweep, tables):
    work = replace(describing(8), peers={"polars": polars_median})
    sweep(work, tables.measurements, 100_000, 8)


@pytest.mark.parametrize("n_groups", [2, 50_000])
@pytest.mark.parametrize("kind", ["continuous", "codes", "text"])
def test_describe_by_group(compare, tables, kind, n_groups):
    def distinct_reference(frame):
        counts = frame.group_by("key").agg(pl.col("column_0").n_unique()).sort("key")["column_0"]
        return lambda found: (found != counts).sum()

    pytest.importorskip("polars")
    X = pl.DataFrame((tables.measurements if kind == "continuous" else tables.codes)(250_000, 4))
    X = X.cast(pl.String) if kind == "text" else X
    work = Work(
        f"describe, {kind} in {n_groups:,} groups",
        lambda frame: cuprep.describe(frame, by="key")["distinct"][::4],
        distinct_reference,
        peers={"polars": lambda frame: with_polars(frame, "key")["column_0_4"]},
        tolerance=0,
    )
    compare(work, X.with_columns(key=np.arange(len(X)) * 7919 % n_groups))
