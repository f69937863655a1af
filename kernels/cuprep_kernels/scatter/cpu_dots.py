"""Dot products whose vector lanes run along the sums, for long lines that are few on one side."""

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.products import ROWS

Lines = tuple[np.ndarray, int]  # a flat array, and the step from each line to the next


@cpu_helper
def _plus_products(sums: tuple, left: np.ndarray, at: int, right: tuple) -> tuple:
    x = simd.load(left, at)
    return (
        simd.multiply_add(x, right[0], sums[0]),
        simd.multiply_add(x, right[1], sums[1]),
        simd.multiply_add(x, right[2], sums[2]),
        simd.multiply_add(x, right[3], sums[3]),
    )


@cpu_helper
def add_dots(left: Lines, right: Lines, length: int, out: Lines) -> None:
    """Add the dot products of two lines with `ROWS` lines. One side must be padded with zeros."""
    (a, a_step), (b, b_step), (sums, step) = left, right, out
    zero = simd.zeros(a)
    upper = lower = (zero, zero, zero, zero)
    for k in range(0, length, simd.lanes(a)):
        four = (
            simd.load(b, k),
            simd.load(b, k + b_step),
            simd.load(b, k + 2 * b_step),
            simd.load(b, k + 3 * b_step),
        )
        upper = _plus_products(upper, a, k, four)
        lower = _plus_products(lower, a, k + a_step, four)
    for j in range(ROWS):
        sums[j] += simd.total(upper[j])
        sums[step + j] += simd.total(lower[j])
