import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep_kernels.runtime.transfer import to_backend, to_host
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of
from tests.reference.rows import smoothed

nan = np.nan
PRICES = [4, 8, 15, 21, 21, 24, 25, 28, 34]
ANSWERS = {
    "mean": [9, 9, 9, 22, 22, 22, 29, 29, 29],
    "median": [8, 8, 8, 21, 21, 21, 28, 28, 28],
    "boundary": [4, 4, 15, 21, 21, 24, 25, 25, 34],
}
each_method = pytest.mark.parametrize("method", ANSWERS)


@each_method
def test_the_textbook_prices_in_any_order(backend, rng, method):
    order = rng.permutation(9)
    X = to_backend(col(PRICES, "f4")[order], backend.name)
    found = cuprep.BinSmoother(3, method).fit_transform(X)
    assert (type(found), found.dtype) == (type(X), np.float32)
    assert_array_equal(to_host(found), col(ANSWERS[method])[order])


@each_method
@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize(("dtype", "order", "n_bins"), [("f4", "C", 7), ("f8", "F", 80)])
def test_it_follows_the_definition(backend, rng, method, strategy, dtype, order, n_bins):
    X = np.array(rng.normal(1e4, [1, 30, 9], (2500, 3)), dtype, order=order)
    X[:, 2], X[rng.random(X.shape) < 0.1] = X[:, 2].round(), nan
    model = cuprep.BinSmoother(n_bins, method, strategy)
    with cuprep.config_context(memory_limit=10**5):
        found = model.fit_transform(X)
    expected = [smoothed(x, cuts, method) for x, cuts in zip(X.T, model.cut_points_, strict=True)]
    assert_allclose(found.T, expected, rtol=4 * np.finfo(dtype).eps)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), found)


@given(st.integers(1, 90), st.integers(1, 40))
def test_bins_are_equally_deep(backend, n_rows, n_bins):
    found = cuprep.BinSmoother(n_bins).fit_transform(col(range(n_rows)))
    depths = np.unique(found, return_counts=True)[1]
    assert len(depths) == min(n_bins, n_rows)
    assert np.ptp(depths) <= 1


def test_halfway_goes_to_the_lower_boundary(backend):
    found = cuprep.BinSmoother(1, "boundary").fit_transform(col([1, 2, np.nextafter(2, 3), 3]))
    assert found.ravel().tolist() == [1, 1, 3, 3]


@each_method
def test_a_common_value_and_a_constant_are_not_changed(backend, method):
    X = np.column_stack([[0.1] * 11 + [8, 20], [0.7] * 13])
    assert_array_equal(cuprep.BinSmoother(4, method).fit_transform(X)[:11], X[:11])


@pytest.mark.parametrize(
    ("method", "expected"),
    [("mean", [1, 4.5, 9]), ("median", [1, 4.5, 9]), ("boundary", [0, 3, 9])],
)
def test_new_values_in_empty_bins_and_empty_columns(backend, method, expected):
    model = cuprep.BinSmoother(3, method, "uniform").fit([[0, nan], [2, nan], [9, nan]])
    assert model.transform([[-5, 1], [4, 2], [50, 3]]).T.tolist() == [expected, [1, 2, 3]]


def test_large_integers_are_binned_exactly(backend):
    X = col([0, 1, 2, 10, 11, 12], np.int64) + 2**52
    assert (cuprep.BinSmoother(2).fit(X).transform(X).ravel() - 2**52).tolist() == [1] * 3 + [
        11
    ] * 3


@pytest.mark.parametrize("library", LIBRARIES)
def test_other_columns_pass_through(backend, library):
    X = frame(library, {"item": list("abcdefghij"), "price": [*PRICES, None]})
    found = cuprep.BinSmoother(3, columns="numeric").fit_transform(X)
    assert (library_of(found), cells(found["item"])) == (library, list("abcdefghij"))
    assert_array_equal(np.array(cells(found["price"]), float), [*ANSWERS["mean"], nan])
    with pytest.raises(ValueError, match="column 'item' holds text"):
        cuprep.BinSmoother(3).fit(X)


def test_bad_input(backend):
    model = cuprep.BinSmoother(2).fit(col([1e100, 2e100]))
    for call in (model.fit, model.transform):
        with pytest.raises(ValueError, match="column 0 has infinite"):
            call(col([1, np.inf]))
    with pytest.raises(ValueError, match="too large for float32"):
        model.transform(col([1], "f4"))
    with pytest.raises(MemoryError, match="bins"):
        cuprep.BinSmoother(10**13, strategy="uniform").fit(col([1, 2]))


@each_method
def test_check_estimator(method):
    results = check_estimator(cuprep.BinSmoother(3, method), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("sentinel", [-3e38, 3e38])
def test_a_sentinel_leaves_the_means_of_other_bins_alone(backend, sentinel):
    found = cuprep.BinSmoother(2).fit_transform(col([sentinel] * 3 + [1, 2, 6]))
    assert found.ravel().tolist() == [sentinel] * 3 + [3, 3, 3]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_decimal_halfway_goes_to_the_lower_boundary(backend, dtype):
    X = ((np.arange(-40, 40) + np.arange(3)[:, None]) / 10).astype(dtype)
    assert (cuprep.BinSmoother(1, "boundary").fit_transform(X) == X[[0, 0, 2]]).all()
