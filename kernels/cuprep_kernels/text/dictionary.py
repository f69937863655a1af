"""The hash table of a column's labels. Every form builds it alike, and can read another's."""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.random import GOLDEN, scramble
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared

WORD = 8  # bytes
HALF, CODE = np.uint64(32), np.uint64(2**32 - 1)  # a tag is the size above the code
_LEAST_SLOTS, _CACHED_SLOTS = 2**8, 2**15


class Dictionary(NamedTuple):
    """Open addressing with linear probing. The arrays have room to spare."""

    slots: Array  # uint64: a key's word and its tag, which is 0 in a free slot
    offsets: Array  # label c lies between entries c - 1 and c, in bytes
    data: Array  # uint64, with a word to spare after the last label
    n_labels: int

    @classmethod
    def empty(cls, xp: ModuleType) -> "Dictionary":
        slots = xp.zeros((_LEAST_SLOTS, 2), np.uint64)
        return cls(slots, xp.zeros(_LEAST_SLOTS, np.int64), xp.zeros(_LEAST_SLOTS, np.uint64), 0)

    def moved(self, move: Callable[[Array], Array]) -> "Dictionary":
        return Dictionary(move(self.slots), move(self.offsets), move(self.data), self.n_labels)

    def with_room(
        self, n_more: int, n_bytes: int, place: Callable[[Array, Array], None]
    ) -> "Dictionary":
        """Return one with room for more labels and their bytes. `place` fills new slots."""
        n_labels, slots = self.n_labels + n_more, self.slots
        n_words = (int(self.offsets[self.n_labels]) + n_bytes) // WORD + 2
        if n_labels > capacity(len(slots)):
            n_slots = len(slots)
            while n_labels > capacity(n_slots):
                n_slots *= 4 if n_slots < 2**22 else 2
            place(slots := namespace(slots).zeros((n_slots, 2), np.uint64), self.slots)
        offsets, data = _grown(self.offsets, n_labels + 1), _grown(self.data, n_words)
        return Dictionary(slots, offsets, data, self.n_labels)


def _grown(array: Array, size: int) -> Array:
    if size <= len(array):
        return array
    out = namespace(array).zeros(max(size, 2 * len(array)), array.dtype)
    out[: len(array)] = array
    return out


@shared
def capacity(n_slots: int) -> int:
    """Return the most labels. A cached table is sparser, as a second probe is mispredicted."""
    return n_slots // 8 if n_slots <= _CACHED_SLOTS else n_slots // 2


@shared
def hash_term(word: Array, position: Array) -> Array:
    """Return a word's part in the hash of a long cell. Both are uint64.

    The words follow each other, but for the last, which ends where the cell does.
    """
    return scramble(word + position * GOLDEN)


@shared
def home_slot(word: Array, size: Array, n_slots: int) -> Array:
    """Return the first slot to try for a key. Its parts and the result are uint64."""
    return scramble(word + size) & np.uint64(n_slots - 1)
