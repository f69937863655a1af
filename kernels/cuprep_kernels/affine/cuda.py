import math
from typing import Any

from cuprep_kernels.affine import Ends, mapped, snapped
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
def _write(x: float, line: tuple, ends: Ends | None, out: Array, target: int) -> bool:
    result = out.dtype.type(snapped(mapped(x, *line), ends))
    poke(out, target, result)
    return math.isinf(result)


@gpu_helper
def _map_cells(
    X: Array,
    share: Share,
    lines: Array,
    ends: Ends | None,
    divides: bool | None,
    out: Array,
    infinite: Array,
) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    line = lines[0, column], lines[1, column], lines[2, column], divides
    batch = cuda.local.array(BATCH, X.dtype)
    found = False
    source, source_hop = first_and_hop(X, share, slot, column)
    target, target_hop = first_and_hop(out, share, slot, column)
    n_cells = cell_count(X, share, slot)
    for _ in range(n_cells // BATCH):
        for b in range(BATCH):
            batch[b], source = peek(X, source), source + source_hop
        for b in range(BATCH):
            found |= _write(batch[b], line, ends, out, target)
            target += target_hop
    for _ in range(n_cells % BATCH):
        found |= _write(peek(X, source), line, ends, out, target)
        source, target = source + source_hop, target + target_hop
    if found:
        cuda.atomic.max(infinite, 0, 1)


@gpu_kernel
def _map(X: Array, share: Share, lines: Array, out: Array, infinite: Array) -> None:
    _map_cells(X, share, lines, None, None, out, infinite)


@gpu_kernel
def _divide(X: Array, share: Share, lines: Array, out: Array, infinite: Array) -> None:
    _map_cells(X, share, lines, None, True, out, infinite)


@gpu_kernel
def _map_to_ends(
    X: Array, share: Share, lines: Array, out: Array, infinite: Array, ends: Ends
) -> None:
    _map_cells(X, share, lines, ends, None, out, infinite)


def _launch(kernel: Any, chunk: Matrix, line: Array, out: Array, *ends: Ends) -> Array:
    share, infinite = share_out(chunk), chunk.xp.zeros(1, "i4")
    n_threads = share.n_slots * chunk.n_columns
    launch_each(kernel, n_threads, chunk.data, share, line, out, infinite, *ends)
    return infinite[0]


def fill(chunk: Matrix, line: Array, out: Array, ends: Ends | None) -> Array:
    if ends is None:
        return _launch(_map, chunk, line, out)
    return _launch(_map_to_ends, chunk, line, out, ends)


def divide(chunk: Matrix, line: Array, out: Array) -> Array:
    return _launch(_divide, chunk, line, out)
