import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from cuprep_kernels.grouped import (
    Grouping,
    central_codes,
    group_means,
    group_pairs,
    group_quantiles,
    group_totals,
)
from cuprep_kernels.moments import moments, skewness
from cuprep_kernels.runtime.matrix import Matrix

SHARES = [0, 0.25, 0.5, 1]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n_rows", "n_groups"), [(1, 2), (600, 2), (300, 150), (36_000, 3)])
def test_statistics_match_a_loop_over_groups(backend, rng, order, n_rows, n_groups):
    data = np.array(rng.exponential(size=(n_rows, 3)) + 1e6, order=order)
    data[:, 1] = data[:, 1].round()
    data[rng.random(data.shape) < 0.2] = np.nan
    codes = rng.integers(0, n_groups, n_rows)
    X, grouping = Matrix.of(backend.put(data)), Grouping(backend.put(codes), n_groups)
    means, quantiles = group_means(X, grouping), group_quantiles(X, grouping, SHARES)
    counts, _ = group_totals(X, grouping)
    for at in np.ndindex(n_groups, 3):
        x = data[codes == at[0], at[1]]
        x = x[x == x]
        assert counts[at] == len(x)
        if not len(x):
            assert np.isnan([means[at], *quantiles[:, *at]]).all()
            continue
        assert_allclose(means[at], x.mean(), rtol=1e-13)
        assert_allclose(quantiles[:, *at], np.quantile(x, SHARES), rtol=1e-15)


@pytest.mark.parametrize("n_groups", [3, 200])
def test_modes_and_middles(backend, rng, n_groups):
    codes, groups = rng.integers(0, 5, 300).astype(np.uint8), rng.integers(0, n_groups, 300)
    pairs = group_pairs(backend.put(codes), Grouping(backend.put(groups), n_groups), 5)
    members = [np.sort(codes[(groups == g) & (codes > 0)]) for g in range(n_groups)]
    modes = [np.bincount(x, minlength=1).argmax() for x in members]
    middles = [x[(len(x) - 1) // 2] if len(x) else 0 for x in members]
    assert_array_equal(central_codes(pairs, n_groups, middle=False), modes)
    assert_array_equal(central_codes(pairs, n_groups, middle=True), middles)


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_skewness(backend, rng, scale):
    data = np.column_stack([rng.exponential(size=500), rng.normal(size=500), np.ones(500)])
    data[::9] = np.nan
    X = Matrix.of(backend.put(data * scale))
    expected = [*stats.skew(data[:, :2], nan_policy="omit"), np.nan]
    assert_allclose(skewness(X, moments(X)), expected, rtol=1e-10)


@pytest.mark.parametrize("period", [1, 2, 15, 3000])
def test_medians_of_values_that_mislead_a_sample(backend, period):
    data = (np.arange(3000.0) % period)[:, None]
    grouping = Grouping(backend.put(np.zeros(len(data), int)), 1)
    found = group_quantiles(Matrix.of(backend.put(data)), grouping, SHARES)
    assert_array_equal(found[:, 0, 0], np.quantile(data, SHARES))
