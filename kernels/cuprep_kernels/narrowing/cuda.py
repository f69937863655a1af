import numpy as np

from cuprep_kernels.narrowing import traits
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cells import (
    Share,
    cell_count,
    first_and_hop,
    share_out,
    slot_and_column,
)
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()


@gpu_kernel
def _gather(X: Array, share: Share, tolerance: float, wanted: int, out: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot < share.n_slots:
        source, hop = first_and_hop(X, share, slot, column)
        found = 0
        for _ in range(cell_count(X, share, slot)):
            found |= traits(np.float64(peek(X, source)), tolerance)
            source += hop
        if found & wanted & ~out[column]:  # most threads have nothing to add
            cuda.atomic.or_(out, column, found)


def partial(chunk: Matrix, tolerance: float, wanted: int) -> Array:
    share, out = share_out(chunk), chunk.xp.zeros(chunk.n_columns, np.int32)
    launch_each(_gather, share.n_slots * chunk.n_columns, chunk.data, share, tolerance, wanted, out)
    return out
