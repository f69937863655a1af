"""The cells of several sparse rows, side by side in the columns where any of them has one."""

from typing import TypeAlias

import numpy as np

from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.plain import wide_values

Parts: TypeAlias = tuple[np.ndarray, ...]  # values, indices and indptr

_PAST = 2**62  # the last column


def aligned(*matrices: SparseMatrix) -> tuple[SparseMatrix, list[Array]]:
    """Return the cells that any of the matrices stores, as zeros, and each one's float64 values."""
    xp, (n_rows, width) = matrices[0].xp, matrices[0].shape
    keys = [X.row_of_cell * width + X.indices for X in matrices]
    every = xp.sort(xp.concatenate([xp.full(1, -1), *keys]))
    union = every[1:][every[1:] > every[:-1]]
    values = [xp.zeros(len(union)) for _ in matrices]
    for out, X, own in zip(values, matrices, keys, strict=True):
        out[xp.searchsorted(union, own)] = wide_values(X)
    indptr = xp.searchsorted(union, xp.arange(n_rows + 1) * width)
    return SparseMatrix(xp.zeros(len(union)), union % width, indptr, matrices[0].origin), values


def parts_of(X: SparseMatrix) -> Parts:
    """Return a host matrix for a kernel."""
    return tuple(read_only(np.ascontiguousarray(part)) for part in (X.values, X.indices, X.indptr))


@cpu_helper
def _cell(X: Parts, place: int, stop: int) -> tuple[Array, Array]:
    if place < stop:
        return np.int64(X[1][np.uint64(place)]), np.float64(X[0][np.uint64(place)])
    return _PAST, 0.0


@cpu_helper
def next_cells(A: Parts, i: int, i_stop: int, B: Parts, j: int, j_stop: int) -> tuple[Array, ...]:
    """Step along two rows from these places. Return the column, its cells, and the new places."""
    left, x = _cell(A, i, i_stop)
    right, y = _cell(B, j, j_stop)
    is_left, is_right = left <= right, right <= left  # as numbers: a branch would guess wrong
    return min(left, right), x * is_left, y * is_right, i + is_left, j + is_right
