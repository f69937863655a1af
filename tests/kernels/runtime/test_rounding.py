from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cuprep_kernels.runtime.rounding import multiply_add, store, unflushed

# Numbers a few units from a short one put the sum on or beside the midpoint of two floats.
NEAR_SHORT = st.builds(
    lambda whole, units, power: np.ldexp(whole + units * np.spacing(float(whole)), power),
    st.integers(-9, 9).filter(bool),
    st.integers(-3, 3),
    st.integers(-55, 55),
)
NUMBERS = NEAR_SHORT | st.floats(1e-60, 1e60) | st.floats(-1e60, -1e-60) | st.just(0.0)


def rounded_once(a, b, c):
    return [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)]


@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=1, max_size=40))
def test_multiply_add_rounds_once(backend, triples):
    a, b, c = np.array(triples).T
    found = multiply_add(*map(backend.put, (a, b, c)))
    assert backend.get(found).tolist() == rounded_once(a, b, c)


def test_multiply_add_rounds_once_on_differences_of_decimals(rng):
    gaps, others = np.diff(rng.integers(0, 80, (2, 5001)) / 10)
    assert multiply_add(gaps, gaps, others**2).tolist() == rounded_once(gaps, gaps, others**2)


def test_an_error_just_short_of_half_a_unit_does_not_round_up():
    a, b, c = np.array([[1 + 2.0**-30], [2.0**-53 - 2.0**-83], [1 + 2.0**-52]])
    assert multiply_add(a, b, c).tolist() == rounded_once(a, b, c) != (a * b + c).tolist()


def test_float32_subnormals_go_there_and_back(backend):
    values = np.float32([0, 1e-45, -3e-42, 1.1754942e-38, 1.2e-38, -1.5, np.inf, np.nan])
    wide, out = unflushed(backend.put(values)), backend.xp.empty(len(values), np.float32)
    store(wide, out)
    assert_array_equal(backend.get(wide), values.astype(np.float64))
    assert_array_equal(backend.get(out), values)
