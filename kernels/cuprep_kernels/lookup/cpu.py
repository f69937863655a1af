import numpy as np

from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows


@cpu_kernel
def _fill(start: int, stop: int, codes: Array, entries: Array, starts: Array, out: Array) -> None:
    """Look up a range of cells, counted column by column so that a thread has its own pages."""
    n_rows = codes.shape[1]
    for j in range(start // n_rows, (stop - 1) // n_rows + 1):
        first, last = max(start - j * n_rows, 0), min(stop - j * n_rows, n_rows)
        column, table, results = codes[j, first:last], entries[starts[j] :], out[j, first:last]
        for i in range(len(column)):
            results[i] = table[np.uint32(column[i])]


def fill(codes: Array, entries: Array, starts: Array, out: Array) -> None:
    over_rows(_fill, codes.size, 1, read_only(codes), entries, starts, out)
