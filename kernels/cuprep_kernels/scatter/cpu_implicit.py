import operator

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.products import ROWS, add_rows, multiply_rows
from cuprep_kernels.scatter.cpu_dots import add_dots

_TILE_ROWS = 16
_TASK_CELLS = 2**21


def padded_zeros(X: Matrix, dtype: np.dtype) -> np.ndarray:
    """Return zeros with room for X, in whole tiles of rows that each hold whole vectors."""
    lanes = simd.n_lanes(dtype)
    n_rows = ceil_div(X.n_rows, _TILE_ROWS) * _TILE_ROWS
    return simd.aligned_rows(n_rows, ceil_div(X.n_columns, lanes) * lanes, dtype)


@cpu_kernel
def _add_images(cells: Array, vectors: Array, scores: Array, out: Array) -> None:
    """Add `vectors @ cells.T @ cells` to `out`.

    A tile is read once for its scores, and again from the cache to be mixed by them.
    """
    width = len(vectors) // ROWS
    for start in range(0, len(cells), _TILE_ROWS * width):
        tile = cells[start:]
        scores[:] = 0
        for i in range(0, _TILE_ROWS, 2):
            add_dots(
                (tile[i * width :], width), (vectors, width), width, (scores[i * ROWS :], ROWS)
            )
        for j in range(0, width, simd.lanes(cells)):
            add_rows(multiply_rows(scores, (1, ROWS), tile[j:], width, _TILE_ROWS), out[j:], width)


def gram_times(rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return `vectors @ rows.T @ rows`, for rows that lie in `padded_zeros`."""
    (n_rows, width), dtype = rows.shape, rows.dtype
    padded = simd.aligned_rows(ROWS, width, dtype)
    padded[:, : vectors.shape[1]] = vectors

    def task(some: slice) -> np.ndarray:
        out, scores = simd.aligned_rows(ROWS, width, dtype), np.empty(_TILE_ROWS * ROWS, dtype)
        _add_images(rows[some].ravel(), padded.ravel(), scores, out.ravel())
        return out.astype(np.float64, copy=False)

    tasks = spans(n_rows, ceil_div(_TASK_CELLS, width * _TILE_ROWS) * _TILE_ROWS)
    return fold(task, operator.iadd, tasks)[:, : vectors.shape[1]].astype(dtype)
