"""The CPU's matrix product for tiles that lie in a core's cache.

BLAS copies its operands into panels first, which for so few columns costs as much as the product.
"""

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper

ROWS = 4


@cpu_helper
def multiply_rows(
    a: np.ndarray, a_steps: tuple[int, int], b: np.ndarray, b_step: int, depth: int
) -> tuple:
    """Return `ROWS` rows of `a @ b`, one vector wide.

    Both arrays are flat, with the given steps.
    """
    down, along = a_steps
    c0 = c1 = c2 = c3 = simd.zeros(b)
    for k in range(depth):
        right = simd.load(b, k * b_step)
        c0 = simd.multiply_add(simd.broadcast(a, k * along), right, c0)
        c1 = simd.multiply_add(simd.broadcast(a, k * along + down), right, c1)
        c2 = simd.multiply_add(simd.broadcast(a, k * along + 2 * down), right, c2)
        c3 = simd.multiply_add(simd.broadcast(a, k * along + 3 * down), right, c3)
    return c0, c1, c2, c3


@cpu_helper
def store_rows(rows: tuple, out: np.ndarray, step: int) -> None:
    for i in range(ROWS):
        simd.store(out, i * step, rows[i])


@cpu_helper
def add_rows(rows: tuple, out: np.ndarray, step: int) -> None:
    for i in range(ROWS):
        simd.store(out, i * step, simd.add(simd.load(out, i * step), rows[i]))
