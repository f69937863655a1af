"""For each row, the nearest earlier row that equals it.

Rows are hashed from the bits of their cells, linked to the last row with the same hash, and then
compared with it. Should two different rows share a hash, all is done again with other hashes.
Zeros of either sign are equal, and so are all NaNs.
"""

from collections.abc import Sequence
from itertools import accumulate, count
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.random import scramble
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op

_SHORT = 2**12  # rows, up to which a copy costs less than a call for each column


class Words(NamedTuple):
    """Some columns as unsigned integers, so that one kernel serves all types of a width."""

    cells: Array  # 2-D
    magnitude: np.uint64  # the bits besides a float's sign
    infinity: np.uint64  # a greater magnitude is NaN


class EqualPairs(NamedTuple):
    """The rows that repeat another, in order, and for each the last one that it repeats (int32)."""

    later: Array
    earlier: Array


class Keys(NamedTuple):
    """Equally long 2-D arrays of any numeric types, side by side on one back end."""

    blocks: Sequence[Array]

    @property
    def backend(self) -> str:
        return backend_of(self.blocks[0])

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)


@shared
def canonical(cell: np.unsignedinteger, magnitude: np.uint64, infinity: np.uint64) -> np.uint64:
    """Return 64 bits that are the same for equal cells."""
    word = np.uint64(cell)
    size = word & magnitude
    word = word if size else size
    return magnitude if size > infinity else word


@shared
def cell_hash(word: np.uint64, salt: np.uint64) -> np.uint64:
    """Return a cell's hash. A row's hash is the sum of these, with a salt for each column."""
    return scramble(word + salt)


def as_words(block: Array) -> list[Words]:
    dtype, bits = block.dtype, f"u{block.dtype.itemsize}"
    magnitude = infinity = np.uint64(2**64 - 1)
    if dtype.kind == "f":
        magnitude = np.uint64(2 ** (8 * dtype.itemsize - 1) - 1)
        infinity = np.uint64(np.array(np.inf, dtype).view(bits))
    if is_on_gpu(block):
        block = block if min(block.strides) >= 0 else block.copy()
        return [Words(block.view(bits), magnitude, infinity)]
    is_columnar = len(block) > _SHORT and block.strides[0] == dtype.itemsize
    parts = [column[:, None] for column in block.T] if is_columnar else [block]
    parts = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in parts]
    return [Words(x.view(bits), magnitude, infinity) for x in parts]


def salts_for(parts: list[Words], attempt: int) -> list[Array]:
    widths = [part.cells.shape[1] for part in parts]
    salts = namespace(parts[0].cells).asarray(np.random.PCG64(attempt).random_raw(sum(widths)))
    return [salts[end - width : end] for end, width in zip(accumulate(widths), widths, strict=True)]


@op
def repeated_rows(kernels: ModuleType, keys: Keys) -> EqualPairs:
    require_few_enough(len(keys.blocks[0]))
    parts, attempts = [part for block in keys.blocks for part in as_words(block)], count()
    while True:
        pairs = kernels.link(kernels.hash_rows(parts, salts_for(parts, next(attempts))))
        if not len(pairs.later) or not kernels.any_differ(parts, pairs):
            return pairs
