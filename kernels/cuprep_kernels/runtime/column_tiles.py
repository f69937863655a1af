"""A stretch of one column as contiguous float64, so that loops vectorise in any layout."""

import numpy as np

from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.runs import Runs, run


@cpu_helper
def row_count(runs: Runs) -> int:
    return len(runs.first) // runs.width


@cpu_helper
def _place(runs: Runs, row: int, column: int) -> np.uint64:
    return np.uint64(row * runs.width + column % runs.width)


@cpu_helper
def read_tile(runs: Runs, row: int, column: int, tile: np.ndarray) -> None:
    """Fill the tile with a column's cells, from this row on."""
    cells = run(runs, column // runs.width)
    for i in range(len(tile)):
        tile[i] = cells[_place(runs, row + i, column)]


@cpu_helper
def write_tile(tile: np.ndarray, runs: Runs, row: int, column: int) -> bool:
    """Undo `read_tile`. Returns whether any cell is then infinite."""
    cells, infinite = run(runs, column // runs.width), False
    for i in range(len(tile)):
        cells[_place(runs, row + i, column)] = tile[i]
    for i in range(len(tile)):
        infinite |= abs(cells.dtype.type(tile[i])) == np.inf
    return infinite
