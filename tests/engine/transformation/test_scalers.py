import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.utils import estimator_checks

from cuprep import (
    DecimalScaler,
    MaxAbsScaler,
    MeanAbsDevScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
    config_context,
)
from tests.engine.containers import LIBRARIES, cells, col, frame, values_of
from tests.reference import hard_tables, scalers

INCREMENTAL = [MinMaxScaler, MaxAbsScaler, DecimalScaler]
CENTRING = [MinMaxScaler, RobustScaler, MeanAbsDevScaler]
each_scaler = pytest.mark.parametrize("kind", [*INCREMENTAL, RobustScaler, MeanAbsDevScaler])
each_library = pytest.mark.parametrize("library", LIBRARIES)
each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_drop_in = pytest.mark.parametrize(
    "ours",
    [
        MinMaxScaler(),
        MinMaxScaler((-3, 7.5), clip=True),
        MaxAbsScaler(),
        MaxAbsScaler(clip=True),
        RobustScaler(),
        RobustScaler(with_centering=False, quantile_range=(0, 100)),
        RobustScaler(with_scaling=False),
        RobustScaler(quantile_range=(10, 65), unit_variance=True),
    ],
    ids=repr,
)


def with_gaps(rng, n_rows):
    X = rng.normal([5, -300, 0], [1, 40, 0.01], size=(n_rows, 3))
    X[1:][rng.random((n_rows - 1, 3)) < 0.1] = np.nan
    return X


def check_against_scikit_learn(backend, ours, X, queries):
    arguments = {name: value for name, value in ours.get_params().items() if name != "columns"}
    theirs = getattr(preprocessing, type(ours).__name__)(**arguments).fit(X)
    ours.fit(backend.put(X))
    for name, expected in vars(theirs).items():
        if expected is None:
            assert getattr(ours, name) is None, name
        elif name.endswith("_"):
            assert_allclose(getattr(ours, name), expected, rtol=1e-12, strict=True, err_msg=name)
    for method in ("transform", "inverse_transform"):
        found = backend.get(getattr(ours, method)(backend.put(queries)))
        assert_allclose(found, getattr(theirs, method)(queries), rtol=1e-10, atol=1e-10)


@each_drop_in
def test_agrees_with_scikit_learn(backend, rng, ours):
    check_against_scikit_learn(backend, ours, with_gaps(rng, 90), 1.2 * with_gaps(rng, 90))


@each_drop_in
@pytest.mark.parametrize("name", ["adult.data.gz", "mammography.csv.gz", "titanic.csv"])
def test_agrees_with_scikit_learn_on_real_data(backend, shared_data, ours, name):
    X = pd.read_csv(shared_data / name).select_dtypes("number").to_numpy(float)
    check_against_scikit_learn(backend, ours, X, X[::9])


@pytest.mark.parametrize("kind", [MinMaxScaler, MaxAbsScaler, RobustScaler])
def test_the_same_arguments_and_defaults(kind):
    def described(kind):
        return [(p.name, p.kind, p.default) for p in inspect.signature(kind).parameters.values()]

    assert described(kind)[:-1] == described(getattr(preprocessing, kind.__name__))


@each_scaler
def test_check_estimator(backend, kind):
    results = estimator_checks.check_estimator(kind(), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_textbook_values(backend):
    """Han, Kamber and Pei, Data Mining: Concepts and Techniques, section 3.5.2."""
    income = col([73_600])
    assert MinMaxScaler().fit(col([12_000, 98_000])).transform(income).round(3) == 0.716
    assert StandardScaler().fit(col([38_000, 70_000])).transform(income).round(3) == 1.225
    assert MeanAbsDevScaler().fit(col([38_000, 70_000])).transform(income).round(3) == 1.225
    assert_allclose(DecimalScaler().fit_transform(col([-986, 917])), col([-0.986, 0.917]), 1e-15)


@pytest.mark.parametrize(
    ("largest", "dtype", "exponent"),
    [
        (986, "i8", 3),
        (1000, "i8", 4),
        (-1000, "f4", 4),
        (999.99994, "f4", 3),
        (1, "f8", 1),
        (0.003, "f8", 0),
        (0, "f8", 0),
        (1e23, "f8", 24),
        (1e11, "f4", 12),  # just under 1e11, by less than a float32 result could show
    ],
)
def test_the_least_power_of_ten(backend, largest, dtype, exponent):
    scaler = DecimalScaler()
    result = scaler.fit_transform(col([largest, 0], dtype))
    assert scaler.exponent_.tolist() == [exponent]
    assert abs(result[0, 0]) < 1
    assert_allclose(result[0, 0], largest / 10.0**exponent, rtol=1e-6)


@each_scaler
@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (2600, 2), (70, 33), (3, 300)], ids=str)
@pytest.mark.parametrize("order", ["C", "F"])
def test_agrees_with_the_definition(backend, rng, kind, shape, order):
    X = np.asarray(rng.normal(3, 20, shape), order=order)
    X[1:][rng.random(X[1:].shape) < 0.1] = np.nan
    result = backend.get(kind().fit_transform(backend.put(X)))
    assert_allclose(result, scalers.scaled(kind.__name__, X), atol=1e-12)


