import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.products import ROWS, add_rows, multiply_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows

MAX_FUSED_COLUMNS = 192


@cpu_helper
def add_products(
    tile: Array, depth: int, width: int, out: Array, step: int, runs: Runs, next_row: int
) -> None:
    """Add the upper triangle of a flat row-major tile's products, while the next one is fetched.

    Lanes are columns. What a vector reads past a row's end lands in `out`'s padding.
    """
    lanes = simd.lanes(tile)
    for j in range(0, width, lanes):
        for i in range(0, min(j + lanes, width), ROWS):
            if j + lanes >= width:
                prefetch_rows(runs, next_row, depth, i // ROWS, (width + 3) // ROWS)
            products = multiply_rows(tile[i:], (1, width), tile[j:], width, depth)
            add_rows(products, out[i * step + j :], step)


def mirrored(padded: np.ndarray, width: int) -> np.ndarray:
    upper, places = padded[:width, :width], np.arange(width)
    return np.where(places[:, None] > places, upper.T, upper)
