import functools
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuprep_kernels.moments import Moments, mean_absolute_deviation, moments, skewness
from cuprep_kernels.runtime.matrix import Matrix
from tests.kernels.inputs import each_float, each_layout, each_shape, matrix


def summary_of(backend, X, layout="rows"):
    with matrix(backend, X, layout) as numbers:
        return moments(numbers)


@each_shape
@each_layout
@each_float
def test_agrees_with_numpy_and_skips_nan(backend, rng, shape, layout, dtype):
    X = rng.normal(1000, 3, shape).astype(dtype)
    X[:-1][rng.random(X[:-1].shape) < 0.2] = np.nan
    found, wide = summary_of(backend, X, layout), X.astype(float)
    assert_array_equal(found.n_values, np.isfinite(X).sum(axis=0))
    assert_allclose(found.mean, np.nanmean(wide, axis=0), rtol=1e-13)
    assert_allclose(found.squares / found.n_values, np.nanvar(wide, axis=0), rtol=1e-11)
    assert_array_equal([found.low, found.high], [np.nanmin(X, axis=0), np.nanmax(X, axis=0)])


@each_shape
@each_layout
@each_float
def test_mean_absolute_deviation(backend, rng, shape, layout, dtype):
    X = rng.normal(1000, 3, shape).astype(dtype)
    X[:-1][rng.random(X[:-1].shape) < 0.2] = np.nan
    with matrix(backend, X, layout) as numbers:
        found = mean_absolute_deviation(numbers, moments(numbers))
    assert_allclose(found, np.nanmean(abs(X - np.nanmean(X, 0, float)), axis=0), rtol=1e-11)


def test_many_chunks(backend, rng):
    X = rng.normal(size=(200_000, 3)).cumsum(axis=0)
    assert_allclose(summary_of(backend, X).squares / len(X), X.var(axis=0), rtol=1e-11)


@given(cuts=st.lists(st.integers(1, 59), max_size=5, unique=True))
def test_any_split_merges_to_the_whole_however_far_from_zero(backend, cuts):
    small = np.random.default_rng(0).integers(-9, 9, (60, 2)).astype(float)
    small[:20, 1] = np.nan
    parts = [summary_of(backend, part) for part in np.split(small + 1e15, sorted(cuts))]
    whole = functools.reduce(Moments.merge, parts)
    assert_allclose(whole.squares / whole.n_values, np.nanvar(small, axis=0), rtol=1e-12)
    assert_allclose(whole.mean_less(1e15), np.nanmean(small, axis=0), rtol=1e-12)


def test_integers_are_constant_only_when_exactly_so(backend):
    X = np.array([[2**62, 2**62, 10**15], [2**62, 2**62 + 1, 10**15 + 1]])
    assert summary_of(backend, X).is_constant.tolist() == [True, False, False]


def test_a_merge_with_large_integers_keeps_small_ones_exact(backend):
    large, small = (summary_of(backend, np.array([[x]])) for x in (2**60 + 1, 4))
    for whole in (large.merge(small), small.merge(large)):
        assert (whole.origin + whole.low).tolist() == [4]


@each_float
def test_every_remainder_of_rows_and_columns(rng, dtype):
    for shape in itertools.product([1, 2, 15, 17, 300], [1, 3, 16, 63, 65, 600]):
        X = rng.normal(size=shape).astype(dtype)
        for layout in ("C", "F"):
            found = moments(Matrix.of(np.asarray(X, order=layout)))
            assert_array_equal([found.low, found.high], [X.min(axis=0), X.max(axis=0)])
            assert_allclose(found.squares / found.n_values, X.var(axis=0, dtype=float), rtol=1e-12)


def test_float32_keeps_the_digits_of_float64_at_any_scale(backend, rng):
    sizes = np.array([1e-43, 1e-30, 1e-10, 1, 1e20, 1e37, 1, 1])
    X = (rng.exponential(size=(700, 8)) - 0.5) * sizes
    X[:, 6], X[::2, 7], X[5, 3] = X[:, 6] + 1e7, np.nan, -3e38
    X = X.astype(np.float32)
    gaps = X.astype(np.longdouble) - X[1]
    gaps -= np.nanmean(gaps, axis=0)
    squares, cubes = np.nanmean(gaps**2, axis=0), np.nanmean(gaps**3, axis=0)
    with matrix(backend, X, "rows") as numbers:
        found = moments(numbers)
        deviation, skew = mean_absolute_deviation(numbers, found), skewness(numbers, found)
    assert_allclose(found.mean, np.nanmean(X, axis=0, dtype=np.longdouble), rtol=1e-13)
    assert_allclose(found.squares / found.n_values, squares, rtol=1e-13)
    assert_allclose(deviation, np.nanmean(abs(gaps), axis=0), rtol=1e-13)
    assert_allclose(skew, cubes / squares**1.5, rtol=1e-12)
