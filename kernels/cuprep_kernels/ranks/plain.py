import numpy as np

from cuprep_kernels.ranks import LOW_HALF, N_HALVES
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import row_orders
from cuprep_kernels.scatter.plain import gram as gram


def rank(batch: Array, out: Array) -> None:
    """Rank each row. A run of equal values shares the sum of its two ends."""
    xp, batch = namespace(batch), batch + 0  # which makes -0 into 0
    order, is_first = row_orders(batch), xp.ones(batch.shape, bool)
    values = xp.take_along_axis(batch, order, axis=1)
    is_first[:, 1:] = values[:, 1:] != values[:, :-1]
    ends = xp.concatenate([xp.flatnonzero(is_first), xp.full(1, batch.size, np.int64)])
    doubled = (ends[:-1] + ends[1:] + 1).take(is_first.cumsum() - 1).reshape(batch.shape)
    rows = xp.arange(len(batch))[:, None]
    doubled -= 2 * batch.shape[1] * rows
    out[rows, order] = xp.where(values == values, doubled, 0).astype(out.dtype)


def shared_sums(ranks: Array, n_values: Array, pairs: Array) -> tuple[Array, Array]:
    xp = namespace(ranks)
    counts, out = xp.empty(len(pairs), np.int64), xp.empty((len(pairs), N_HALVES), np.int64)
    for p, (i, j) in enumerate(pairs.tolist()):
        shared = xp.flatnonzero((ranks[i] > 0) & (ranks[j] > 0))
        x, y = centred = xp.empty((2, len(shared)), np.int64)
        rank(xp.stack([ranks[i][shared], ranks[j][shared]]), centred)
        centred -= len(shared) + 1
        products = xp.stack([x * y, x * x, y * y])
        out[p, ::2], out[p, 1::2] = (products >> 32).sum(axis=1), (products & LOW_HALF).sum(axis=1)
        counts[p] = len(shared)
    return counts, out
