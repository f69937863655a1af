import numpy as np

from cuprep_kernels.narrowing import (
    FAR_16,
    FAR_32,
    FRACTION,
    LEAST_NORMAL_32,
    ROUNDED_16,
    ROUNDED_32,
    SINGLE,
    TWICE_ROUNDED,
)
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


def partial(chunk: Matrix, tolerance: float, wanted: int) -> Array:
    xp, sizes = chunk.xp, chunk.xp.abs(chunk.cells.astype(np.float64))
    sizes[~xp.isfinite(sizes)] = 0.0
    single = xp.abs(sizes.astype(np.float32) - sizes)
    single = xp.where(sizes < LEAST_NORMAL_32, sizes, single)
    found = {
        FRACTION: (xp.rint(sizes) != sizes) | (sizes >= 2.0**64),
        ROUNDED_32: single > 0,
        FAR_32: single > tolerance * sizes,
    }
    if wanted & ~SINGLE:
        half = xp.abs(sizes.astype(np.float16) - sizes)
        found[ROUNDED_16] = half > 0
        found[FAR_16] = half > max(tolerance - TWICE_ROUNDED, 0.0) * sizes
    return sum(bit * cells.any(axis=0) for bit, cells in found.items())
