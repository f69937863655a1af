"""Dask collections with uneven and empty partitions, and guards on what is computed."""

import datetime
from contextlib import contextmanager
from decimal import Decimal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import cuprep
from tests.engine.containers import frame

each_collection = pytest.mark.parametrize("collection", ["array", "frame"])

LAZY_PAIRS = {
    "SMOTE": lambda X, y: cuprep.SMOTE(random_state=0).fit_resample(X, y),
    "sample": lambda X, y: cuprep.sample(X, 40, stratify=y, y=y, random_state=0),
    "drop_duplicates": lambda X, y: cuprep.drop_duplicates(X, y=y),
}


def borders(n_rows):
    """Empty partitions come first, in the middle and last, and one has a single row."""
    return [0, 0, 1, n_rows // 5, n_rows // 5, n_rows // 2, n_rows, n_rows]


def partitioned(X):
    """A Dask array for an array, and a Dask frame or series for a pandas one."""
    cuts = borders(len(X))
    if isinstance(X, np.ndarray):
        return da.from_array(X, chunks=(tuple(np.diff(cuts)), *X.shape[1:]))
    pieces = [dask.delayed(X.iloc[start:stop]) for start, stop in pairwise(cuts)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(pieces, meta=X.iloc[:0])


def mixed(n_rows=400):
    """A frame of awkward types, with many equal rows."""
    rng = np.random.default_rng(0)
    days = pd.to_datetime(rng.choice(["2020-01-01", "2021-05-05", None], n_rows))
    objects = np.array([1, 1.0, Decimal(1), "1", None, (1, "a"), datetime.date(2020, 1, 1)], object)
    columns = {
        "real": rng.choice([0.0, -0.0, np.nan, -np.nan, 1.5], n_rows),
        "long": pd.array(rng.choice(np.array([2**60, 2**60 + 1, None]), n_rows), "Int64"),
        "text": pd.array(rng.choice(np.array(["b", "a", None]), n_rows), "str"),
        "day": days,
        "zoned": days.tz_localize("Asia/Tokyo"),
        "object": rng.choice(objects, n_rows),
    }
    return pd.DataFrame(columns, index=rng.integers(50, size=n_rows))


def in_memory(collection, X):
    """An array as the kind of table that such a collection computes to."""
    if collection == "array":
        return X
    return frame("pandas", X) if X.ndim == 2 else pd.Series(X, name="y")


@contextmanager
def passes():
    """A list that gains an entry each time that Dask computes anything."""
    found = []

    def scheduler(graph, keys, **options):
        found.append(keys)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        yield found
