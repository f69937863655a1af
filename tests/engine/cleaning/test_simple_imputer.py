import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute
from sklearn.utils import estimator_checks

from cuprep import GroupImputer, SimpleImputer
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, names_of

STRATEGIES = ["mean", "median", "most_frequent", "constant"]
DAYS = [datetime.datetime(2020, 1, day) for day in (1, 5, 20)]
MIXED = {
    "count": [1, None, 4, 4, 1],
    "text": ["oak", None, "elm", "oak", "ash"],
    "flag": [True, None, True, False, True],
    "time": [DAYS[2], None, DAYS[0], None, DAYS[1]],
    "wage": [1.0, None, 2.0, 3.0, 100.0],
    "id": [2**60 + 1, None, 2**60 + 3, 2**60 + 5, 2**60 + 7],
}


def mixed_frames():
    polars = pl.DataFrame(MIXED)
    categories = polars.with_columns(pl.col("text").cast(pl.Enum(["oak", "elm", "ash"])))
    zoned = categories.with_columns(pl.col("time").dt.replace_time_zone("Asia/Tokyo"))
    for each in (polars, zoned):
        yield from (each, each.to_arrow(), each.to_pandas(use_pyarrow_extension_array=True))
        ids = pd.array(MIXED["id"], "Int64")
        yield each.to_pandas().assign(id=ids)
        yield each.to_pandas().convert_dtypes().assign(id=ids).set_axis([7, 7, 3, 2, 1])


@pytest.mark.parametrize("strategy", [*STRATEGIES, np.max])
@pytest.mark.parametrize("marker", [nan, -1])
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.filterwarnings("ignore:Skipping features")
def test_agrees_with_scikit_learn(backend, rng, strategy, marker, keep):
    X = rng.integers(0, 9, (40, 4)).astype(float)
    X[rng.random(X.shape) < 0.2] = marker
    X[:, 0], X[5], X[:, 2] = 3, marker, X[:, 2] if strategy is np.max else marker
    options = {"missing_values": marker, "add_indicator": True, "keep_empty_features": keep}
    ours, theirs = (k(strategy=strategy, **options) for k in (SimpleImputer, impute.SimpleImputer))
    assert_allclose(backend.get(ours.fit_transform(backend.put(X))), theirs.fit_transform(X))
    assert_allclose(ours.statistics_.astype(float), theirs.statistics_.astype(float))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert_array_equal(ours.indicator_.features_, theirs.indicator_.features_)
    assert_array_equal(backend.get(ours.inverse_transform(ours.transform(backend.put(X)))), X)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_marked_integers_get_scikit_learns_type(backend, strategy):
    X = np.array([[1, -1], [-1, 5], [3, 5]])
    options = {"strategy": strategy, "missing_values": -1}
    expected = impute.SimpleImputer(**options).fit_transform(X)
    assert_array_equal(SimpleImputer(**options).fit_transform(X), expected, strict=True)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_penguins(backend, shared_data, strategy):
    X = pd.read_csv(shared_data / "penguins.csv")
    X = X if strategy == "most_frequent" else X.select_dtypes("number")
    expected = impute.SimpleImputer(strategy=strategy).fit_transform(X)
    result = SimpleImputer(strategy=strategy).fit_transform(X)
    pd.testing.assert_frame_equal(
        result, pd.DataFrame(expected, columns=X.columns).astype(X.dtypes)
    )


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_sort_of_null_is_filled(backend, library):
    trees = ["oak", None, "elm", "oak"]
    tables = [frame(library, {"a": trees})]
    tables += [pd.DataFrame({"a": trees}, dtype=dtype) for dtype in ("string", object, "category")]
    for X in tables:
        result = SimpleImputer(strategy="most_frequent").fit_transform(X)
        assert cells(result["a"]) == ["oak", "oak", "elm", "oak"]
    X = frame(
        library, {"a": pd.array([1, None, 4], "Int64") if library == "pandas" else [1, None, 4]}
    )
    assert cells(SimpleImputer().fit_transform(X)["a"]) == [1, 2.5, 4]


