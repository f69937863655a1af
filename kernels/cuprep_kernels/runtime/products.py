"""The CPU's matrix product for tiles that lie in a core's cache.

BLAS copies its operands into panels first, which for so few columns costs as much as the product.
"""

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.jit import shared

ROWS = 4


@shared
def multiply_rows(
    a: np.ndarray,
    a_steps: tuple[int, int],
    b: np.ndarray,
    b_step: int,
    depth: int,
    out: np.ndarray,
    out_step: int,
) -> None:
    """Store `ROWS` rows of `a @ b`, one vector wide. All arrays are flat, with the given steps."""
    down, along = a_steps
    c0 = c1 = c2 = c3 = simd.zeros(b)
    for k in range(depth):
        right = simd.load(b, k * b_step)
        c0 = simd.multiply_add(simd.broadcast(a, k * along), right, c0)
        c1 = simd.multiply_add(simd.broadcast(a, k * along + down), right, c1)
        c2 = simd.multiply_add(simd.broadcast(a, k * along + 2 * down), right, c2)
        c3 = simd.multiply_add(simd.broadcast(a, k * along + 3 * down), right, c3)
    simd.store(out, 0, c0)
    simd.store(out, out_step, c1)
    simd.store(out, 2 * out_step, c2)
    simd.store(out, 3 * out_step, c3)
