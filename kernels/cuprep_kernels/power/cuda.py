import math

import numpy as np

from cuprep_kernels.power import (
    N_SUMS,
    NEAR_ZERO,
    growth_quotients,
    growth_series,
    likelihood_terms,
    or_refusal,
    own_branches,
    placed_on,
)
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share, share_out, slot_and_column
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()

_CELLS_A_THREAD = 64  # at the least, so that the threads' sums are a small part of the table


@gpu_helper
def _log(ratio: float, gap: float) -> float:
    return math.log(ratio) if ratio < 0.5 else math.log1p(gap)


@gpu_helper
def _result(x: float, row: int, split: float, upper: tuple, lower: tuple) -> float:
    ratio, gap, power, gain, offset = placed_on(np.float64(x), split, upper, lower)
    s = _log(ratio, gap)
    return or_refusal(offset + gain * (math.expm1(power * s) / power if power else s), ratio)


_map_cells = cell_mapper(own_branches, _result)


@gpu_kernel
def _fill(X: Array, share: Share, out: Array, infinite: Array, table: Array) -> None:
    _map_cells(X, share, out, infinite, (table,))


def fill(chunk: Matrix, table: Array, out: Array) -> Array:
    return launch_map(_fill, chunk, out, table)


@gpu_kernel
def _add_up(X: Array, share: Share, table: Array, out: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    split, upper, lower = own_branches(column, table)
    totals = cuda.local.array(N_SUMS, np.float64)
    for k in range(N_SUMS):
        totals[k] = 0.0
    for row in range(slot, len(X), share.n_slots):
        ratio, gap, power, gain, _ = placed_on(np.float64(X[row, column]), split, upper, lower)
        s = _log(ratio, gap) if ratio == ratio else 0.0
        w = power * s
        growth = growth_series(w) if abs(w) < NEAR_ZERO else growth_quotients(w, math.expm1(w))
        terms = likelihood_terms(1.0 if ratio == ratio else 0.0, gain * s, *growth)
        for k in range(N_SUMS):
            totals[k] += terms[k]
    for k in range(N_SUMS):
        out[k, column, slot] = totals[k]


def sums(chunk: Matrix, table: Array) -> Array:
    share = share_out(chunk, _CELLS_A_THREAD)
    parts = chunk.xp.empty((N_SUMS, chunk.n_columns, share.n_slots))
    launch_each(_add_up, chunk.n_columns * share.n_slots, chunk.data, share, table, parts)
    return parts.sum(axis=2)
