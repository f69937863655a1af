"""Shares a short, wide chunk among threads, for kernels that do much work on each cell."""

from collections.abc import Callable
from typing import TypeVar

from cuprep_kernels.runtime.arrays import ceil_div, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import fold

Result = TypeVar("Result")

_SHORT = 4096  # rows; a longer table has several chunks to begin with
_LEAST_ROWS, _LEAST_CELLS = 64, 2**19


def fold_pieces(
    task: Callable[[slice, Matrix], Result],
    merge: Callable[[Result, Result], Result],
    chunk: Matrix,
) -> Result:
    """Merge `task(rows, piece)` over pieces whose borders depend on the chunk's shape alone."""
    n_rows, width = chunk.shape
    wanted = min(n_rows * width // _LEAST_CELLS, n_rows // (2 * _LEAST_ROWS))
    if wanted < 2 or n_rows > _SHORT:
        return task(slice(0, n_rows), chunk)
    step = ceil_div(n_rows, _LEAST_ROWS << (wanted - 1).bit_length()) * _LEAST_ROWS
    return fold(lambda rows: task(rows, chunk.rows(rows)), merge, spans(n_rows, step))