@each_scaler
@pytest.mark.parametrize("table", hard_tables.FOR_MOMENTS)
def test_hard_tables(backend, rng, kind, table):
    X = table(rng, 2101)[:, :2]
    result = backend.get(kind().fit_transform(backend.put(X)))
    assert_allclose(result, scalers.scaled(kind.__name__, X), rtol=1e-6, atol=1e-6)


@each_scaler
@pytest.mark.parametrize(
    "X",
    [
        col([12000000, 12000001, 12000003], "f4"),
        col([0, 1, 3]) + 1.7e9,
        col([0, 1, 3]) + 1e14,
        col([1, 2, 4], "i8") + 2**62,
        col([0, 1, 3], "u8") + np.uint64(2**64 - 4),
        col([-128, -40, 120], "i1"),
        col([0, 1e-30, 3e-30], "f4"),
    ],
    ids=lambda X: f"{X.dtype}-{X[-1, 0]}",
)
def test_close_tiny_or_extreme_values_keep_their_spread(backend, kind, X):
    assert_allclose(kind().fit(X).transform(X), scalers.scaled(kind.__name__, X), rtol=1e-6)


@each_float
@given(start=st.floats(-1e3, 1e3), width=st.floats(1e-3, 1e3), clip=st.booleans())
def test_extremes_map_exactly_to_the_ends(backend, dtype, start, width, clip):
    X = np.random.default_rng(0).normal(50, 49, (5, 200)).astype(dtype)
    result = MinMaxScaler((start, start + width), clip=clip).fit_transform(X)
    assert_array_equal(result.min(axis=0), dtype(start))
    assert_array_equal(result.max(axis=0), dtype(start + width))


def test_the_largest_absolute_value_maps_exactly_to_one(backend):
    X = np.arange(-200.0, 200)[None]
    assert_array_equal(MaxAbsScaler().fit_transform(X), np.sign(X))


def test_values_just_above_the_minimum_are_not_flushed_to_it(backend):
    assert_allclose(MinMaxScaler().fit_transform(col([0, 1e-40, 2])), col([0, 5e-41, 1]))


@pytest.mark.parametrize("kind", [MinMaxScaler, MaxAbsScaler])
@pytest.mark.parametrize("cell", [np.inf, -np.inf])
def test_clipping_does_not_hide_infinity(backend, kind, cell):
    with pytest.raises(ValueError, match="column 1 has infinite"):
        kind(clip=True).fit(np.eye(2)).transform([[0, cell]])


@pytest.mark.parametrize("kind", CENTRING)
@pytest.mark.parametrize(
    "X", [np.full((7, 1), 0.7), np.full((3001, 1), 2**62 + 1), col([0.3, 0.1 + 0.2, 0.3])]
)
def test_a_constant_column_has_scale_one(backend, kind, X):
    scaler = kind()
    assert_allclose(scaler.fit_transform(X), 0, atol=1e-12)
    assert_array_equal(scaler.scale_, [1])


@each_scaler
def test_a_column_of_zeros_and_an_empty_one(backend, kind):
    X, scaler = np.array([[0, np.nan, 10], [0, np.nan, 30]]), kind()
    result = scaler.fit_transform(X)
    assert_array_equal(result[:, :2], X[:, :2])
    assert_array_equal(result[:, 2:], kind().fit_transform(X[:, 2:]))
    assert_array_equal(scaler.scale_[:2], 1)
    assert scaler.transform([[0, 5, 0]])[0, 1] == 5


@pytest.mark.parametrize("kind", INCREMENTAL)
@pytest.mark.parametrize("table", [with_gaps, hard_tables.nanosecond_timestamps])
def test_partial_fit_gives_the_result_of_one_fit(backend, rng, kind, table):
    X, scaler = table(rng, 500), kind()
    for piece in np.split(X, [1, 2, 170, 499]):
        assert scaler.partial_fit(backend.put(piece)) is scaler
    assert scaler.n_samples_seen_ == 500
    assert_allclose(scaler.transform(X), kind().fit_transform(X), rtol=1e-15)


@each_scaler
@each_float
def test_inverse_transform_restores_the_rows(backend, rng, kind, dtype):
    X, scaler = with_gaps(rng, 50).astype(dtype), kind()
    restored = backend.get(scaler.inverse_transform(scaler.fit_transform(backend.put(X))))
    assert_allclose(restored, X, rtol=1e-6, atol=1e-8, strict=True)


