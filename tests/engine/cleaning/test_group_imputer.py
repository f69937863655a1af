import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import GroupImputer
from tests.engine.cleaning.test_simple_imputer import MIXED, mixed_frames
from tests.engine.containers import LIBRARIES, cells, frame, library_of


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_titanic_agrees_with_pandas(backend, shared_data, strategy):
    X = pd.read_csv(shared_data / "titanic.csv")
    result = GroupImputer("Pclass", strategy).fit_transform(X)
    groups = X.groupby("Pclass")
    assert_allclose(result["Age"], X["Age"].fillna(groups["Age"].transform(strategy)))
    modes = groups["Cabin"].transform(lambda cabins: cabins.mode()[0])
    assert result["Cabin"].equals(X["Cabin"].fillna(modes))
    assert result.dtypes.equals(X.dtypes)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "auto"])
def test_unseen_empty_and_missing_groups_get_the_overall_value(backend, library, strategy):
    X = {"g": ["a", "b", "b", "c", None], "x": [1.0, 3.0, 3.0, None, 5.0], "t": [*"uvv", None, "w"]}
    imputer = GroupImputer("g", strategy).fit(frame(library, X))
    groups = ["a", "c", "new", None]
    Q = frame(library, {"g": groups, "x": [None] * 4, "t": [None] * 4})
    result = pickle.loads(pickle.dumps(imputer)).transform(Q)
    assert (cells(result["x"]), cells(result["t"])) == ([1, 3, 3, 3], [*"uvvv"])
    assert pd.isna(cells(result["g"])[3])
    assert imputer.groups_.tolist() == [*"abc"]
    assert imputer.group_statistics_[0].tolist() == [1, 3, 3]


@pytest.mark.parametrize("X", list(mixed_frames()), ids=library_of)
def test_no_observed_cell_changes(backend, X):
    result = GroupImputer("flag", "median").fit_transform(X)
    for name in MIXED.keys() - {"flag"}:
        pairs = list(zip(cells(X[name]), cells(result[name]), strict=True))
        assert all(not pd.isna(new) and (pd.isna(old) or old == new) for old, new in pairs)
    assert cells(result["id"])[1] == 2**60 + 4


@pytest.mark.parametrize("strategy", ["mean", "median"])
@pytest.mark.parametrize("n_groups", [2, 400])
def test_arrays_stay_on_their_device_in_any_row_order(backend, rng, strategy, n_groups):
    X = rng.normal(size=(900, 3)).astype(np.float32)
    X[:, 1] = rng.integers(0, n_groups, len(X))
    X[rng.random(X.shape) < 0.2] = nan
    data = pd.DataFrame(X.astype(float))
    expected = data.fillna(data.groupby(1).transform(strategy)).fillna(data.agg(strategy).drop(1))
    for rows in (np.arange(len(X)), rng.permutation(len(X))):
        result = GroupImputer(1, strategy).fit_transform(backend.put(X[rows]))
        assert isinstance(result, backend.xp.ndarray)
        assert result.dtype == np.float32
        assert_allclose(backend.get(result), expected.to_numpy()[rows], atol=1e-6)


def test_empty_and_unchosen_columns(backend):
    X = np.array([[0, nan, 1], [0, nan, nan]])
    with pytest.warns(UserWarning, match="column 1"):
        assert GroupImputer(0).fit_transform(X).tolist() == [[0, 1], [0, 1]]
    assert GroupImputer(0, keep_empty_features=True).fit_transform(X).tolist() == [[0, 0, 1]] * 2
    assert_array_equal(GroupImputer(0, columns=[2]).fit_transform(X), [[0, nan, 1]] * 2)


@pytest.mark.parametrize(("by", "message"), [("z", "no such column"), ("a", "no column to fill")])
def test_bad_groups(by, message):
    with pytest.raises(ValueError, match=message):
        GroupImputer(by).fit(pd.DataFrame({"a": [1]}))


@pytest.mark.parametrize("strategy", ["mean", "most_frequent"])
def test_batches_give_the_result_of_one_fit(backend, rng, strategy):
    numbers = rng.integers(0, 9, 60)
    X = pd.DataFrame({"g": rng.choice([*"zyxwv"], 60), "x": rng.normal(size=60)})
    X["id"] = pd.array(2**60 + 1000 * numbers, "Int64")
    X["t"], X["day"] = numbers.astype(str).astype(object), pd.to_datetime(numbers, unit="D")
    X = X.mask(rng.random(X.shape) < 0.2).astype({"t": object})
    X.loc[:2, "t"] = None  # so the first batch cannot tell that it is text
    whole, imputer = GroupImputer("g", strategy).fit(X), GroupImputer("g", strategy)
    imputer.partial_fit(X[:3])
    for rows in (slice(3, 4), slice(4, 30), slice(30, None)):
        imputer = pickle.loads(pickle.dumps(imputer)).partial_fit(X[rows])
    assert_array_equal(imputer.groups_, whole.groups_)
    result, expected = imputer.transform(X), whole.transform(X)
    assert_allclose(result.pop("x"), expected.pop("x"))
    assert result.equals(expected)
    assert not hasattr(GroupImputer("g", "median"), "partial_fit")


def test_a_batch_of_another_type_leaves_the_fit_as_it_was(backend):
    imputer = GroupImputer("g").fit(pd.DataFrame({"g": [1], "x": [2.0]}))
    with pytest.raises(ValueError, match="column 'x' holds numbers in one batch"):
        imputer.partial_fit(pd.DataFrame({"g": [2], "x": ["a"]}))
    assert imputer.groups_.tolist() == [1]


def test_a_column_of_infinities_is_named_with_no_warning(backend):
    with pytest.raises(ValueError, match="column 1 has infinite"):
        GroupImputer(0).fit(np.array([[0, np.inf]]))


@pytest.mark.parametrize("strategy", ["mean", "auto"])
def test_a_constant_column_stays_constant(backend, strategy):
    X = np.column_stack([np.arange(2000) % 2, np.full(2000, 0.1)])
    X[:3, 1], X[0, 0] = nan, nan
    assert set(GroupImputer(0, strategy).fit_transform(X)[:, 1]) == {0.1}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_a_short_and_wide_frame(rng, library, strategy):
    X = pd.DataFrame(rng.normal(size=(700, 100))).add_prefix("c")
    X = X.mask(X > 1).assign(c0=np.arange(700) % 3)
    result = GroupImputer("c0", strategy).fit_transform(frame(library, X.to_dict("list")))
    expected = X.fillna(X.groupby("c0").transform(strategy))
    assert_allclose([cells(result[name]) for name in X], expected.T)


@pytest.mark.parametrize("step", [1, -1])
def test_a_batch_with_no_values_rounds_no_large_integer(backend, step):
    X = pd.DataFrame({"g": [*"aab"], "x": pd.array([2**60 + 1, 2**60 + 3, 2**60 + 7], "Int64")})
    blank, imputer = X.assign(x=pd.array([None] * 3, "Int64")), GroupImputer("g")
    for batch in [X, blank][::step]:
        imputer.partial_fit(batch)
    assert imputer.transform(blank)["x"].tolist() == [2**60 + 2, 2**60 + 2, 2**60 + 7]


def test_a_polars_column_of_groups_keeps_its_nulls():
    X = frame("polars", {"g": [1.0, 1.0, None], "x": [2.0, None, None]})
    assert GroupImputer("g").fit_transform(X)["g"].to_list() == [1, 1, None]
