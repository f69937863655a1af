"""random and interpolate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.random import integers, uniform


def test_draws_are_splitmix64(backend):
    """The first outputs for seed 1234567, as published with the generator."""
    words = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    found = uniform(backend.put(np.zeros(1)), 1234567, 3)
    assert_array_equal(backend.get(found), [(word >> 11) / 2**53 for word in words])


def test_draws_are_uniform_and_streams_independent(backend):
    beside = backend.put(np.zeros(1))
    a, b = (backend.get(integers(beside, key, 50_000, stop=10)) for key in (1, 2))
    assert stats.chisquare(np.bincount(a * 10 + b, minlength=100)).pvalue > 0.01
    assert stats.chisquare(np.bincount(a[1:] * 10 + a[:-1], minlength=100)).pvalue > 0.01


@pytest.mark.parametrize("width", [1, 5, 64, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_interpolate(backend, rng, width, dtype):
    rows, shares = rng.normal(size=(20, width)).astype(dtype), rng.random(333)
    starts, ends = rng.integers(20, size=(2, 333))
    found = backend.get(interpolate(*map(backend.put, (rows, starts, ends, shares))))
    expected = rows[starts] * (1 - shares[:, None]) + rows[ends] * shares[:, None]
    assert found.dtype == dtype
    assert_allclose(found, expected, rtol=np.finfo(dtype).eps, atol=1e-14)
