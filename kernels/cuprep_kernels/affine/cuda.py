import math

from cuprep_kernels.affine import mapped
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cells import BATCH, Share, share_out, slot_and_column
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()


@gpu_kernel
def _map(X: Array, share: Share, line: Array, out: Array, infinite: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    centre, scale, offset = line[0, column], line[1, column], line[2, column]
    batch = cuda.local.array(BATCH, X.dtype)
    found = False
    for first in range(slot, X.shape[0], BATCH * share.n_slots):
        for b in range(BATCH):
            batch[b] = X[min(first + b * share.n_slots, X.shape[0] - 1), column]
        for b in range(BATCH):
            row = first + b * share.n_slots
            if row < X.shape[0]:
                result = out.dtype.type(mapped(batch[b], centre, scale, offset))
                out[row, column] = result
                found |= math.isinf(result)
    if found:
        cuda.atomic.max(infinite, 0, 1)


def fill(chunk: Matrix, line: Array, out: Array) -> Array:
    share, infinite = share_out(chunk), chunk.xp.zeros(1, "i4")
    launch_each(_map, share.n_slots * chunk.n_columns, chunk.data, share, line, out, infinite)
    return infinite[0]
