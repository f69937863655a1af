import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.jit import cpu_helper
from cuprep_kernels.runtime.products import ROWS, add_rows, multiply_rows
from cuprep_kernels.runtime.runs import Runs, prefetch_rows

MAX_FUSED_COLUMNS = 192


@cpu_helper
def add_products(
    tile: Array, depth: int, width: int, out: Array, step: int, runs: Runs, next_row: int
) -> None:
    """The upper triangle for a flat row-major tile, while the next one is fetched.

    Lanes are columns. What a vector reads past a row's end lands in `out`'s padding.
    """
    lanes = simd.lanes(tile)
    for j in range(0, width, lanes):
        for i in range(0, min(j + lanes, width), ROWS):
            if j + lanes >= width:
                prefetch_rows(runs, next_row, depth, i // ROWS, (width + 3) // ROWS)
            products = multiply_rows(tile[i:], (1, width), tile[j:], width, depth)
            add_rows(products, out[i * step + j :], step)


@cpu_helper
def _plus_products(sums: tuple, left: Array, at: int, right: tuple) -> tuple:
    x = simd.load(left, at)
    return (
        simd.multiply_add(x, right[0], sums[0]),
        simd.multiply_add(x, right[1], sums[1]),
        simd.multiply_add(x, right[2], sums[2]),
        simd.multiply_add(x, right[3], sums[3]),
    )


@cpu_helper
def add_dots(left: Array, right: Array, step: int, length: int, out: Array, out_step: int) -> None:
    """Of two lines by four, which lie `step` apart and are padded with zeros. Lanes run along."""
    zero = simd.zeros(left)
    upper = lower = (zero, zero, zero, zero)
    for k in range(0, length, simd.lanes(left)):
        four = (
            simd.load(right, k),
            simd.load(right, k + step),
            simd.load(right, k + 2 * step),
            simd.load(right, k + 3 * step),
        )
        upper = _plus_products(upper, left, k, four)
        lower = _plus_products(lower, left, k + step, four)
    for j in range(ROWS):
        out[j] += simd.total(upper[j])
        out[out_step + j] += simd.total(lower[j])


def mirrored(padded: np.ndarray, width: int) -> np.ndarray:
    upper, places = padded[:width, :width], np.arange(width)
    return np.where(places[:, None] > places, upper.T, upper)
