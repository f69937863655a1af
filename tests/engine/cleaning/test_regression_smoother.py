import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from cuprep import RegressionSmoother, config_context
from cuprep.algorithms.least_squares import Regression
from tests.engine.containers import LIBRARIES, cells, frame, library_of
from tests.reference.conditional import polynomial_fit


def test_predictors_come_and_go(rng):
    X = rng.normal(size=(50, 6)) * np.geomspace(1e-9, 1e9, 6)
    X[:, 3], X[:, 4] = 1e9 * X[:, 0] + X[:, 2] * 50, 7
    X -= X.mean(axis=0)
    regression = Regression(X.T @ X, np.arange(6) == 4)
    assert [regression.add(j) for j in range(5)] == [True, True, True, False, False]
    regression.remove(1)
    unit = X[:, [0, 2]].std(axis=0)
    slopes, (left,), *_ = np.linalg.lstsq(X[:, [0, 2]] / unit, X[:, 5])
    found = regression.coefficients([5, 0])
    assert_allclose(found[[0, 2], 0], slopes / unit)
    assert_array_equal(found[[1, 3, 4, 5], 0], 0)
    assert_array_equal(found[:, 1], np.arange(6) == 0)
    assert regression.unexplained[5] == pytest.approx(left / (X[:, 5] ** 2).sum())


@pytest.mark.parametrize("degree", [1, 2, 5])
@pytest.mark.parametrize("order", "CF")
def test_it_is_least_squares_whatever_the_scales(backend, rng, degree, order):
    X = np.asarray(rng.normal(size=(200, 4)) * [1e-8, 1, 1e8, 1] + [0, 3, 0, 1e6], order=order)
    found = RegressionSmoother(1, degree=degree).fit_transform(backend.put(X))
    assert isinstance(found, backend.xp.ndarray)
    X[:, 1] = polynomial_fit(X[:, [0, 2, 3]], X[:, 1], degree)
    assert_allclose(backend.get(found), X, rtol=1e-7)


def test_collinear_and_constant_predictors_change_nothing(backend, rng):
    a, b, y = rng.normal(size=(3, 80))
    flag = (b > 0) * 1.0  # which is its own square
    X = np.column_stack([y, a, flag, 3 * a, np.full(80, 0.1)])
    found = RegressionSmoother(0, degree=2).fit_transform(X)[:, 0]
    assert_allclose(found, polynomial_fit(X[:, 1:3], y, 2), atol=1e-10)


def test_coefficients_are_in_the_columns_own_units(backend):
    x, z = np.arange(9.0), np.arange(9.0) % 4
    model = RegressionSmoother(1, [2, 0], 2).fit(np.column_stack([x, 5 - x + 2 * x**2 + 3 * z, z]))
    assert_allclose(model.coef_, [[3, 0], [-1, 2]], atol=1e-9)
    assert (model.intercept_, model.r2_) == pytest.approx((5, 1))


def test_penguins_agree_with_scikit_learn(backend, shared_data):
    birds = pytest.importorskip("pandas").read_csv(shared_data / "penguins.csv")
    found, whole = (
        RegressionSmoother("body_mass_g").fit_transform(birds),
        birds.flipper_length_mm > 0,
    )
    X, y = (
        birds[whole].select_dtypes("number").drop(columns="body_mass_g"),
        birds.body_mass_g[whole],
    )
    assert_allclose(found.body_mass_g[whole], LinearRegression().fit(X, y).predict(X))
    assert found.drop(columns="body_mass_g").equals(birds.drop(columns="body_mass_g"))


@pytest.mark.parametrize("library", LIBRARIES)
def test_incomplete_rows_and_other_columns_pass_through(backend, library):
    columns = {"x": [0, 1, 2, 3, None, 5], "y": [1, 4, 4, 7, 99, None], "name": list("abcdef")}
    found = RegressionSmoother("y").fit_transform(frame(library, columns | {"no": [np.nan] * 6}))
    assert library_of(found) == library
    assert_allclose(np.array(cells(found["y"]), float), [1.3, 3.1, 4.9, 6.7, 99, np.nan])
    assert cells(found["name"]) == columns["name"]


def test_large_integers_and_float32_far_from_zero(backend, rng):
    steps = np.arange(100)
    stamps = frame("pandas", {"t": 2**60 + steps, "y": 2.0 * steps})
    model = RegressionSmoother("y", degree=2).fit(stamps)
    assert_allclose(model.transform(stamps[50:])["y"], 2 * steps[50:], atol=1e-9)
    X = np.column_stack([1e6 + steps, steps + rng.normal(size=100)]).astype(np.float32)
    found = RegressionSmoother(1).fit_transform(X)
    assert found.dtype == np.float32
    assert_allclose(found[:, 1], polynomial_fit(steps[:, None], X[:, 1], 1), atol=1e-5)


@given(st.integers(1, 59), st.integers(1, 4), st.integers(0, 99))
def test_batches_chunks_and_row_order_give_one_fit(cut, degree, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.sort(rng.normal(size=60)), rng.normal(size=(60, 2))])
    X[20:40:3, 1] = np.nan
    whole = RegressionSmoother(2, degree=degree).fit(X[::-1])
    with config_context(memory_limit=1000):
        parts = RegressionSmoother(2, degree=degree).partial_fit(X[:cut]).partial_fit(X[cut:])
    assert_allclose(pickle.loads(pickle.dumps(parts)).transform(X), whole.transform(X), atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("z",), "target names 'z'"),
        (("y", ["x", "y"]), "'y' is the target"),
        (("y", "name"), "'name' holds text"),
        (("name",), "'name' holds text"),
        (("y", "far"), "'far' has infinite"),
        (("y", "no"), "no row has a value"),
        (("y", "x", 0), "degree must be"),
    ],
)
def test_bad_input_is_named(backend, arguments, message):
    columns = {"x": [1, 2], "y": [1, 3], "name": ["a", "b"], "far": [0, np.inf], "no": [np.nan] * 2}
    with pytest.raises(ValueError, match=message):
        RegressionSmoother(*arguments).fit(frame("pandas", columns))


def test_infinity_is_refused_in_transform(backend):
    model = RegressionSmoother(2).fit(np.eye(3))
    for row in ([np.inf, 0, 0], [np.inf, np.nan, 0], [0, 0, np.inf]):
        with pytest.raises(ValueError, match="has infinite"):
            model.transform(np.array([row]))


def test_check_estimator(backend):
    results = check_estimator(RegressionSmoother(0), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_more_predictors_than_rows_fit_every_row(rng):
    X = rng.normal(size=(100, 300))
    model = RegressionSmoother(7).fit(X)
    assert np.count_nonzero(model.coef_) == 99
    assert_allclose(model.transform(X), X, atol=1e-9)
    assert_allclose(RegressionSmoother(7).fit(X[::-1]).coef_, model.coef_, atol=1e-9)
