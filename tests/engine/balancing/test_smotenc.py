import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep import SMOTENC
from tests.reference import mixed as naive

Y = np.arange(40) % 4 == 0


def table(seed=0, n_rows=40):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)) * [1, 0, 3, 0]
    X[:, [1, 3]] = rng.integers([3, 9], size=(n_rows, 2))
    return X


def frame():
    rng = np.random.default_rng(0)
    sizes = pd.Categorical(rng.choice(["s", "l"], 40), ["s", "m", "l"], ordered=True)
    columns = {
        "size": sizes,
        "price": rng.normal(size=40).astype(np.float32),
        "town": np.where(Y, None, "Ayr"),
        "stock": rng.integers(200, 256, 40).astype(np.uint8),
        "shop": pd.array(2**60 + rng.integers(3, size=40), "Int64"),
        "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.arange(40) % 3, "D"),
    }
    return pd.DataFrame(columns).set_axis([7] * 40).rename_axis(columns="field")


@settings(max_examples=8)
@given(seed=st.integers(0, 999), k=st.integers(1, 6))
def test_each_new_row_comes_from_a_seed_and_its_true_neighbours(backend, seed, k):
    X = table(seed)
    sampler = SMOTENC([1, 3], k_neighbors=k, random_state=seed)
    rows, labels = map(backend.get, sampler.fit_resample(backend.put(X), backend.put(Y)))
    assert_array_equal(rows[:40], X)
    assert labels.tolist() == Y.tolist() + [True] * 20
    numbers, categories = X[Y][:, [0, 2]], X[Y][:, [1, 3]]
    assert_allclose(sampler.median_std_[True], np.median(numbers.std(axis=0)))
    _, neighbors = naive.nearest(numbers, categories, sampler.median_std_[True], k)

    def explains(i, row):
        votes = [Counter(column) for column in categories[neighbors[i]].T]
        won = all(v[x] == max(v.values()) for v, x in zip(votes, row[[1, 3]], strict=True))
        shares = (row[[0, 2]] - numbers[i]) / (numbers[neighbors[i]] - numbers[i])
        return won and any(0 <= a <= 1 and np.isclose(a, b) for a, b in shares)

    assert all(any(explains(i, row) for i in range(10)) for row in rows[40:])


def test_both_back_ends_draw_the_same_rows(backend):
    X, y = table(n_rows=300).round(), np.arange(300) % 3 == 0
    rows, _ = SMOTENC([1, 3], random_state=0).fit_resample(backend.put(X), y)
    with cuprep.config_context(backend="cpu"):
        assert_allclose(backend.get(rows), SMOTENC([1, 3], random_state=0).fit_resample(X, y)[0])


@pytest.mark.parametrize(
    "chosen", [[3, -3], ["b", "d"], [False, True, False, True], np.array([1, 3]), "auto"]
)
def test_every_way_to_name_the_columns(chosen):
    X = pd.DataFrame(table(), columns=list("abcd")).astype({"b": "category", "d": str})
    sampler = SMOTENC(chosen, random_state=0)
    expected, _ = SMOTENC([1, 3], random_state=0).fit_resample(X, Y)
    pd.testing.assert_frame_equal(sampler.fit_resample(X, Y)[0], expected)
    sampler = pickle.loads(pickle.dumps(sampler))
    assert sorted(sampler.categorical_features_) == [1, 3]
    assert sampler.continuous_features_.tolist() == [0, 2]


def test_frames_keep_their_types_and_missing_is_a_category(backend):
    X, sampler = frame(), SMOTENC(["size", "town", "shop", "day"], random_state=0)
    rows, _ = sampler.fit_resample(X, Y)
    pd.testing.assert_frame_equal(rows[:40], X.reset_index(drop=True))
    assert rows["town"][40:].isna().all()
    assert rows["shop"].isin(X["shop"]).all()
    assert rows["stock"].min() >= 200
    arrow = pa.Table.from_pandas(X, preserve_index=False)
    polars = pl.from_arrow(arrow).cast({"size": pl.String}).cast({"size": pl.Enum(["s", "m", "l"])})
    for other in (arrow, polars, pl.from_arrow(arrow)):
        result, _ = sampler.fit_resample(other, Y)
        assert result.schema == other.schema
        for name in X:
            assert_array_equal(
                *(f[name].astype(str).fillna("") for f in (result.to_pandas(), rows))
            )


def test_repeated_labels_and_object_arrays():
    X = frame().iloc[:, :4]
    expected, _ = SMOTENC([0, 2], random_state=0).fit_resample(X, Y)
    rows, _ = SMOTENC([0, 2], random_state=0).fit_resample(X.set_axis([2, 2, 0, 1], axis=1), Y)
    pd.testing.assert_frame_equal(rows, expected.set_axis([2, 2, 0, 1], axis=1))
    cells, _ = SMOTENC([0, 2], random_state=0).fit_resample(X.to_numpy(), Y)
    assert_array_equal(cells[:, [0, 3]], expected[["size", "stock"]])


@pytest.mark.parametrize("spread", [0, 1])
def test_categories_still_count_when_the_median_std_is_zero(backend, spread):
    X = np.zeros((100, 4))
    X[:20, 0], X[:20, 3] = spread * (np.arange(20) == 19), np.arange(20) >= 10
    sampler = SMOTENC([3], random_state=0)
    rows, _ = sampler.fit_resample(X, np.arange(100) < 20)
    assert sampler.median_std_ == {True: 0}
    assert set(rows[100:, 3]) == {0, 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical_features": []}, "selects no column"),
        ({"categorical_features": range(6)}, "needs a continuous one"),
        ({"categorical_features": [6]}, "position 6"),
        ({"categorical_features": [True]}, "mask of 1"),
        ({"categorical_features": ["nope"]}, "'nope'"),
        ({"categorical_features": "size"}, "must be 'auto' or a list"),
        ({"categorical_features": ["size", "day"]}, "'town' holds text"),
        ({"categorical_encoder": cuprep.OneHotEncoder()}, "must be None"),
        ({"k_neighbors": 10}, "class True has 10 row.*set k_neighbors to 9"),
    ],
)
def test_what_cannot_be_done_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        SMOTENC(**{"categorical_features": [0, 2, 5]} | options).fit_resample(frame(), Y)


def test_nan_is_a_category_but_not_a_number(backend):
    X = table()
    X[Y, 1] = np.nan
    assert np.isnan(SMOTENC([1]).fit_resample(X, Y)[0][40:, 1]).all()
    with pytest.raises(ValueError, match="column 1 has missing values"):
        SMOTENC([3]).fit_resample(X, Y)
    with pytest.raises(ValueError, match="column 1 has masked cells"):
        SMOTENC([1]).fit_resample(np.ma.masked_invalid(X), Y)


def test_scikit_learn_conventions():
    check_estimator(SMOTENC([-1]), on_skip=None)
