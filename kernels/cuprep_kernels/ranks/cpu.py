import numpy as np

from cuprep_kernels.ranks import N_HALVES, add_products, slot
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.scatter.cpu import gram as gram
from cuprep_kernels.tally.cpu import sort

_TASK_ROWS = 2**19


@cpu_kernel
def _spread(values: Array, order: Array, out: Array) -> None:
    start = 0
    for stop in range(1, len(values) + 1):
        if stop == len(values) or values[stop] != values[stop - 1]:
            for i in range(start, stop):
                out[np.uint64(order[i])] = start + stop + 1
            start = stop


def rank(batch: np.ndarray, out: np.ndarray) -> None:
    for column, own in zip(batch, out, strict=True):
        _spread(*sort(column), own)


@cpu_kernel
def _sum_pairs(
    ranks: Array, n_values: Array, pairs: Array, gone: Array, counts: Array, out: Array
) -> None:
    for p in range(len(pairs)):
        for side in range(2):
            own, other, running = ranks[pairs[p, side]], ranks[pairs[p, 1 - side]], gone[side]
            running[:] = 0
            if n_values[pairs[p, 1 - side]] == len(own):
                continue
            for row in range(len(own)):
                if not other[row]:
                    running[slot(own[row])] += 1
            total = running[0] = 0  # slot 0 took the rows that both lack
            for place in range(len(running)):
                total += running[place]
                running[place] = total
        counts[p] = n_values[pairs[p, 0]] - gone[0, -1]
        add_products(ranks[pairs[p, 0]], ranks[pairs[p, 1]], gone, counts[p], 0, 1, out[p])


def shared_sums(ranks: Array, n_values: Array, pairs: Array) -> tuple[Array, Array]:
    n_rows = ranks.shape[1]
    counts, out = np.empty(len(pairs), np.int64), np.empty((len(pairs), N_HALVES), np.int64)

    def task(some: slice) -> None:
        gone = np.empty((2, n_rows + 1), np.int32)
        _sum_pairs(ranks, n_values, pairs[some], gone, counts[some], out[some])

    at_once = max(1, working_bytes("cpu") // (8 * n_rows))
    fold(task, lambda *_: None, spans(len(pairs), max(1, _TASK_ROWS // n_rows)), at_once)
    return counts, out
