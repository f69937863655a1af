import math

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
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()


@gpu_helper
def _write(
    x: float, choices: Array, groups: Array | None, row: int, out: Array, target: int
) -> bool:
    if math.isnan(x):
        x = choices[0] if groups is None else choices[groups[row]]
    poke(out, target, x)
    return math.isinf(x)


@gpu_helper
def _fill_cells(
    X: Array, share: Share, values: Array, groups: Array | None, out: Array, infinite: Array
) -> None:
    row, column = slot_and_column(share, X.shape[1])
    if row >= share.n_slots:
        return
    choices, found = values[:, column], False
    source, source_hop = first_and_hop(X, share, row, column)
    target, target_hop = first_and_hop(out, share, row, column)
    batch, n_cells = cuda.local.array(BATCH, X.dtype), cell_count(X, share, row)
    for _ in range(n_cells // BATCH):
        for b in range(BATCH):
            batch[b], source = peek(X, source), source + source_hop
        for b in range(BATCH):
            found |= _write(batch[b], choices, groups, row, out, target)
            row, target = row + share.n_slots, target + target_hop
    for _ in range(n_cells % BATCH):
        found |= _write(peek(X, source), choices, groups, row, out, target)
        row, source, target = row + share.n_slots, source + source_hop, target + target_hop
    if found:
        cuda.atomic.max(infinite, 0, 1)


@gpu_kernel
def _fill(X: Array, share: Share, values: Array, out: Array, infinite: Array) -> None:
    _fill_cells(X, share, values, None, out, infinite)


@gpu_kernel
def _fill_by_group(
    X: Array, share: Share, values: Array, out: Array, infinite: Array, groups: Array
) -> None:
    _fill_cells(X, share, values, groups, out, infinite)


def fill_by_group(chunk: Matrix, values: Array, groups: Array | None, out: Array) -> Array:
    share, infinite = share_out(chunk), chunk.xp.zeros(1, "i4")
    arguments = share.n_slots * chunk.n_columns, chunk.data, share, values, out, infinite
    if groups is None:
        launch_each(_fill, *arguments)
    else:
        launch_each(_fill_by_group, *arguments, groups)
    return infinite[0]


def fill(chunk: Matrix, line: Array, out: Array) -> Array:
    return fill_by_group(chunk, line[None], None, out)


def count(chunk: Matrix, out: Array) -> None:
    out[...] = chunk.xp.isnan(chunk.data).sum(axis=1)
