"""Many pairs go at once, and the threads of a pair take its rows in turn."""

import numpy as np

from cuprep_kernels.ranks import N_HALVES, add_products, slot
from cuprep_kernels.ranks.plain import rank as rank
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.scatter.cuda import gram as gram
from cuprep_kernels.scatter.cuda import threads_a_pair

cuda = import_cuda()

_BATCH_BYTES = 2**28


@gpu_kernel
def _count_gone(ranks: Array, pairs: Array, n_threads: int, gone: Array) -> None:
    p, me = divmod(cuda.grid(1), n_threads)
    if p < len(pairs):
        a, b = ranks[pairs[p, 0]], ranks[pairs[p, 1]]
        for row in range(me, len(a), n_threads):
            if a[row] and not b[row]:
                cuda.atomic.add(gone[p, 0], slot(a[row]), 1)
            if b[row] and not a[row]:
                cuda.atomic.add(gone[p, 1], slot(b[row]), 1)


@gpu_kernel
def _sum_pairs(ranks: Array, pairs: Array, gone: Array, counts: Array, out: Array) -> None:
    p, me = divmod(cuda.grid(1), out.shape[1])
    if p < len(pairs):
        a, b = ranks[pairs[p, 0]], ranks[pairs[p, 1]]
        add_products(a, b, gone[p], counts[p], me, out.shape[1], out[p, me])


def shared_sums(ranks: Array, n_values: Array, pairs: Array) -> tuple[Array, Array]:
    xp, n_rows = namespace(ranks), ranks.shape[1]
    counts, out = n_values.take(pairs[:, 0]), xp.empty((len(pairs), N_HALVES), np.int64)
    room = min(_BATCH_BYTES, working_bytes("cuda"))
    for some in spans(len(pairs), max(1, room // (16 * (n_rows + 1)))):
        size = some.stop - some.start
        n_threads, gone = threads_a_pair(size, n_rows), xp.zeros((size, 2, n_rows + 1), np.int32)
        launch_each(_count_gone, size * n_threads, ranks, pairs[some], n_threads, gone)
        gone = gone.cumsum(axis=2, dtype=np.int32)
        counts[some] -= gone[:, 0, -1]
        parts = xp.empty((size, n_threads, N_HALVES), np.int64)
        launch_each(_sum_pairs, size * n_threads, ranks, pairs[some], gone, counts[some], parts)
        out[some] = parts.sum(axis=1)
    return counts, out
