import numpy as np

from cuprep_kernels.ranks import LOW_HALF, N_HALVES
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.scatter.plain import gram as gram
from cuprep_kernels.tally.plain import sort


def rank(column: Array, out: Array) -> None:
    xp, (values, order) = namespace(column), sort(column)
    starts, stops = (xp.searchsorted(values, values, side) for side in ("left", "right"))
    out[order] = (starts + stops + 1).astype(out.dtype)


def shared_sums(ranks: Array, n_values: Array, pairs: Array) -> tuple[Array, Array]:
    xp = namespace(ranks)
    counts, out = xp.empty(len(pairs), np.int64), xp.empty((len(pairs), N_HALVES), np.int64)
    for p, (i, j) in enumerate(pairs.tolist()):
        shared = xp.flatnonzero((ranks[i] > 0) & (ranks[j] > 0))
        x, y = centred = xp.empty((2, len(shared)), np.int64)
        rank(ranks[i][shared], x)
        rank(ranks[j][shared], y)
        centred -= len(shared) + 1
        products = xp.stack([x * y, x * x, y * y])
        out[p, ::2], out[p, 1::2] = (products >> 32).sum(axis=1), (products & LOW_HALF).sum(axis=1)
        counts[p] = len(shared)
    return counts, out
