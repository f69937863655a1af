import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.works.description import with_polars


@pytest.mark.parametrize("n_groups", [2, 50_000])
@pytest.mark.parametrize("kind", ["continuous", "codes", "text"])
def test_describe_by_group(compare, tables, kind, n_groups):
    def distinct_reference(frame):
        counts = frame.group_by("key").agg(pl.col("column_0").n_unique()).sort("key")["column_0"]
        return lambda found: (found != counts).sum()

    pytest.importorskip("polars")
    X = pl.DataFrame((tables.measurements if kind == "continuous" else tables.codes)(150_000, 4))
    X = X.cast(pl.String) if kind == "text" else X
    work = Work(
        f"describe, {kind} in {n_groups:,} groups",
        lambda frame: cuprep.describe(frame, by="key")["distinct"][::4],
        distinct_reference,
        peers={"polars": lambda frame: with_polars(frame, "key")["column_0_4"]},
        tolerance=0,
    )
    compare(work, X.with_columns(key=np.arange(len(X)) * 7919 % n_groups))
