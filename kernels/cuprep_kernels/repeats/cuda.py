import numpy as np

from cuprep_kernels.repeats import EqualPairs, Words, canonical, cell_hash
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()

_SECTOR = 32  # bytes, the least that a GPU fetches
_EVERY_LANE = 0xFFFFFFFF


def _threads_a_row(cells: Array) -> int:
    """Return a power of two. Where a row lies together, its threads fetch whole sectors of it."""
    if cells.strides[0] <= cells.strides[1]:
        return 1
    return min(_SECTOR // cells.itemsize, 1 << cells.shape[1].bit_length() - 1)


@gpu_kernel
def _add_hashes(
    cells: Array, magnitude: int, infinity: int, salts: Array, n_threads: int, hashes: Array
) -> None:
    (i, me), total = divmod(cuda.grid(1), n_threads), np.uint64(0)
    if i < len(cells):
        source = i * cells.strides[0]
        for j in range(me, len(salts), n_threads):
            word = canonical(peek(cells, source + j * cells.strides[1]), magnitude, infinity)
            total += cell_hash(word, peek(salts, j * salts.strides[0]))
    while n_threads > 1:
        n_threads >>= 1
        total += np.uint64(cuda.shfl_xor_sync(_EVERY_LANE, np.int64(total), n_threads))
    if i < len(cells) and not me:
        hashes[i] += total


def hash_rows(parts: list[Words], salts: list[Array]) -> Array:
    hashes = namespace(salts[0]).zeros(len(parts[0].cells), np.uint64)
    for part, salt in zip(parts, salts, strict=True):
        n_threads = _threads_a_row(part.cells)
        launch_each(_add_hashes, len(hashes) * n_threads, *part, salt, n_threads, hashes)
    return hashes


@gpu_kernel
def _link(hashes: Array, order: Array, previous: Array) -> None:
    place = cuda.grid(1)
    if place < len(order):
        row, before = order[place], order[max(place - 1, 0)]
        previous[row] = before if place and hashes[before] == hashes[row] else -1


def link(hashes: Array) -> EqualPairs:
    """Pair each row with the last one that has its hash, which a stable sort puts next to it."""
    xp = namespace(hashes)
    previous = xp.empty(len(hashes), np.int32)
    launch_each(_link, len(hashes), hashes, xp.argsort(hashes, kind="stable"), previous)
    later = xp.flatnonzero(previous >= 0)
    return EqualPairs(later.astype(np.int32), previous[later])


@gpu_kernel
def _differ(
    cells: Array, magnitude: int, infinity: int, pairs: EqualPairs, n_threads: int, found: Array
) -> None:
    i, me = divmod(cuda.grid(1), n_threads)
    if i >= len(pairs.later):
        return
    own, other = pairs.later[i] * cells.strides[0], pairs.earlier[i] * cells.strides[0]
    for j in range(me, cells.shape[1], n_threads):
        a, b = peek(cells, own + j * cells.strides[1]), peek(cells, other + j * cells.strides[1])
        if canonical(a, magnitude, infinity) != canonical(b, magnitude, infinity):
            cuda.atomic.max(found, 0, 1)


def any_differ(parts: list[Words], pairs: EqualPairs) -> bool:
    found = namespace(pairs.later).zeros(1, np.int32)
    for part in parts:
        n_threads = _threads_a_row(part.cells)
        launch_each(_differ, len(pairs.later) * n_threads, *part, pairs, n_threads, found)
    return bool(found[0])
