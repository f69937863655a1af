"""The traits of columns, against NumPy's own casts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep_kernels import narrowing
from cuprep_kernels.runtime.matrix import Matrix


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("tolerance", [0.0, 3e-8, 3e-4, 0.1])
def test_rounding_is_that_of_a_cast(backend, rng, order, tolerance):
    halves = rng.integers(0x7C00, size=100).astype("u2").view("f2")
    spread = rng.normal(size=200) * 2.0 ** rng.integers(-30, 20, 200)
    x = np.concatenate([halves, spread, [65504, 65519, 65520, 2.0**-24, 2.0**-25, 1e39, 1e300]])
    X = np.zeros((37, len(x)), order=order)
    X[rng.integers(37, size=len(x)), np.arange(len(x))] = x
    found = narrowing.column_traits(Matrix.of(backend.put(X)), tolerance)
    assert_array_equal(found & narrowing.FRACTION > 0, (x % 1 > 0) | (x > 2.0**64))
    for width in (16, 32):
        with np.errstate(over="ignore"):
            error = abs(x.astype(f"float{width}") - x)
        assert_array_equal(found & getattr(narrowing, f"ROUNDED_{width}") > 0, error > 0)
        far = found & getattr(narrowing, f"FAR_{width}") > 0
        assert_array_equal(far, error > tolerance * abs(x))
