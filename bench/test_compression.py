import numpy as np

import cuprep
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.works.numerosity import pandas_downcast, polars_downcast


def mixed_columns(tables):
    """Small integers, floats that float32 holds, and repeated text."""
    codes, numbers = tables.codes(1_000_000, 5, 100), tables.measurements(1_000_000, 4)
    columns = {f"count {j}": codes[:, j].astype(np.int64) for j in range(4)}
    columns |= {f"size {j}": numbers[:, j].astype(np.float64) for j in range(4)}
    towns = np.array([f"town {k}" for k in range(100)])
    return columns | {"town": towns[codes[:, 4].astype(int)]}


def changed_share(X):
    return lambda found: max(np.mean(found[x].to_numpy() != X[x].to_numpy()) for x in X.columns)


def test_shrink_pandas(compare, tables):
    work = Work("shrink, pandas", cuprep.shrink, changed_share, peers={"pandas": pandas_downcast})
    compare(work, pd.DataFrame(mixed_columns(tables)))


def test_shrink_polars(compare, tables):
    work = Work("shrink, polars", cuprep.shrink, changed_share, peers={"polars": polars_downcast})
    compare(work, pl.DataFrame(mixed_columns(tables)))
