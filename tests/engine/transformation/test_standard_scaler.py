import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

from cuprep import StandardScaler
from tests.engine.containers import LIBRARIES, cells, col, frame, names_of
from tests.reference import hard_tables, moments

each_library = pytest.mark.parametrize("library", LIBRARIES)
THREE_SCORES = [-1.069045, -0.267261, 1.336306]  # of 0, 1, 3


@pytest.mark.parametrize("with_mean", [True, False])
@pytest.mark.parametrize("with_std", [True, False])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_agrees_with_scikit_learn(backend, rng, with_mean, with_std, missing):
    X, queries = rng.normal([5, -300, 0], [1, 40, 0.01], size=(2, 90, 3))
    X[rng.random(X.shape) < missing] = queries[4, 1] = np.nan
    arguments = {"with_mean": with_mean, "with_std": with_std}
    ours = StandardScaler(**arguments).fit(backend.put(X))
    theirs = preprocessing.StandardScaler(**arguments).fit(X)
    for name in ("mean_", "var_", "scale_", "n_samples_seen_", "n_features_in_"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        if expected is None:
            assert found is None, name
        else:
            assert np.shape(found) == np.shape(expected), name
            assert_allclose(found, expected, rtol=1e-10, err_msg=name)
    for method in ("transform", "inverse_transform"):
        found = backend.get(getattr(ours, method)(backend.put(queries)))
        assert_allclose(found, getattr(theirs, method)(queries), atol=1e-10)


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (1000, 1), (257, 33), (3, 1100)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_shapes(backend, rng, shape, order):
    X = np.asarray(rng.normal(3, 2, size=shape), order=order)
    assert_allclose(StandardScaler().fit_transform(X), moments.standardized(X), atol=1e-10)


@pytest.mark.parametrize("table", [*hard_tables.FOR_MOMENTS, hard_tables.sentinel_1e37])
def test_hard_tables(backend, rng, table):
    X = table(rng, 3001 if backend.emulated else 100_001)
    scaler = StandardScaler().fit(backend.put(X))
    assert scaler.mean_.dtype == scaler.var_.dtype == scaler.scale_.dtype == np.float64
    assert_allclose(scaler.var_, moments.variance(X), rtol=1e-8)
    result = backend.get(scaler.transform(backend.put(X)))
    assert_allclose(result, moments.standardized(X), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "X",
    [
        col([12000000, 12000001, 12000003], "f4"),
        col([0, 1, 3], "i8") + 2**62,
        col([0, 1, 3], "i8") - 2**62,
        col([0, 1, 3], "u8") + np.uint64(2**64 - 4),
        col([-2, -1, 1], "i8") * 2**62,
        col([-120, -40, 120], "i1"),
        col([0, 1e-30, 3e-30], "f4"),
        col([0, 1e-100, 3e-100]),
        col([0, 1, 3], "f2"),
    ],
    ids=lambda X: f"{X.dtype}-{X[-1, 0]}",
)
def test_close_tiny_or_extreme_values_keep_their_spread(backend, X):
    assert_allclose(StandardScaler().fit_transform(X), col(THREE_SCORES), rtol=1e-5)


def test_ten_million_float32_rows(backend):
    X = np.tile(np.float32([[1, 3], [3, 7]]), (20_000 if backend.emulated else 5_000_000, 1))
    scaler = StandardScaler().fit(backend.put(X))
    assert_allclose([scaler.mean_, scaler.scale_], [[2, 5], [1, 2]], rtol=1e-10)


@each_library
def test_timestamps_beside_floats_are_not_rounded(backend, library):
    times = np.array([0, 1, 3]) + 1_700_000_000_123_456_789
    table = frame(library, {"time": times, "price": [0.0, 0.5, 1.5]})
    result = StandardScaler().fit(table).transform(table)
    assert_allclose([cells(result["time"]), cells(result["price"])], [THREE_SCORES] * 2, rtol=1e-5)


@each_library
def test_timestamps_with_a_null_are_not_rounded(backend, library):
    times = [None, *(1_700_000_000_123_456_789 + step for step in (0, 1, 3))]
    table = frame(library, {"time": pd.array(times, "Int64") if library == "pandas" else times})
    assert_allclose(cells(StandardScaler().fit_transform(table)["time"])[1:], THREE_SCORES, 1e-5)


@pytest.mark.parametrize(
    "X",
    [
        np.full((7, 1), 0.7),
        np.full((1001, 1), 1e10 / 3, "f4"),
        np.zeros((3, 1)),
        np.full((5, 1), 2**62 + 1),
        col([0.3, 0.1 + 0.2, 0.3]),
    ],
    ids=["0.7", "float32", "zeros", "integers", "rounding"],
)
def test_a_constant_column_has_scale_one(backend, X):
    scaler = StandardScaler()
    assert_allclose(backend.get(scaler.fit_transform(backend.put(X))), 0, atol=1e-12)
    assert_array_equal(scaler.scale_, [1])


def test_an_empty_column_leaves_its_neighbours_alone(backend):
    X = np.array([[1, np.nan, 10], [3, np.nan, 30]])
    scaler = StandardScaler()
    assert_allclose(scaler.fit_transform(X), [[-1, np.nan, -1], [1, np.nan, 1]])
    assert_array_equal(scaler.n_samples_seen_, [2, 0, 2])


@pytest.mark.parametrize(
    "table",
    [
        hard_tables.skewed_sorted_float32,
        hard_tables.shifted_float64,
        hard_tables.nanosecond_timestamps,
    ],
)
def test_partial_fit_gives_the_result_of_one_fit(backend, rng, table):
    X = table(rng, 500)
    scaler = StandardScaler()
    for piece in np.split(X, [1, 2, 170, 499]):
        assert scaler.partial_fit(backend.put(piece)) is scaler
    assert scaler.n_samples_seen_ == 500
    assert_allclose(scaler.var_, moments.variance(X), rtol=1e-9)
    assert_allclose(scaler.transform(X), moments.standardized(X), rtol=1e-6, atol=1e-6)


def test_partial_fit_as_gaps_and_types_change(backend):
    scaler = StandardScaler().fit([[np.nan, 7.0], [np.nan, 7.0]])
    scaler.partial_fit(np.array([[1, 7]])).partial_fit(np.float32([[5, 11]]))
    assert_allclose([scaler.mean_, scaler.var_, scaler.n_samples_seen_], [[3, 8], [4, 3], [2, 4]])


def test_a_refused_piece_leaves_the_fit_as_it_was(backend):
    scaler = StandardScaler().partial_fit(col([1, 3]))
    with pytest.raises(ValueError, match="infinite"):
        scaler.partial_fit(col([100, np.inf]))
    assert_allclose(scaler.partial_fit(col([5])).mean_, [3])


@pytest.mark.parametrize("table", [hard_tables.shifted_float32, hard_tables.scales_apart_float64])
def test_inverse_transform_restores_the_rows(backend, rng, table):
    X = table(rng, 100)
    scaler = StandardScaler()
    restored = backend.get(scaler.inverse_transform(scaler.fit_transform(backend.put(X))))
    assert restored.dtype == X.dtype
    assert_allclose(restored, X, rtol=2e-7)


@pytest.mark.parametrize("writable", [True, False])
def test_copy_false(backend, rng, writable):
    X = rng.normal(size=(20, 2))
    original = X.copy()
    X.flags.writeable = writable
    assert_allclose(StandardScaler(copy=False).fit_transform(X), moments.standardized(original))
    assert_array_equal(X, original)


@each_library
@pytest.mark.parametrize(
    ("columns", "age"), [("numeric", [-1, 1]), (["pay", "age"], [-1, 1]), (["pay"], [20, 40])]
)
def test_other_columns_pass_through_in_place(backend, library, columns, age):
    table = frame(library, {"age": [20, 40], "town": ["Ayr", "Ely"], "pay": [9.0, 3.0]})
    scaler = StandardScaler(columns=columns)
    result = scaler.fit_transform(table)
    assert names_of(result) == list(scaler.get_feature_names_out()) == ["age", "town", "pay"]
    restored = scaler.inverse_transform(result)
    assert type(restored) is type(table)
    assert cells(result["town"]) == cells(restored["town"]) == ["Ayr", "Ely"]
    assert_allclose([cells(result["age"]), cells(result["pay"])], [age, [1, -1]])
    assert_allclose([cells(restored["age"]), cells(restored["pay"])], [[20, 40], [9, 3]])


def test_columns_of_an_array_go_by_position(backend):
    X = np.array([[1.0, 10, 100], [3, 30, 500]])
    scaler = StandardScaler(columns=[2, 0])
    result = scaler.fit_transform(backend.put(X))
    assert_allclose(backend.get(result), [[-1, 10, -1], [1, 30, 1]])
    assert_allclose(backend.get(scaler.inverse_transform(result)), X)


def test_columns_that_pass_through_keep_their_type_and_are_not_checked():
    table = pd.DataFrame(
        {
            "id": [2**53 + 1, 5],
            "size": [1.0, 3.0],
            "limit": [np.inf, 1],
            "grade": pd.Categorical(["b", None]),
            "day": pd.to_datetime(["2020-03-04", None]),
        }
    )
    result = StandardScaler(columns=["size"]).fit_transform(table)
    pd.testing.assert_frame_equal(result, table.assign(size=[-1.0, 1.0]))


@each_library
def test_each_column_of_a_frame_has_its_own_float_type(backend, library):
    types = ["f4", "f8", "i4", "u1", "bool"]
    table = frame(library, {name: np.array([0, 1], name) for name in types})
    result = StandardScaler().fit_transform(table)
    assert [np.asarray(result[name]).dtype for name in types] == ["f4", "f8", "f8", "f8", "f8"]
    assert_allclose([cells(result[name]) for name in types], [[-1, 1]] * 5)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_nulls_stay_nulls(backend, library):
    table = frame(library, {"count": [1, None, 3], "share": [None, 0.5, 1.5]})
    result = StandardScaler().fit_transform(table)
    assert (cells(result["count"]), cells(result["share"])) == ([-1, None, 1], [None, -1, 1])


@pytest.mark.parametrize(("given", "returned"), [("Int64", "float64"), ("Float32", "float32")])
def test_nullable_pandas_columns_become_plain_floats(backend, given, returned):
    result = StandardScaler().fit_transform(pd.DataFrame({"n": [1, None, 3]}, dtype=given))
    pd.testing.assert_frame_equal(result, pd.DataFrame({"n": [-1, None, 1]}, dtype=returned))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"with_mean": "yes"}, "with_mean"),
        ({"with_std": None}, "with_std"),
        ({"copy": "no"}, "copy"),
        ({"columns": "all of them"}, "columns"),
        ({"columns": ["salary"]}, "salary"),
    ],
)
def test_bad_arguments(arguments, named):
    with pytest.raises(ValueError, match=named):
        StandardScaler(**arguments).fit(pd.DataFrame({"age": [1.0, 2.0]}))
