import math

from numba import float64

from cuprep_kernels.moments import HIGH, LOW, N_FIELDS, combine, summarise
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.cells import BATCH, Share, share_out, slot_and_column
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()

_FAN_IN = 64


@gpu_helper
def _store(fields: Array, sums: tuple, low: float, high: float) -> None:
    fields[0], fields[1], fields[2], fields[3] = sums
    fields[LOW], fields[HIGH] = low, high


@gpu_kernel
def _scan(X: Array, share: Share, out: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    batch = cuda.local.array(BATCH, X.dtype)
    count, shift, total, squares = 0, 0.0, 0.0, 0.0
    low, high = X.dtype.type(math.inf), X.dtype.type(-math.inf)
    for first in range(slot, X.shape[0], BATCH * share.n_slots):
        for b in range(BATCH):
            row = first + b * share.n_slots
            batch[b] = X[row, column] if row < X.shape[0] else X.dtype.type(math.nan)
        for b in range(BATCH):
            x = batch[b]
            if x == x:
                shift = shift if count else float64(x)
                count += 1
                total += x - shift
                squares += (x - shift) * (x - shift)
                low, high = min(low, x), max(high, x)
    _store(out[slot, :, column], summarise(float64(count), shift, total, squares), low, high)


@gpu_kernel
def _fold(parts: Array, out: Array) -> None:
    slot, column = divmod(cuda.grid(1), out.shape[2])
    if slot >= out.shape[0]:
        return
    sums, low, high = (0.0, 0.0, 0.0, 0.0), math.inf, -math.inf
    for i in range(slot, parts.shape[0], out.shape[0]):
        part = parts[i, :, column]
        sums = combine(sums, part)
        low, high = min(low, part[LOW]), max(high, part[HIGH])
    _store(out[slot, :, column], sums, low, high)


def partial(chunk: Matrix) -> Array:
    share, width = share_out(chunk), chunk.n_columns
    parts = chunk.xp.empty((share.n_slots, N_FIELDS, width))
    launch_each(_scan, share.n_slots * width, chunk.data, share, parts)
    while len(parts) > 1:
        fewer = chunk.xp.empty((ceil_div(len(parts), _FAN_IN), N_FIELDS, width))
        launch_each(_fold, len(fewer) * width, parts, fewer)
        parts = fewer
    return parts[0]
