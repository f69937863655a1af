import numpy as np
from numba import float64

from cuprep_kernels.grouped import Grouping
from cuprep_kernels.grouped.plain import neighbours as neighbours
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.transfer import dense, to_host

cuda = import_cuda()

_STRETCH = 256  # rows that a thread sums before it adds to the cells that others share


@gpu_kernel
def _sum_stretches(X: Array, order: Array, groups: Array, out: Array) -> None:
    stretch, column = divmod(cuda.grid(1), X.shape[1])
    position, stop = stretch * _STRETCH, min((stretch + 1) * _STRETCH, len(order))
    while position < stop:
        group, count, total = groups[position], 0.0, 0.0
        while position < stop and groups[position] == group:
            x, position = float64(X[order[position], column]), position + 1
            count, total = count + (x == x), total + (x if x == x else 0.0)
        cuda.atomic.add(out[0, group], column, count)
        cuda.atomic.add(out[1, group], column, total)


def totals(X: Matrix, grouping: Grouping) -> np.ndarray:
    """Return the counts and sums, a few columns at a time, reading the rows group by group."""
    xp, parts = X.xp, []
    order = xp.argsort(grouping.codes)
    groups = grouping.codes[order].astype(np.int32)
    column_bytes = 8 * (X.n_rows + 4 * grouping.n_groups)
    for columns in spans(X.n_columns, max(1, working_bytes("cuda") // column_bytes)):
        cells = dense(X.columns(columns))
        out = xp.zeros((2, grouping.n_groups, cells.shape[1]))
        n_threads = ceil_div(X.n_rows, _STRETCH) * cells.shape[1]
        launch_each(_sum_stretches, n_threads, cells, order, groups, out)
        parts.append(to_host(out))
    return np.concatenate(parts, axis=2)