def test_an_empty_column_shifts_no_neighbour(backend):
    A = [[1, nan, 10], [3, nan, 30]]
    imputer = SimpleImputer(add_indicator=True).fit(A)
    with pytest.warns(UserWarning, match="without any observed values: column 1"):
        result = imputer.transform([[5, 6, 7]])
    assert result.tolist() == [[5, 7, 0]]
    assert imputer.get_feature_names_out().tolist() == ["x0", "x2", "missingindicator_x1"]
    assert_array_equal(imputer.inverse_transform(result), [[5, nan, 7]])
    kept = SimpleImputer(keep_empty_features=True).fit_transform(A)
    assert kept.tolist() == [[1, 0, 10], [3, 0, 30]]


@pytest.mark.parametrize("X", list(mixed_frames()), ids=library_of)
def test_auto_fills_a_mixed_frame_in_its_own_types(backend, X):
    imputer = SimpleImputer(strategy="auto", add_indicator=True).fit(X)
    result = pickle.loads(pickle.dumps(imputer)).transform(X)
    assert names_of(result) == [*MIXED, *(f"missingindicator_{name}" for name in MIXED)]
    fills = [2.5, "oak", True, cells(X["time"])[4], 2.5, 2**60 + 4]
    for name, value in zip(MIXED, fills, strict=True):
        expected = [value if pd.isna(x) else x for x in cells(X[name])]
        assert cells(result[name]) == expected
    kind = "type" if library_of(X) == "pyarrow" else "dtype"
    for name in ("text", "flag", "time", "id"):
        assert getattr(result[name], kind) == getattr(X[name], kind)
    restored = imputer.inverse_transform(result)
    for name in MIXED:
        assert list(map(pd.isna, cells(restored[name]))) == [x is None for x in MIXED[name]]
    assert cells(restored["id"])[0] == 2**60 + 1


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("blank", [None, nan])
def test_a_lone_row_with_every_cell_missing(backend, library, blank):
    X = frame(library, {name: MIXED[name] for name in ("text", "wage", "time")})
    row = frame(library, {name: [blank] for name in names_of(X)})
    result = SimpleImputer(strategy="auto").fit(X).transform(row)
    assert [cells(result[name]) for name in names_of(X)] == [["oak"], [2.5], [DAYS[1]]]


@pytest.mark.parametrize("library", LIBRARIES)
def test_constants_markers_and_chosen_columns(backend, library):
    X = frame(library, {"a": ["x", "?", None], "b": [1.0, None, 2.0]})
    imputer = SimpleImputer(strategy="constant", missing_values="?")
    result = imputer.fit_transform(X)
    assert cells(result["a"]) == ["x", "missing_value", "missing_value"]
    assert cells(result["b"]) == [1, 0, 2]
    with pytest.raises(ValueError, match="numbers of column 'b'"):
        imputer.set_params(fill_value="none").fit(X)
    result = imputer.set_params(columns="text").fit_transform(X)
    assert cells(result["a"]) == ["x", "none", "none"]
    assert pd.isna(cells(result["b"])[1])
    with pytest.raises(ValueError, match="column 'a' holds text"):
        SimpleImputer().fit(X)


def test_an_array_of_large_integers_is_not_rounded(backend):
    X = np.array([[2**60 + 1, 1], [-1, -1], [2**60 + 5, 2]])
    result = SimpleImputer(missing_values=-1).fit_transform(X)
    assert result.tolist() == [[2**60 + 1, 1], [2**60 + 3, 2], [2**60 + 5, 2]]


def test_infinity_is_named(backend):
    with pytest.raises(ValueError, match="column 0 has infinite"):
        SimpleImputer().fit(col([1, np.inf]))
    with pytest.raises(ValueError, match="column 0 has infinite"):
        SimpleImputer().fit(col([1, 2])).transform(col([np.inf]))


