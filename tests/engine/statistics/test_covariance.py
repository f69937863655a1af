import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import correlation, covariance
from tests.engine.containers import frame
from tests.reference import hard_tables, moments

nan = np.nan


@pytest.mark.parametrize("shape", [(3, 1), (500, 2), (257, 33), (5, 70)])
@pytest.mark.parametrize("ddof", [0, 1, 2])
def test_agrees_with_numpy(backend, rng, shape, ddof):
    X = rng.normal(3, 2, size=shape)
    found = backend.get(covariance(backend.put(X), ddof=ddof))
    assert_allclose(found, np.atleast_2d(np.cov(X.T, ddof=ddof)), atol=1e-12)
    assert_array_equal(found, found.T)
    assert_allclose(correlation(X), np.atleast_2d(np.corrcoef(X.T)), atol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_agrees_with_pandas(backend, rng, missing):
    X = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))
    X[rng.random(X.shape) < missing] = nan
    table = frame("pandas", X)
    pd.testing.assert_frame_equal(covariance(table), table.cov(), rtol=1e-10)
    pd.testing.assert_frame_equal(correlation(table), table.corr(), rtol=1e-10)


@pytest.mark.parametrize(
    ("table", "missing"),
    [
        *[(table, 0) for table in hard_tables.FOR_MOMENTS],
        (hard_tables.huge_float32, 0.2),
        (hard_tables.shifted_float32, 0.2),
        (hard_tables.shifted_float64, 0.2),
    ],
)
def test_hard_tables(backend, rng, table, missing):
    X = table(rng, 2001 if backend.emulated else 30_001)
    if missing:
        X[rng.random(X.shape) < missing] = nan
    expected = moments.covariance(X)
    unit = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    tolerance = 1e-5 if X.dtype == np.float32 else 1e-9
    found = backend.get(covariance(backend.put(X)))
    assert_allclose(found / unit, expected / unit, rtol=0, atol=tolerance)
    found = backend.get(correlation(backend.put(X)))
    assert_allclose(found, moments.correlation(X), rtol=0, atol=tolerance)


def test_correlation_survives_a_covariance_that_overflows_float32(backend, rng):
    X = hard_tables.sentinel_1e37(rng, 300)
    assert_allclose(correlation(X), moments.correlation(X), atol=1e-5)


@pytest.mark.parametrize("ddof", [0, 1])
def test_pairs_with_few_or_no_rows_in_common(backend, ddof):
    X = np.array(
        [
            [1, nan, nan, 2, nan],
            [2, nan, nan, 2, nan],
            [4, nan, 5, 2, nan],
            [nan, 3, 1, 7, nan],
            [nan, 8, 2, 9, nan],
        ]
    )
    assert_allclose(covariance(X, ddof=ddof), moments.covariance(X, ddof), atol=1e-12)
    assert_allclose(correlation(X), moments.correlation(X), atol=1e-12)


def test_shared_rows_far_from_the_mean_of_their_column(backend, rng):
    X = rng.normal(size=(200, 2))
    X[:100] = [1e9, nan]
    assert_allclose(covariance(X), moments.covariance(X), rtol=1e-5)
    assert_allclose(correlation(X), moments.correlation(X), rtol=1e-5)


@pytest.mark.parametrize("constant", [[0.7] * 7, [0.3, 0.1 + 0.2] * 3 + [0.3]])
def test_a_constant_column_has_no_correlation(backend, constant):
    X = np.column_stack([np.arange(7), constant, np.arange(7) * -1e-30])
    assert_allclose(correlation(X), [[1, nan, -1], [nan, nan, nan], [-1, nan, 1]])
    assert_allclose(covariance(X)[1], 0, atol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_correlations_never_pass_one(backend, rng, dtype):
    X = (rng.normal(size=(101, 1)) * rng.normal(size=20)).astype(dtype)
    found = correlation(X)
    assert np.abs(found).max() == 1
    assert_array_equal(found.diagonal(), 1)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (covariance, "ddof", -1),
        (covariance, "ddof", "one"),
        (covariance, "ddof", 3),
        (correlation, "method", "kendall"),
    ],
)
def test_bad_arguments(function, name, value):
    with pytest.raises(ValueError, match=name):
        function(np.eye(3), **{name: value})
