import math

import numpy as np

from cuprep_kernels.normalize import MAX, norm_of, rescue_of, with_cell
from cuprep_kernels.normalize.plain import fill_stored
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

__all__ = ["fill", "fill_stored"]

cuda = import_cuda()

_WARP = 32
_ALL_LANES = 0xFFFFFFFF


@gpu_helper
def _measure(X: Array, row: int, lane: int, team: int, rescue: float, order: int) -> float:
    total = 0.0
    for j in range(lane, X.shape[1], team):
        total = with_cell(total, np.float64(X[row, j]) * rescue, order)
    while team > 1:
        team >>= 1
        other = cuda.shfl_xor_sync(_ALL_LANES, total, team)
        total = with_cell(total, other, MAX) if order == MAX else total + other
    return total


@gpu_kernel
def _fill(X: Array, team: int, order: int, out: Array, failed: Array) -> None:
    """A team of neighbouring threads takes each row. Spare ones repeat the last row's sums."""
    place, lane = divmod(cuda.grid(1), team)
    row = min(place, len(X) - 1)
    total = _measure(X, row, lane, team, 1.0, order)
    rescue = rescue_of(total)
    if cuda.any_sync(_ALL_LANES, rescue != 1.0):
        total = _measure(X, row, lane, team, rescue, order)
    norm = norm_of(total, order)
    if not norm < math.inf:
        cuda.atomic.max(failed, 0, 1)
    if place == row:
        for j in range(lane, X.shape[1], team):
            out[row, j] = np.float64(X[row, j]) * rescue / norm


def fill(chunk: Matrix, order: int, out: Array) -> Array:
    team = 1 if chunk.order == "F" else min(_WARP, 1 << chunk.n_columns.bit_length() - 1)
    failed = chunk.xp.zeros(1, "i4")
    launch_each(_fill, chunk.n_rows * team, chunk.data, team, order, out, failed)
    return failed[0]