@pytest.mark.parametrize("strategy", ["mean", "most_frequent", "constant"])
def test_partial_fit_gives_one_fit(backend, rng, strategy):
    X = rng.integers(0, 12, (60, 3)).astype(float)
    X[:20, 0] = X[50:, 1] = nan
    whole, parts = (SimpleImputer(strategy=strategy, add_indicator=True) for _ in range(2))
    for batch in np.split(X, 6):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(batch)))
    assert_allclose(parts.transform(X), whole.fit_transform(X))
    assert not hasattr(SimpleImputer(strategy="median"), "partial_fit")


@given(
    arrays(np.float32, (7, 3), elements=st.floats(-1e6, 1e6, width=32) | st.just(nan)),
    st.sampled_from([*STRATEGIES, "auto"]),
)
def test_observed_cells_stay_and_row_order_is_nothing(backend, X, strategy):
    imputer = SimpleImputer(strategy=strategy, keep_empty_features=True)
    result = imputer.fit_transform(X)
    assert result.dtype == X.dtype
    assert_array_equal(result[X == X], X[X == X])
    assert np.isfinite(result).all()
    assert_allclose(imputer.fit_transform(X[::-1])[::-1], result, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "imputer", [SimpleImputer(), SimpleImputer(strategy="auto"), GroupImputer(0)], ids=repr
)
def test_check_estimator(backend, imputer):
    results = estimator_checks.check_estimator(imputer, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("imputer", [SimpleImputer(), GroupImputer(0)], ids=repr)
def test_set_output(imputer):
    X = np.array([[0, 1.0], [0, nan], [0, 3.0]])
    result = imputer.set_params(add_indicator=True).set_output(transform="pandas").fit_transform(X)
    expected = {"x0": [0, 0, 0], "x1": [1, 2, 3], "missingindicator_x1": [0, 1, 0]}
    assert result.to_dict("list") == expected


@pytest.mark.parametrize("imputer", [SimpleImputer(strategy="auto"), GroupImputer("g")], ids=repr)
def test_text_where_fit_saw_numbers_is_refused(imputer):
    imputer.fit(pd.DataFrame({"g": [1, 1], "a": [1.0, 2.0]}))
    with pytest.raises(ValueError, match="column 'a' held numbers"):
        imputer.transform(pd.DataFrame({"g": [1, 1], "a": ["x", None]}))


def test_integer_arrays(backend):
    assert SimpleImputer().fit_transform(backend.put(np.array([[1], [2]]))).dtype == np.float64
    X = np.ma.array([[1, 2**60 + 1], [5, 3]], mask=[[0, 0], [1, 0]])
    result = SimpleImputer(strategy="most_frequent").fit_transform(X)
    assert result.tolist() == [[1, 2**60 + 1], [1, 3]]


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_long_columns_with_both_null_and_nan(library):
    X = frame(library, {"a": [1.0, None, nan, 3.0] * 2000, "b": [None, 4.0] * 4000})
    result = SimpleImputer(add_indicator=True).fit_transform(X)
    assert cells(result["a"]) == [1, 2, 2, 3] * 2000
    assert cells(result["b"]) == [4] * 8000
    assert cells(result["missingindicator_a"]) == [0, 1, 1, 0] * 2000


def test_the_mode_of_floats_keeps_their_type_and_joins_the_zeros(backend):
    X = pd.DataFrame({"a": np.float32([0.1, 0.1, 2, 3, np.nan]), "b": [-0.0, 0.0, -1, 5, np.nan]})
    result = SimpleImputer(strategy="most_frequent").fit_transform(X)
    assert result.dtypes.equals(X.dtypes)
    assert result.iloc[-1].tolist() == [np.float32(0.1), 0.0]
    with pytest.raises(ValueError, match="column 'b' has infinite values"):
        SimpleImputer(strategy="most_frequent").fit(X.replace(5, np.inf))