@each_scaler
@each_library
def test_a_mixed_frame(backend, kind, library):
    times = [None, *(1_700_000_000_123_456_789 + step for step in (0, 1, 3))]
    columns = {
        "time": pd.array(times, "Int64") if library == "pandas" else times,
        "town": ["Ayr", "Ely", "Rye", "Ayr"],
        "pay": [9.0, 3.0, 1.0, 80.0],
    }
    table, scaler = frame(library, columns), kind(columns="numeric")
    result = scaler.fit_transform(table)
    assert type(result) is type(table)
    assert cells(result["town"]) == columns["town"]
    assert pd.isna(cells(result["time"])[0])
    assert_allclose(
        col(cells(result["time"])[1:]), scalers.scaled(kind.__name__, col(times[1:], "i8"))
    )
    assert_allclose(cells(scaler.inverse_transform(result)["pay"]), columns["pay"])
    with pytest.raises(ValueError, match="column 'town' holds text"):
        kind().fit(table)


@each_scaler
@each_library
def test_a_long_frame_agrees_with_its_array(backend, rng, kind, library):
    X = with_gaps(rng, 3000)
    result = kind().fit_transform(frame(library, X))
    assert_allclose(values_of(result), kind().fit_transform(X), atol=1e-12)


@each_scaler
def test_row_order_and_chunks_change_nothing(backend, rng, kind):
    X = with_gaps(rng, 5000)
    with config_context(memory_limit=50_000):
        shuffled = kind().fit(rng.permutation(X))
    tolerance = 1e-12 if kind is MeanAbsDevScaler else 0
    assert_allclose(shuffled.transform(X), kind().fit_transform(X), rtol=0, atol=tolerance)


@each_scaler
def test_threads_change_nothing(rng, kind):
    X, results = with_gaps(rng, 400_000), []
    for n_threads in (1, 3):
        with config_context(n_threads=n_threads):
            results.append(kind().fit_transform(X))
    assert_array_equal(*results)


@each_scaler
def test_a_failed_fit_leaves_a_scaler_that_pickles_as_before(backend, rng, kind):
    X = with_gaps(rng, 20)
    scaler = kind().fit(backend.put(X))
    saved = pickle.dumps(scaler)
    with pytest.raises(ValueError, match="column 0 has infinite"):
        scaler.fit(col([1, np.inf]))
    assert pickle.dumps(scaler) == saved
    assert saved.count(b"cuprep") == 1
    assert_array_equal(pickle.loads(saved).transform(X), scaler.transform(X))


@pytest.mark.parametrize(
    ("scaler", "named"),
    [
        (MinMaxScaler((1, 1)), "feature_range"),
        (MinMaxScaler((0, np.inf)), "feature_range"),
        (MinMaxScaler((0, 1, 2)), "feature_range"),
        (MinMaxScaler("01"), "feature_range"),
        (MaxAbsScaler(clip="yes"), "clip"),
        (RobustScaler(quantile_range=(80, 20)), "quantile_range"),
        (RobustScaler(quantile_range=(-1, 20)), "quantile_range"),
        (RobustScaler(quantile_range=(0, 100), unit_variance=True), "unit_variance"),
        (DecimalScaler(columns=[7]), "columns"),
    ],
    ids=repr,
)
def test_bad_arguments(scaler, named):
    with pytest.raises(ValueError, match=named):
        scaler.fit(np.eye(2))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["i8", "f8", "f4"])
def test_decimal_scaling_keeps_the_digits(backend, order, dtype):
    X = np.array([[n, -7 * n] for n in range(1000)], dtype, order=order)
    expected = [[float(f"{a}e-3"), float(f"{b}e-4")] for a, b in X.astype(int)]
    result = DecimalScaler().fit_transform(X)
    assert_array_equal(result, np.array(expected, result.dtype))


@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 12), ("f8", 11)])
def test_the_power_of_ten_does_not_depend_on_the_order_of_batches(backend, dtype, exponent):
    batches = [col([np.float32(1e11)], dtype), col([1], "f4")]
    assert DecimalScaler().fit(np.vstack(batches)).exponent_ == exponent
    for first, second in (batches, batches[::-1]):
        assert DecimalScaler().partial_fit(first).partial_fit(second).exponent_ == exponent


@pytest.mark.parametrize("width", [1023, 2100])
def test_rows_wider_than_a_block_of_coefficients(rng, width):
    X = rng.normal(size=(37, width)) * rng.uniform(1, 9, width)
    assert_allclose(MinMaxScaler().fit_transform(X), (X - X.min(0)) / np.ptp(X, 0), atol=1e-14)
