"""Every dropped column comes back within `max_error`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

from cuprep import RegressionReducer
from tests.engine.containers import LIBRARIES, cells, frame, names_of


def planted(rng, n_rows=400, noise=0.01):
    """Three free columns, and four that follow from them."""
    free = rng.normal(size=(n_rows, 3))
    return np.hstack([free, free @ rng.uniform(1, 2, (3, 4)) + rng.normal(0, noise, (n_rows, 4))])


def round_trip(backend, X, **options):
    reducer = RegressionReducer(**options).fit(backend.put(X))
    rebuilt = backend.get(reducer.inverse_transform(reducer.transform(backend.put(X))))
    assert rebuilt.dtype == X.dtype
    assert_array_equal(rebuilt[:, reducer.predictors_], X[:, reducer.predictors_])
    errors = np.sqrt(((rebuilt - X).astype(float) ** 2).mean(axis=0))
    assert (errors <= reducer.max_error * (X - X[0]).astype(float).std(axis=0)).all()
    return reducer


def test_the_fits_are_least_squares(backend, rng):
    X = planted(rng)
    reducer = round_trip(backend, X)
    assert len(reducer.dropped_) == 4
    design, targets = np.c_[X[:, reducer.predictors_], np.ones(400)], X[:, reducer.dropped_]
    weights, squares, *_ = np.linalg.lstsq(design, targets)
    assert_allclose(np.c_[reducer.coef_, reducer.intercept_], weights.T, atol=1e-9)
    assert_allclose(reducer.errors_, np.sqrt(squares / 400) / targets.std(axis=0), 1e-6)


@pytest.mark.parametrize("max_error", [0.02, 0.05, 0.3, 0.9])
def test_errors_do_not_add_up_along_a_chain(backend, rng, max_error):
    X = rng.normal(size=(500, 1)) + rng.normal(0, 0.03, (500, 20)).cumsum(axis=1)
    assert len(round_trip(backend, X, max_error=max_error).dropped_) > 0 or max_error < 0.03


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1e4), ("f4", 1e6), ("f8", 1e14)])
def test_far_from_zero(backend, rng, dtype, offset):
    assert len(round_trip(backend, (planted(rng) + offset).astype(dtype)).dropped_)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_long_integers(backend, rng, dtype):
    X = ((planted(rng) * 300).astype("i8") + 2**62).astype(dtype)
    reducer = RegressionReducer().fit(X)
    rebuilt = backend.get(reducer.inverse_transform(backend.put(reducer.transform(X))))
    assert (len(reducer.dropped_), rebuilt.dtype) == (4, dtype)
    assert abs((rebuilt - X).astype("i8")).max() < 40


@pytest.mark.parametrize("shape", [(1, 3), (2, 5), (3, 40), (10, 200), (30, 30), (60, 300)])
def test_few_rows_make_no_noise_predictable(rng, shape):
    assert RegressionReducer(0.3).fit(rng.normal(size=shape)).get_support().all()


def test_a_wide_table_of_low_rank(backend, rng):
    X = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 50))
    assert len(round_trip(backend, X).predictors_) == 2
    assert RegressionReducer(0).fit(X).get_support().sum() == 2


def test_constants(backend):
    assert round_trip(backend, np.full((9, 3), 0.1)).dropped_.tolist() == [1, 2]


def test_partial_fit_and_row_order(backend, rng):
    X = planted(rng) + 1e6
    whole, pieces = RegressionReducer().fit(X), RegressionReducer()
    for rows in np.split(rng.permutation(X), [1, 3, 150]):
        pieces.partial_fit(backend.put(rows))
    assert_array_equal(pieces.dropped_, whole.dropped_)
    assert_allclose(pieces.coef_, whole.coef_, atol=1e-7)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_mixed_frame(backend, rng, library):
    start = rng.integers(1000, size=50)
    columns = {"town": ["a", None] * 25, "start": start, "stamp": start + 2**60, "half": start / 2}
    table = frame(library, columns)
    reducer = RegressionReducer().fit(table)
    small = reducer.transform(table)
    assert names_of(small) == ["town", "start"]
    rebuilt = reducer.inverse_transform(small)
    assert names_of(rebuilt) == list(columns)
    assert cells(rebuilt["stamp"]) == cells(table["stamp"])
    assert_allclose(cells(rebuilt["half"]), start / 2, atol=1e-9)
    with pytest.raises(ValueError, match="keeps 2"):
        reducer.inverse_transform(table)


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_indicator_comes_back_as_booleans(backend, rng, library):
    codes = rng.integers(3, size=60)
    table = frame(library, {name: codes == k for k, name in enumerate("abc")})
    reducer = RegressionReducer().fit(table)
    assert len(reducer.dropped_) == 1
    assert reducer.inverse_transform(reducer.transform(table)).equals(table)


def test_check_estimator():
    expected = {"check_estimators_nan_inf": "transform passes the kept columns on unread"}
    estimator_checks.check_estimator(
        RegressionReducer(), expected_failed_checks=expected, on_skip=None
    )
