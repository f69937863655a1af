"""The steps of a walk through the tree that need instructions of the kernels' own."""

import numpy as np

from cuprep_kernels.neighbors.exact import MANHATTAN, distance_of
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, load_four, lowest_bit


@shared
def add_term(a: float, b: float, total: float, metric: int) -> float:
    gap = np.float64(a) - np.float64(b)
    return total + abs(gap) if metric == MANHATTAN else fused_multiply_add(gap, gap, total)


@shared
def measure(A: Array, a: int, B: Array, b: int, metric: int) -> float:
    """Return the distance between rows of two padded arrays."""
    width = A.shape[1]
    s0 = s1 = s2 = s3 = 0.0
    for j in range(0, width, 4):
        x, y = load_four(A, a * width + j), load_four(B, b * width + j)
        s0, s1 = add_term(x[0], y[0], s0, metric), add_term(x[1], y[1], s1, metric)
        s2, s3 = add_term(x[2], y[2], s2, metric), add_term(x[3], y[3], s3, metric)
    return distance_of((s0 + s2) + (s1 + s3), metric)


@shared
def advance(step: int, level: int, descend: bool) -> tuple[int, int]:
    """Move on in a walk that needs no stack.

    Step `s` is at leaf `home ^ s`, so the walk widens from its home to the sibling of each
    ancestor. It looks at the node `level` above that leaf, and enters it or skips all of it.
    """
    if descend:
        return step, level - 1
    step += 1 << level
    return step, lowest_bit(step)
