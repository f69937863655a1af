import operator

import numpy as np

from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import fold

_STRETCH = 2**13  # rows whose codes stay in the cache for every pair
_TASK_COUNTS = 2**21
_FEW_CELLS = 16
_FEW_CODES = 101


@cpu_helper
def _count_cell(a: Array, b: Array, row: int, column: int) -> np.uint16:
    """Count the rows in one cell of the table, with vector comparisons.

    Among few cells, each increment would have to wait for the last.
    """
    total, x, y = np.uint16(0), np.uint8(row), np.uint8(column)
    for i in range(len(a)):
        total = np.uint16(total + ((a[i] == x) & (b[i] == y)))
    return total


@cpu_kernel
def _count(start: int, stop: int, codes: Array, pairs: Array, width: int, out: Array) -> None:
    for first in range(start, stop, _STRETCH):
        last = min(first + _STRETCH, stop)
        for p in range(len(pairs)):
            a, b, cells = codes[pairs[p, 0], first:last], codes[pairs[p, 1], first:last], out[p]
            if len(cells) <= _FEW_CELLS:
                for cell in range(len(cells)):
                    cells[cell] += _count_cell(a, b, cell // width, cell % width)
            else:
                for i in range(len(a)):
                    cells[np.uint64(a[i] * width + b[i])] += 1


def count(codes: np.ndarray, pairs: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    def partial(rows: slice) -> np.ndarray:
        out = np.zeros(shape, np.int64)
        _count(rows.start, rows.stop, codes, pairs, shape[2], out.reshape(len(pairs), -1))
        return out

    # A task has tables of its own, so it must count many more rows than they have cells.
    step = max(_TASK_COUNTS // len(pairs), 64 * shape[1] * shape[2])
    return fold(partial, operator.iadd, spans(codes.shape[1], step))


def _count_column(codes: np.ndarray, size: int) -> np.ndarray:
    """With few codes, the column's two halves are counted as a pair, which halves the work."""
    half = len(codes) // 2
    if size > _FEW_CODES or not half:
        return np.bincount(codes, minlength=size)
    table = count(codes[: 2 * half].reshape(2, half), np.array([[0, 1]]), (1, size, size))[0]
    return table.sum(axis=0) + table.sum(axis=1) + np.bincount(codes[2 * half :], minlength=size)


def count_each(codes: np.ndarray, columns: list[int], size: int) -> np.ndarray:
    return np.array([_count_column(codes[j], size) for j in columns])
