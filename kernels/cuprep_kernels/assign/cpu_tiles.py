"""A tile of rows is read a block of columns at a time, with one row to a lane."""

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.runs import Runs, run

TILE = simd.n_lanes(np.dtype("f4"))
DEPTH = 64  # columns, which stay in the first cache while every centre meets them


@cpu_helper
def load_block(
    runs: Runs, start: int, count: int, left: int, depth: int, block: np.ndarray
) -> None:
    """Copy `depth` columns into `block`, `TILE` places each.

    Places past `count` may hold anything.
    """
    width, side, rows = runs.width, simd.lanes(block) // 2, run(runs, 0)
    if width == 1:
        for j in range(depth):
            values = run(runs, left + j)
            if count == TILE:
                for i in range(0, TILE, simd.lanes(block)):
                    simd.store(block, j * TILE + i, simd.load(values, start + i))
            else:
                copy_spaced(values[start:], 1, count, block[j * TILE :])
        return
    ahead = DEPTH if left + depth < width else TILE * width - left
    for i in range(0, count, side):
        for j in range(0, depth, side):
            place = (start + i) * width + left + j
            if place + (side - 1) * width + side <= len(rows):
                simd.transpose(rows, place, width, block, j * TILE + i, TILE)
            else:
                for c in range(min(side, depth - j)):
                    copy_spaced(
                        rows[place + c :], width, min(side, count - i), block[(j + c) * TILE + i :]
                    )
            if width > DEPTH:
                for r in range(side):
                    simd.prefetch(rows, place + ahead + r * width)


@cpu_helper
def copy_spaced(values: np.ndarray, step: int, count: int, out: np.ndarray) -> None:
    for i in range(count):
        out[np.uint64(i)] = values[np.uint64(i * step)]
