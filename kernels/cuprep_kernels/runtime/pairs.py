"""Sums and products of float32 numbers on a GPU, each with what its rounding lost.

A pair of float32 numbers has 48 bits, at a tenth of the cost of float64 on most cards.
"""

import numpy as np

from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import gpu_helper


@gpu_helper
def two_sum(a: float, b: float) -> tuple[float, float]:
    """Return `a + b` and its error (Knuth). Neither operand may be a product that is inexact."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@gpu_helper
def two_product(a: float, b: float) -> tuple[float, float]:
    """Return `a * b` and its error. The compiler cannot fuse this product into a later sum."""
    product = fused_multiply_add(a, b, np.float32(0))
    return product, fused_multiply_add(a, b, -product)


@gpu_helper
def add_pair(sums: tuple, high: float, low: float) -> tuple[float, float]:
    """Return a pair of sums with another pair added."""
    total, lost = two_sum(sums[0], high)
    return total, sums[1] + (lost + low)


@gpu_helper
def gap_from(x: float, parts: tuple) -> tuple[float, float]:
    """Return x less a number that is in three parts, as a pair, however near the two are."""
    rough, lost = two_sum(x, -parts[0])
    gap, more = two_sum(rough, -parts[1])
    return gap, (lost + more) - parts[2]


@gpu_helper
def exponent_of(x: float) -> np.integer:
    """Return an `e` with `|x| < 2**e`: the least from -126 on, or 129 if x is not finite."""
    return (np.float32(x).view(np.int32) >> 23 & 255) - 126


@gpu_helper
def power_of_two(e: int) -> np.floating:
    """Return `2**e` in float32, for e from -126 to 127."""
    return np.int32(e + 127 << 23).view(np.float32)


@gpu_helper
def wide_power_of_two(e: int) -> float:
    """Return `2**e` in float64, by integer instructions alone."""
    return np.int64(e + 1023 << 52).view(np.float64)
