from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from cuprep import GroupImputer, SimpleImputer
from cuprep.accumulators import value_counts
from cuprep_kernels.grouped import partitioned as partitioned_groups
from tests.engine.distributed.partitioned import partitioned, passes


@pytest.fixture
def mixed(rng):
    """Each column is all missing in one partition, and whole in another."""
    n = 100
    X = pd.DataFrame(
        {
            "group": pd.array(rng.choice(list("abc"), n), "string"),
            "even": rng.normal(size=n),
            "skewed": rng.lognormal(size=n).astype("f4"),
            "count": pd.array(rng.integers(90, size=n), "Int64"),
            "stamp": pd.array(2**60 + rng.integers(999, size=n), "Int64"),
            "word": pd.array(rng.choice(list("xyz"), n), "string"),
            "note": pd.Series(rng.choice(list("uv"), n), dtype=object),
            "kind": pd.Categorical(rng.choice(list("pq"), n)),
            "flag": pd.array(rng.random(n) < 0.3, "boolean"),
            "day": pd.to_datetime(rng.integers(999, size=n), unit="D"),
        }
    )
    gaps = rng.random(X.shape) < 0.2
    gaps[:20], gaps[20:50] = True, False
    gaps[1:20, 0] = False
    return X.mask(gaps)


def check(make, X, n_passes):
    with passes() as computed:
        lazy = make().fit_transform(partitioned(X))
    assert len(computed) == n_passes
    expected, found = make().fit_transform(X), lazy.compute()
    assert_frame_equal(found, expected, rtol=1e-6)
    assert list(lazy.dtypes) == list(expected.dtypes)
    return found, expected


@pytest.mark.parametrize(
    ("options", "n_passes"),
    [
        ({"strategy": "mean", "columns": "numeric"}, 1),
        ({"strategy": "median", "columns": "numeric"}, 2),
        ({"strategy": "most_frequent"}, 1),
        ({"strategy": "constant"}, 2),
        ({"strategy": "constant", "fill_value": 2.5, "columns": ["count"]}, 1),
        ({"strategy": "auto", "add_indicator": True}, 4),
    ],
)
def test_simple_fills_are_those_in_memory(mixed, options, n_passes):
    found, expected = check(lambda: SimpleImputer(**options), mixed, n_passes)
    assert found["stamp"].tolist() == expected["stamp"].tolist()


@pytest.mark.parametrize(
    ("strategy", "n_passes"), [("mean", 1), ("most_frequent", 1), ("median", 5), ("auto", 7)]
)
def test_group_fills_are_those_in_memory(mixed, strategy, n_passes):
    found, expected = check(lambda: GroupImputer("group", strategy), mixed, n_passes)
    assert found["stamp"].tolist() == expected["stamp"].tolist()


def test_large_and_small_groups_have_exact_medians(backend, rng, monkeypatch):
    monkeypatch.setattr(partitioned_groups, "_TASK_CELLS", 200)
    X = np.where(rng.random((900, 3)) < 0.2, np.nan, rng.normal(size=(900, 3)))
    X[:, 0] = rng.geometric(0.4, 900)
    found, expected = (GroupImputer(0, "median").fit(x) for x in (partitioned(X), X))
    np.testing.assert_array_equal(found.group_statistics_, expected.group_statistics_)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent"])
@pytest.mark.parametrize("kind", ["simple", "group"])
def test_a_marker_among_integers_is_a_gap(rng, wrap, strategy, kind):
    X = rng.integers(9, size=(60, 3))
    X[40:50, 1:] = -1
    options = {"strategy": strategy, "missing_values": -1}
    imputer = SimpleImputer(**options) if kind == "simple" else GroupImputer(0, **options)
    found = imputer.fit_transform(partitioned(wrap(X))).compute()
    assert_allclose(found, imputer.fit_transform(wrap(X)))


def test_indicators_put_the_gaps_back(mixed):
    X = mixed[["even", "count"]]
    imputer = SimpleImputer(add_indicator=True)
    back = imputer.inverse_transform(imputer.fit_transform(partitioned(X)))
    assert_frame_equal(back.compute(), X.astype(float))


def test_a_text_fill_spares_whole_numbers(mixed):
    X = mixed[["word"]].assign(size=1.5)
    check(lambda: SimpleImputer(strategy="constant", fill_value="none"), X, 2)


@pytest.mark.parametrize("imputer", [SimpleImputer(strategy="auto"), GroupImputer("group")])
def test_unknown_categories_keep_their_cells(mixed, imputer):
    X = mixed[["group", "word"]]
    found = imputer.fit_transform(partitioned(X).astype("category")).compute()
    assert found["word"].tolist() == imputer.fit_transform(X)["word"].tolist()


def test_a_partition_of_missing_decimals_keeps_their_type():
    prices = [None] * 5 + [Decimal("0.25"), Decimal("0.25"), Decimal("0.50")] * 5
    X = pd.DataFrame({"price": pd.array(prices, pd.ArrowDtype(pa.decimal128(3, 2)))})
    found, _ = check(SimpleImputer, X, 1)
    assert found["price"][0] == Decimal("0.33")
    table = pa.table(X)
    assert SimpleImputer().fit(table).transform(table[:1])["price"].to_pylist() == [Decimal("0.33")]


def test_a_fraction_never_rounds_large_integers():
    X = pd.DataFrame({"id": pd.array([2, 3, None, 1] * 5 + [2**60 + 1], "Int64")})
    found, _ = check(lambda: SimpleImputer(strategy="constant", fill_value=2.5), X, 1)
    assert found["id"].iloc[-1] == 2**60 + 1


@pytest.mark.parametrize("is_frame", [True, False])
def test_large_integers_that_no_fit_saw_are_refused(is_frame):
    X = np.array([[2], [3], [-1], [1]] * 5 + [[2**60 + 1]])
    X = pd.DataFrame(X) if is_frame else X
    imputer = SimpleImputer(missing_values=-1, strategy="constant", fill_value=2.5).fit(X[:4])
    with pytest.raises(ValueError, match=r"integers past 2\*\*53"):
        imputer.transform(partitioned(X)).compute()


def test_a_later_batch_keeps_large_integers_whole():
    X = pd.DataFrame({"id": pd.array([2, 3, None, 1] * 5 + [2**60 + 1], "Int64")})
    imputer = SimpleImputer(strategy="constant", fill_value=2.5)
    imputer.partial_fit(partitioned(X)).partial_fit(partitioned(X[:20]))
    assert imputer.transform(partitioned(X)).compute()["id"].iloc[-1] == 2**60 + 1


def test_what_cannot_be_served_is_refused(mixed, monkeypatch):
    with pytest.raises(TypeError, match="'even' holds numbers or times as objects"):
        GroupImputer("group").fit(partitioned(mixed.astype({"even": object})))
    monkeypatch.setattr(value_counts, "_MOST_COUNTS", 9)
    with pytest.raises(ValueError, match="'even' has over 9 distinct"):
        SimpleImputer(strategy="most_frequent").fit(partitioned(mixed))


@pytest.mark.parametrize("step", [1, -1])
def test_a_partition_of_large_integers_rounds_no_other_group(step):
    X = np.array([[2, 2**60 + 1], [2, 2**60 + 1], [3, 4], [3, -1]])[::step]
    on_dask = GroupImputer(0, missing_values=-1).fit(da.from_array(X, chunks=(2, 2)))
    in_batches = GroupImputer(0, missing_values=-1).partial_fit(X[:2]).partial_fit(X[2:])
    for fitted in (on_dask, in_batches):
        assert fitted.transform(X)[::step][3].tolist() == [3, 4]
