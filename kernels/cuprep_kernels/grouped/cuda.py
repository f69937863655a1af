from collections.abc import Callable, Iterator

import numpy as np
from numba import float64

from cuprep_kernels.grouped import (
    COUNT,
    CUBES,
    HIGH,
    LOW,
    N_FIELDS,
    SHIFT,
    SQUARES,
    TOTAL,
    Grouping,
    added,
    counts_of,
    no_sums,
)
from cuprep_kernels.order.definitions import neighbouring_ranks
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.transfer import dense, to_host

cuda = import_cuda()

_STRETCH = 256  # rows that a thread sums before it adds to the cells that others share


@gpu_helper
def _flush(sums: tuple, fields: Array) -> None:
    cuda.atomic.add(fields, COUNT, sums[COUNT])
    cuda.atomic.add(fields, TOTAL, sums[TOTAL])
    cuda.atomic.add(fields, SQUARES, sums[SQUARES])
    cuda.atomic.add(fields, CUBES, sums[CUBES])
    if sums[LOW] < fields[LOW]:  # a stale read costs only a needless atomic
        cuda.atomic.min(fields, LOW, sums[LOW])
    if sums[HIGH] > fields[HIGH]:
        cuda.atomic.max(fields, HIGH, sums[HIGH])


@gpu_kernel
def _sum_stretches(X: Array, order: Array, groups: Array, out: Array) -> None:
    stretch, column = divmod(cuda.grid(1), X.shape[1])
    position, stop = stretch * _STRETCH, min((stretch + 1) * _STRETCH, len(order))
    while position < stop:
        group, sums = groups[position], no_sums()
        shift = out[SHIFT, group, column]
        while position < stop and groups[position] == group:
            sums, position = added(sums, float64(X[order[position], column]), shift), position + 1
        _flush(sums, out[:, group, column])


def _rounds(X: Matrix, grouping: Grouping, n_rounds: int) -> Iterator[Array]:
    """The sums of a few columns at a time. A second round sums about the first one's means."""
    xp = X.xp
    order = xp.argsort(grouping.codes)
    groups = grouping.codes[order].astype(np.int32)
    column_bytes = 8 * (X.n_rows + 2 * N_FIELDS * grouping.n_groups)
    for columns in spans(X.n_columns, max(1, working_bytes("cuda") // column_bytes)):
        cells = dense(X.columns(columns))
        out = xp.zeros((N_FIELDS, grouping.n_groups, cells.shape[1]))
        for _ in range(n_rounds):
            out[SHIFT] = xp.where(out[COUNT] > 0, _means(out, xp), 0.0)
            out[:LOW], out[LOW], out[HIGH] = 0.0, np.inf, -np.inf
            n_threads = ceil_div(X.n_rows, _STRETCH) * cells.shape[1]
            launch_each(_sum_stretches, n_threads, cells, order, groups, out)
        yield out


def _means(out: Array, xp: Array) -> Array:
    return xp.minimum(xp.maximum(out[TOTAL] / xp.maximum(out[COUNT], 1), out[LOW]), out[HIGH])


def totals(X: Matrix, grouping: Grouping) -> np.ndarray:
    return np.concatenate([to_host(out[:SQUARES]) for out in _rounds(X, grouping, 1)], axis=2)


def sums(X: Matrix, grouping: Grouping) -> np.ndarray:
    return np.concatenate([to_host(out) for out in _rounds(X, grouping, 2)], axis=2)


def neighbours(X: Matrix, grouping: Grouping, shares: np.ndarray, keep: Callable) -> None:
    """Each column is sorted by value, and then stably by group."""
    xp, n_groups = X.xp, grouping.n_groups
    for j in range(X.n_columns):
        column = dense(X.columns(slice(j, j + 1)))[:, 0]
        order = xp.argsort(column)
        groups = xp.where(xp.isnan(column), n_groups, grouping.codes.astype(np.int32))
        ordered = column[order[xp.argsort(groups[order], kind="stable")]]
        counts = to_host(counts_of(groups, n_groups + 1))[:-1]
        *ranks, weight = neighbouring_ranks(counts, shares[:, None], "linear")
        places = np.minimum(np.array(ranks) + (counts.cumsum() - counts), X.n_rows - 1)
        values = to_host(ordered[xp.asarray(places)]).astype(np.float64)
        keep(j, *np.where(counts > 0, values, np.nan), weight)
