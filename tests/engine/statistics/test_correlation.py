import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from cuprep import config_context, correlation, covariance
from tests.engine.containers import LIBRARIES, frame, library_of, names_of, values_of
from tests.engine.statistics import mixed_sets
from tests.reference import information, moments

nan = np.nan


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_spearman_agrees_with_scipy(backend, rng, dtype):
    X = (rng.normal(size=(500, 4)) @ rng.normal(size=(4, 4)) * 3).astype(dtype)
    found = backend.get(correlation(backend.put(X), "spearman"))
    assert found.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert_allclose(found, spearmanr(X).statistic, atol=1e-7 if dtype == np.float32 else 1e-14)


@pytest.mark.parametrize("memory_limit", [None, 20_000])
def test_spearman_ranks_each_pair_again_as_pandas_does(backend, rng, memory_limit):
    X = (rng.normal(size=(400, 6)) @ rng.normal(size=(6, 6))).round(1)
    X[rng.random(X.shape) < [0, 0, 0.1, 0.5, 0.9, 1]] = nan
    with config_context(memory_limit=memory_limit):
        found = correlation(X, "spearman")
        assert_array_equal(correlation(rng.permutation(X), "spearman"), found)
    assert_allclose(found, pd.DataFrame(X).corr("spearman"), atol=1e-14)


@given(arrays(float, (7, 3), elements=st.sampled_from([nan, -1e300, -0.0, 0.0, 1e-300, 1.0])))
def test_spearman_agrees_with_its_definition(backend, X):
    assert_allclose(correlation(X, "spearman"), information.spearman(X), atol=1e-14)


def test_spearman_tells_large_integers_apart(backend):
    X = np.array([[-(2**62), 0], [2**62, 1], [2**62 + 1, 2], [2**62 + 2, 3]])
    assert_allclose(backend.get(correlation(backend.put(X), "spearman")), 1)


def test_spearman_of_a_column_that_differs_only_by_rounding(backend):
    X = np.c_[[0.3, 0.1 + 0.2, 0.3], [1, 2, 3]]
    assert_array_equal(correlation(X, "spearman"), [[nan, nan], [nan, 1]])


def test_spearman_names_an_infinite_column(backend):
    table = frame("polars", {"name": ["a", "b"], "a": [1, 2], "b": [1.0, np.inf]})
    with pytest.raises(ValueError, match="'b' has infinite"):
        correlation(table, "spearman", columns="numeric")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", mixed_sets.NAMES)
def test_real_tables_agree_with_pandas(shared_data, library, name):
    source = mixed_sets.read(shared_data, name)
    table, numbers = mixed_sets.in_library(library, source), source.select_dtypes("number")
    for method in ("pearson", "spearman"):
        found = correlation(table, method, columns="numeric")
        assert (library_of(found), names_of(found)) == (library, list(numbers))
        assert_allclose(values_of(found), numbers.corr(method), atol=1e-12)
    assert_allclose(values_of(covariance(table, columns="numeric")), numbers.cov(), rtol=1e-9)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("function", [covariance, correlation])
def test_columns_of_a_mixed_frame(library, function):
    table = frame(library, {"a": [1, 2, 4], "town": ["x", "y", "z"], "b": [3.0, 1.0, 0.0]})
    found = function(table, columns=["b", "a"])
    assert names_of(found) == ["b", "a"]
    assert_allclose(values_of(found), function([[3, 1], [1, 2], [0, 4]]))
    for columns in (None, ["a", "town"]):
        with pytest.raises(ValueError, match=r"'town' holds text.*columns='numeric'"):
            function(table, columns=columns)
    for columns in ("text", ["c"], []):
        with pytest.raises(ValueError, match="columns"):
            function(table, columns=columns)


def test_columns_of_an_array_go_by_position(backend, rng):
    X = rng.normal(size=(30, 4))
    found = backend.get(correlation(backend.put(X), "spearman", columns=[3, 0]))
    assert_allclose(found, correlation(X[:, [3, 0]], "spearman"))


@pytest.mark.parametrize("far", [1e9, 1e37])
def test_many_pairs_far_from_their_means(backend, rng, far):
    X = rng.integers(0, 3, (150, 12)) * 0.1
    X[rng.random(X.shape) < 0.8] = nan
    X = np.vstack([X, np.where(np.eye(12), far, nan)])
    with config_context(memory_limit=20_000):
        assert_allclose(correlation(X), moments.correlation(X), atol=1e-12)
        assert_allclose(covariance(X), moments.covariance(X), atol=1e-12)
