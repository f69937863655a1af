"""Encoders, chi-square and `describe`, where labels differ between partitions."""

import pickle
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from cuprep import (
    OneHotEncoder,
    OrdinalEncoder,
    chi2_matrix,
    chi2_test,
    config_context,
    contingency_table,
    describe,
)
from tests.engine.distributed.partitioned import borders, partitioned, passes

N = 120


@pytest.fixture
def mixed():
    """Sorted columns bring new labels in each partition, and gaps fill whole partitions."""
    rng = np.random.default_rng(0)
    late = np.arange(N) >= N // 5
    sizes = rng.choice(["small", "large", "medium", None], N)
    return pd.DataFrame(
        {
            "tree": pd.Series(np.sort(rng.choice(list("aabbbcde"), N))[::-1]).where(late),
            "size": pd.Categorical(sizes, ["small", "medium", "large"], ordered=True),
            "id": pd.Series(2**60 + rng.integers(0, 9, N), dtype="Int64").where(late),
            "x": np.where(late, rng.poisson(2, N) / 2, np.nan),
            "flag": rng.random(N) < 0.3,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 5, N), "D"),
        }
    )


def dense(result):
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


each_encoder = pytest.mark.parametrize(
    "make",
    [
        OneHotEncoder,
        lambda: OneHotEncoder(sparse_output=False, drop="first"),
        lambda: OneHotEncoder(sparse_output=False, min_frequency=0.1, handle_unknown="ignore"),
        OrdinalEncoder,
        lambda: OrdinalEncoder(
            max_categories=3, handle_unknown="use_encoded_value", unknown_value=-1
        ),
    ],
)


@each_encoder
def test_partial_fit_gives_one_fit(make, mixed, backend):
    whole, streamed = make().fit(mixed), make()
    for start, stop in pairwise(sorted(set(borders(N)))):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(mixed.iloc[start:stop])))
    assert_array_equal(streamed.get_feature_names_out(), whole.get_feature_names_out())
    assert_array_equal(dense(streamed.transform(mixed)), dense(whole.transform(mixed)))


def test_a_refused_batch_changes_nothing():
    encoder = OrdinalEncoder(categories=[[1, 2]]).partial_fit([[1]])
    before = pickle.dumps(encoder)
    with pytest.raises(ValueError, match="unknown categories"):
        encoder.partial_fit([[3]])
    assert pickle.dumps(encoder) == before
    with pytest.raises(ValueError, match="were not counted"):
        encoder.set_params(min_frequency=2).partial_fit([[2]])


def test_batches_of_different_types_keep_large_integers():
    encoder = OrdinalEncoder().partial_fit(np.array([[2**60], [2**60 + 1]])).partial_fit([[0.5]])
    assert encoder.categories_[0].tolist() == [0.5, 2**60, 2**60 + 1]


def test_batches_of_different_types_share_their_dates():
    days = np.array([["2020-01-01"], ["2020-01-02"]], "M8[D]")
    encoder = OrdinalEncoder().partial_fit(days.astype(object)).partial_fit(days.astype("M8[ns]"))
    assert_array_equal(encoder.categories_[0], days[:, 0])


def test_contrary_orders_are_refused():
    up, down = (pd.DataFrame({"c": pd.Categorical(["a"], list(x), True)}) for x in ("ab", "ba"))
    with pytest.raises(ValueError, match="column 'c' declare different orders"):
        OrdinalEncoder().partial_fit(up).partial_fit(down)


@each_encoder
@pytest.mark.parametrize("is_frame", [True, False])
def test_encoders_fit_in_one_pass_and_stay_lazy(make, mixed, is_frame):
    X = mixed if is_frame else mixed[["x", "flag"]].to_numpy(float)
    whole, encoder = make().fit(X), make()
    with passes() as made:
        encoded = encoder.fit_transform(partitioned(X))
        decoded = encoder.inverse_transform(encoded)
    assert len(made) == 1
    expected = whole.transform(X)
    assert type(encoded.compute()) is type(expected)
    assert_array_equal(dense(encoded.compute()), dense(expected))
    back, wanted = pd.DataFrame(decoded.compute()), pd.DataFrame(whole.inverse_transform(expected))
    assert_frame_equal(back.astype(object), wanted.astype(object))


