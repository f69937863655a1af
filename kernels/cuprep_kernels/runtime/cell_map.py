"""The GPU loop that writes a function of each cell, at the speed of memory."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cells import (
    BATCH,
    Share,
    cell_count,
    first_and_hop,
    share_out,
    slot_and_column,
)
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek, poke
from cuprep_kernels.runtime.jit import gpu_helper
from cuprep_kernels.runtime.matrix import Matrix

if TYPE_CHECKING:
    from numba.cuda.dispatcher import CUDADispatcher

cuda = import_cuda()


def cell_mapper(of_column: Callable[..., tuple], of_cell: Callable[..., float]) -> "CUDADispatcher":
    """Return a GPU helper that maps each cell.

    It writes `of_cell(x, row, *of_column(column, *arguments))`.
    """

    @gpu_helper
    def write(x: float, row: int, own: tuple, out: Array, target: int) -> bool:
        result = out.dtype.type(of_cell(x, row, *own))
        poke(out, target, result)
        return math.isinf(result)

    @gpu_helper
    def map_cells(X: Array, share: Share, out: Array, infinite: Array, arguments: tuple) -> None:
        row, column = slot_and_column(share, X.shape[1])
        if row >= share.n_slots:
            return
        own, found = of_column(column, *arguments), False
        source, source_hop = first_and_hop(X, share, row, column)
        target, target_hop = first_and_hop(out, share, row, column)
        batch, n_cells = cuda.local.array(BATCH, X.dtype), cell_count(X, share, row)
        for _ in range(n_cells // BATCH):
            for b in range(BATCH):
                batch[b], source = peek(X, source), source + source_hop
            for b in range(BATCH):
                found |= write(batch[b], row, own, out, target)
                row, target = row + share.n_slots, target + target_hop
        for _ in range(n_cells % BATCH):
            found |= write(peek(X, source), row, own, out, target)
            row, source, target = row + share.n_slots, source + source_hop, target + target_hop
        if found:
            cuda.atomic.max(infinite, 0, 1)

    return map_cells


def launch_map(kernel: "CUDADispatcher", chunk: Matrix, out: Array, *arguments: object) -> Array:
    """Run a kernel that calls a `cell_mapper` helper. Returns whether any result is infinite."""
    share, infinite = share_out(chunk), chunk.xp.zeros(1, "i4")
    n_threads = share.n_slots * chunk.n_columns
    launch_each(kernel, n_threads, chunk.data, share, out, infinite, *arguments)
    return infinite[0]
