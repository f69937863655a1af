import numpy as np

from cuprep_kernels.repeats import EqualPairs, Words, canonical, cell_hash
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()


@gpu_kernel
def _add_hashes(cells: Array, magnitude: int, infinity: int, salts: Array, hashes: Array) -> None:
    i = cuda.grid(1)
    if i < len(cells):
        total, source = hashes[i], i * cells.strides[0]
        for j in range(len(salts)):
            word = canonical(peek(cells, source + j * cells.strides[1]), magnitude, infinity)
            total += cell_hash(word, peek(salts, j * salts.strides[0]))
        hashes[i] = total


def hash_rows(parts: list[Words], salts: list[Array]) -> Array:
    hashes = namespace(salts[0]).zeros(len(parts[0].cells), np.uint64)
    for part, salt in zip(parts, salts, strict=True):
        launch_each(_add_hashes, len(hashes), *part, salt, hashes)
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
def _differ(cells: Array, magnitude: int, infinity: int, pairs: EqualPairs, found: Array) -> None:
    i = cuda.grid(1)
    if i >= len(pairs.later):
        return
    own, other = pairs.later[i] * cells.strides[0], pairs.earlier[i] * cells.strides[0]
    for j in range(cells.shape[1]):
        a, b = peek(cells, own + j * cells.strides[1]), peek(cells, other + j * cells.strides[1])
        if canonical(a, magnitude, infinity) != canonical(b, magnitude, infinity):
            cuda.atomic.max(found, 0, 1)


def any_differ(parts: list[Words], pairs: EqualPairs) -> bool:
    found = namespace(pairs.later).zeros(1, np.int32)
    for part in parts:
        launch_each(_differ, len(pairs.later), *part, pairs, found)
    return bool(found[0])