def test_other_columns_pass_through(mixed):
    encoder = OneHotEncoder(columns="text", sparse_output=False)
    assert_frame_equal(
        encoder.fit_transform(partitioned(mixed)).compute(), encoder.fit_transform(mixed)
    )
    X = mixed[["tree"]].assign(n=pd.array([None, *range(1, N)], "Int64"))
    encoder = OneHotEncoder(columns=["tree"], dtype=np.int8)
    lazy = encoder.fit_transform(partitioned(X))
    assert_array_equal(dense(lazy.compute()), dense(encoder.fit_transform(X)))


def test_unknown_categories_of_dask(mixed):
    X = partitioned(mixed[["tree", "x"]]).astype({"tree": "category"})
    assert not X["tree"].cat.known
    assert OrdinalEncoder().fit(X).categories_[0][:-1].tolist() == sorted(
        set(mixed["tree"].dropna())
    )
    assert describe(X, by="tree")["count"].sum() == mixed["x"].count()


def test_objects_cannot_be_chosen_by_kind():
    X = da.from_array(np.array([[1, "a"], [2, "b"]], object), chunks=1)
    with pytest.raises(TypeError, match="name the columns"):
        OrdinalEncoder(columns="numeric").fit(X)


@pytest.mark.parametrize(
    "second", [partitioned, lambda b: b, lambda b: dd.from_pandas(b, npartitions=3)]
)
def test_contingency(mixed, second):
    a, b = mixed["tree"], mixed["id"]
    with passes() as made:
        found = contingency_table(partitioned(a), second(b))
    assert len(made) == 2
    expected = contingency_table(a, b)
    for name in ("counts", "rows", "columns"):
        assert_array_equal(getattr(found, name), getattr(expected, name))
    assert chi2_test(second(b), partitioned(a)).statistic == chi2_test(b, a).statistic


@pytest.mark.parametrize(("limit", "is_one_round"), [(None, True), (2000, False)])
def test_chi2_matrix(mixed, limit, is_one_round):
    with config_context(memory_limit=limit), passes() as made:
        found = chi2_matrix(partitioned(mixed))
    assert (len(made) == 2) == is_one_round
    for name, expected in vars(chi2_matrix(mixed)).items():
        assert_frame_equal(getattr(found, name), expected)


@pytest.mark.parametrize("by", [None, "tree", ["size", "id"]])
def test_describe(mixed, by):
    X = mixed.assign(nothing=np.nan, wide=np.random.default_rng(1).lognormal(size=N))
    for collection in (partitioned(X), dd.from_pandas(X, npartitions=20)):
        with passes() as made:
            found = describe(collection, by=by)
        assert len(made) <= 3
        assert_frame_equal(found, describe(collection.compute(), by=by), rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint64])
def test_describe_arrays_of_unknown_length(dtype):
    X = (np.random.default_rng(2).gamma(2, [1, 30], (500, 2)) + 9000).astype(dtype)
    X[:, 0] //= 2
    lazy = da.from_array(X, chunks=(14, 1))
    lazy = lazy[lazy[:, 1] > 0]
    for found, expected in [
        (describe(lazy, by=0), describe(X, by=0)),
        (describe(partitioned(X[:, 1])), describe(X[:, 1])),
    ]:
        assert list(found) == list(expected)
        for name, values in expected.items():
            assert found[name].dtype == values.dtype
            assert_allclose(found[name], values, rtol=1e-6, atol=1e-12)


def test_describe_a_series(mixed):
    assert_frame_equal(describe(partitioned(mixed["x"])), describe(mixed["x"]))


def test_describe_refuses():
    with pytest.raises(ValueError, match="column 0 has infinite"):
        describe(partitioned(np.array([1.0] * 9 + [np.inf])))
    with pytest.raises(TypeError, match="no order"):
        describe(partitioned(np.array([1] * 5 + ["a"] * 5, object)))
    with pytest.raises(ValueError, match="no rows"):
        describe(da.zeros((0, 2)))
