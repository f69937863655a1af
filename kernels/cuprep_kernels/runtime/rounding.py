"""The kernels' fused multiply-add, for plain forms that must give the same bits."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array

_SPLITTER = 2.0**27 + 1


def _halves(x: Array) -> tuple[Array, Array]:
    """Split numbers into two parts, short enough that any product of two is exact (Veltkamp)."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def _sum_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def multiply_add(a: Array, b: Array, c: Array) -> Array:
    """Return `a * b + c` of float64 arrays with one rounding, short of overflow and underflow.

    The two rounding errors are added up and rounded to odd, after Boldo and Melquiond (2008).
    """
    product, (a_high, a_low) = a * b, _halves(a)
    b_high, b_low = (a_high, a_low) if b is a else _halves(b)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    if not error.any():  # as for whole numbers
        return c + product
    total, lost = _sum_and_error(c, product)
    tail, rest = _sum_and_error(lost, error)
    is_inexact = rest != 0
    truncated = tail.view(np.int64) - (is_inexact & ((rest < 0) != (tail < 0)))
    return total + (truncated | is_inexact).view(np.float64)


def sum_of_squares(gaps: Array) -> Array:
    """Add up the squares along the first axis, in order, as a kernel's loop does."""
    total = gaps[0] * gaps[0]
    for j in range(1, len(gaps)):
        gap = gaps[j]
        total = multiply_add(gap, gap, total)
    return total
