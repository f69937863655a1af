import numpy as np

from cuprep_kernels.indicators import Compressed
from cuprep_kernels.runtime.arrays import Array, read_only, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import for_each, over_rows

_STRETCH_CELLS = 2**12  # result cells that stay in the cache while each column visits them
_TASK_CELLS = 2**20


@cpu_kernel
def _mark(
    start: int,
    stop: int,
    codes: Array,
    bases: Array,
    one: np.unsignedinteger,
    down: int,
    across: int,
    out: Array,
) -> None:
    stretch = max(_STRETCH_CELLS // down, 16)
    for first in range(start, stop, stretch):
        last = min(first + stretch, stop)
        for j in range(len(codes)):
            column, corner = codes[j, first:last], first * down + bases[j] * across
            for i in range(len(column)):
                if column[i]:
                    out[np.uint64(corner + i * down + column[i] * across)] = one


def mark(
    codes: Array, bases: Array, one: np.unsignedinteger, down: int, across: int, out: Array
) -> None:
    if len(out):
        over_rows(
            _mark, codes.shape[1], len(codes), read_only(codes), bases, one, down, across, out
        )


@cpu_kernel
def _list_full(start: int, stop: int, codes: Array, bases: Array, indices: Array) -> None:
    """Write the CSR indices of rows with no code 0, in which each entry's place is known."""
    width = len(codes)
    stretch = max(_STRETCH_CELLS // width, 16)
    for first in range(start, stop, stretch):
        last = min(first + stretch, stop)
        for j in range(width):
            column, out, base = codes[j, first:last], indices[first * width + j :], bases[j]
            for i in range(len(column)):
                out[np.uint64(i * width)] = base + column[i]


@cpu_kernel
def _list(
    start: int, stop: int, codes: Array, bases: Array, low: int, indices: Array, ends: Array
) -> None:
    """Write some rows' CSR indices and ends.

    `indices` holds just these rows' entries, and `low` entries come before them.
    """
    k = 0
    for i in range(start, stop):
        for j in range(len(codes)):
            if k < len(indices):  # cheaper to predict than whether the code is 0
                indices[np.uint64(k)] = bases[j] + codes[j, np.uint64(i)]
            k += codes[j, np.uint64(i)] != 0
        ends[i] = low + k


def compressed(codes: Array, bases: Array, dtype: np.dtype, index: type) -> Compressed:
    codes, (width, n_rows) = read_only(codes), codes.shape
    pieces = spans(n_rows, max(1, _TASK_CELLS // width))
    is_full = bool(codes.min(initial=1))
    counts = [codes[:, rows].size if is_full else _n_set(codes[:, rows]) for rows in pieces]
    borders = np.cumsum([0, *counts])
    data, indices = np.empty(borders[-1], dtype), np.empty(borders[-1], index)
    starts: Array = np.arange(0, codes.size + 1, width, dtype=index)  # `_list` corrects them

    def task(t: int) -> None:
        rows, low, high = pieces[t], borders[t], borders[t + 1]
        data[low:high] = 1
        if is_full:
            _list_full(rows.start, rows.stop, codes, bases, indices)
        else:
            _list(rows.start, rows.stop, codes, bases, low, indices[low:high], starts[1:])

    for_each(task, range(len(pieces)))
    return data, indices, starts


def _n_set(codes: np.ndarray) -> int:
    return int(np.count_nonzero(codes != 0))  # NumPy counts booleans many times faster
