"""Duplicates and samples of Dask collections are those of the same table in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from cuprep import drop_duplicates, duplicated, sample
from cuprep.distributed import duplicates
from cuprep.reduction.sampling import stratum_quotas
from tests.engine.distributed.partitioned import mixed, partitioned, passes

N = 400


def numbers():
    return np.random.default_rng(1).choice([0.0, -0.0, np.nan, 1, 2, 3], (N, 3))


def assert_same(lazy, expected):
    assert dask.is_dask_collection(lazy)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(lazy.compute(), expected)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(lazy.compute(), expected)
    else:
        np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize(
    ("keep", "window"),
    [("first", 7), ("last", None), ("last", 150), (False, None), (False, 7)],
)
def test_marks_of_an_array(keep, window):
    X = numbers()
    marks = duplicated(partitioned(X), keep=keep, window=window)
    assert marks.chunks == partitioned(X).chunks[:1]
    assert_same(marks, duplicated(X, keep=keep, window=window))


def test_a_column_on_each_backend(backend):
    x = numbers()[:, 0]
    assert_same(duplicated(partitioned(x)), duplicated(x))
    options = {"stratify": x, "random_state": 0}
    assert_same(sample(partitioned(x), 9, **options), sample(x, 9, **options))


@pytest.mark.parametrize("subset", [None, "object", ["zoned", "long"]])
def test_a_mixed_frame_loses_the_same_rows_lazily(subset):
    X = mixed()
    with passes() as made:
        kept = drop_duplicates(partitioned(X), subset)
    assert not made
    assert_same(kept, drop_duplicates(X, subset))


def test_marks_pick_the_rows_of_a_frame_whose_index_repeats():
    X = pd.DataFrame({"a": [1, 2, 1, 3, 2, 4, 4, 5, 1]}, index=[0, 1, 2] * 3)
    lazy = dd.from_pandas(X, npartitions=3, sort=False)
    kept = lazy.loc[~duplicated(lazy)]
    assert_same(kept, X.drop_duplicates())
    assert kept.partitions[2].compute()["a"].tolist() == [5]


def test_a_target_loses_the_same_rows():
    X, y = numbers(), np.arange(N)
    kept = drop_duplicates(partitioned(X), keep="last", y=da.from_array(y, 33))
    for lazy, expected in zip(kept, drop_duplicates(X, keep="last", y=y), strict=True):
        assert_same(lazy, expected)


def test_categories_may_differ_between_partitions():
    X = pd.DataFrame({"c": [None] * 4 + list("zyzy") + list("ayaz") + ["a", None, "b", "b"]})
    lazy = dd.from_pandas(X, npartitions=4).astype("category")
    assert_same(duplicated(lazy), duplicated(X))
    drawn = sample(lazy, 9, stratify="c", random_state=0).compute()
    expected = sample(X, 9, stratify="c", random_state=0)
    pd.testing.assert_frame_equal(drawn.astype("str"), expected.astype("str"))


def test_rows_that_share_a_hash_are_still_compared(monkeypatch):
    monkeypatch.setattr(duplicates, "row_hashes", lambda t: np.zeros(t.n_rows, np.uint64))
    assert_same(duplicated(partitioned(mixed())), duplicated(mixed()))


def test_a_partition_sends_one_of_its_equal_rows():
    _, parcels = duplicates._Search([0], "first", None, 8).within(np.ones((N, 1)), 0)
    assert [len(cells) for *_, cells in parcels.values()] == [1]


def test_the_graph_grows_in_step_with_the_partitions():
    few, many = (len(duplicated(da.ones((n, 1), chunks=1)).dask) for n in (40, 80))
    assert many < 2.2 * few


@pytest.mark.parametrize(
    ("size", "stratify", "replace"),
    [
        ({"n": 0}, None, False),
        ({"n": 0}, "text", True),
        ({"n": 12}, None, True),
        ({"n": 12}, "text", False),
        ({"fraction": 0.9}, None, False),
        ({"fraction": 0.9}, "text", True),
    ],
)
def test_a_sample_of_a_frame(size, stratify, replace):
    X, options = mixed(), {"replace": replace, "stratify": stratify, "random_state": 3, **size}
    with passes() as made:
        drawn = sample(partitioned(X), **options)
    assert len(made) == 1
    assert_same(drawn, sample(X, **options))


def test_a_large_sample_stays_in_parts_with_its_target():
    X, y = numbers(), pd.Series(np.arange(N) % 7, name="y")
    options = {"fraction": 1.0, "random_state": 1}
    drawn = sample(da.from_array(X, (50, 2)), stratify=partitioned(y), y=y, **options)
    assert drawn[0].chunks[0] == (50,) * 8
    for lazy, expected in zip(drawn, sample(X, stratify=y, y=y, **options), strict=True):
        assert_same(lazy, expected)


def test_a_polars_target_keeps_its_long_integers():
    y = pl.Series("y", [2**60 + 1, None] * (N // 2))
    _, drawn = sample(partitioned(numbers()), 20, random_state=0, y=y)
    assert pl.from_pandas(drawn.compute()).equals(sample(y, 20, random_state=0))


def test_quotas_of_billions_of_rows():
    quotas = stratum_quotas(np.array([3 * 10**10, 10**10]), 2 * 10**10, 0)
    assert quotas.tolist() == [15 * 10**9, 5 * 10**9]


def test_bad_arguments_are_refused_before_any_pass():
    X = partitioned(mixed())
    with passes() as made:
        with pytest.raises(ValueError, match="no such column"):
            drop_duplicates(X, "absent", window=3, y=np.arange(N))
        with pytest.raises(ValueError, match="no such column"):
            sample(X, 3, stratify="absent")
        with pytest.raises(ValueError, match="either n or fraction"):
            sample(X)
    assert not made
