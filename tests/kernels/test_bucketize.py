from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep_kernels.bucketize import bin_codes, bucketize, describe_bins
from cuprep_kernels.runtime.matrix import NotFiniteError
from cuprep_kernels.runtime.transfer import to_host
from tests.kernels.inputs import each_float, each_layout, each_shape, matrix


def bins(backend, X, cuts, layout="rows"):
    with matrix(backend, X, layout) as numbers:
        return to_host(bucketize(numbers, cuts))


@each_shape
@each_layout
@each_float
def test_against_a_search(backend, rng, shape, layout, dtype):
    X = rng.normal(size=shape).round(1).astype(dtype)
    X[rng.random(shape) < 0.1] = np.nan
    for most in (0, 13, 100):
        sizes = [most, *rng.integers(0, most + 1, shape[1] - 1)]
        cuts = [np.sort(rng.normal(size=size).round(1)) for size in sizes]
        expected = [np.searchsorted(c, x, "right") for c, x in zip(cuts, X.T, strict=True)]
        found = bins(backend, X, cuts, layout)
        assert found.dtype == dtype
        assert_array_equal(found, np.where(np.isnan(X), np.nan, np.transpose(expected)))
        with matrix(backend, X, layout) as numbers:
            assert_array_equal(to_host(bin_codes(numbers, cuts)).T, np.nan_to_num(found + 1))


def test_float32_cells_meet_cuts_that_float32_cannot_hold(backend):
    X = np.float32([[-3e38], [2**24], [2**24 + 2], [3e38]])
    cuts = [np.array([-1e300, 2**24 + 0.5, 1e300])]
    assert bins(backend, X, cuts).ravel().tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize("n_cuts", [0, 3, 100])
@pytest.mark.parametrize("row", [0, -1])
def test_infinity_is_refused(backend, n_cuts, row):
    X = np.zeros((99, 2))
    X[row, 1] = -np.inf
    with pytest.raises(NotFiniteError):
        bins(backend, X, [np.arange(float(n_cuts))] * 2)


@each_layout
@each_float
@pytest.mark.parametrize(("n_rows", "most"), [(99, 5), (1100, 5), (1100, 30)])
def test_what_each_bin_holds(backend, rng, layout, dtype, n_rows, most):
    X = rng.normal(size=(n_rows, 3)).round(1).astype(dtype)
    X[rng.random(X.shape) < 0.1] = np.nan
    edges = [np.r_[-9, np.linspace(-1, 1, size), 9] for size in (most, 0, 3)]
    with matrix(backend, X, layout) as numbers:
        found = describe_bins(numbers, edges)
    held = [
        x[(a <= x) & (x < b)]
        for x, each in zip(X.T.astype(float), edges, strict=True)
        for a, b in pairwise(each)
    ]
    assert found.counts.tolist() == list(map(len, held))
    expected = [(x.mean(), x.min(), x.max()) for x in held if len(x)]
    assert_allclose(np.transpose(found[1:])[found.counts > 0], expected, atol=1e-13)
