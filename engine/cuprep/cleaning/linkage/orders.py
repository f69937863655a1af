"""Sorting and counting off, in arrays."""

from collections.abc import Sequence

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace


def _words(columns: Sequence[Array], size: int) -> list[Array]:
    """Columns of codes, packed into as few integers of so many bits as sort in the same order."""
    words: list[Array] = []
    free = 0
    for codes in columns:
        bits = max(int(codes.max()).bit_length(), 1)
        if bits > free:
            words.append(codes.astype(np.int64))
            free = size
        else:
            words[-1] = (words[-1] << bits) | codes
        free -= bits
    return words


def sorted_by(columns: Sequence[Array]) -> Array:
    """The order by the first column, then by the second, and so on."""
    xp = namespace(columns[0])
    order = places = xp.arange(len(columns[0]))
    bits = len(places).bit_length()
    for word in reversed(_words(columns, 63 - bits)):  # a plain sort is the fastest stable one
        order = order[xp.sort((word[order] << bits) | places) & (2**bits - 1)]
    return order


def best_of_each(owners: Array, scores: Array, k: int) -> Array:
    """The positions of each owner's `k` highest positive scores, by owner and from the best."""
    xp = namespace(owners)
    if not len(owners):
        return xp.zeros(0, np.int64)
    order = sorted_by([owners, np.int32(2**31 - 1) - scores.astype(np.float32).view(np.int32)])
    owners = owners[order]
    return xp.concatenate([order[:k], order[k:][owners[k:] != owners[:-k]]])


def counted_off(counts: Array) -> tuple[Array, Array]:
    """Each position as many times as its count, and beside it 0, 1, 2 and so on."""
    xp = namespace(counts)
    ends = xp.cumsum(counts)
    steps = xp.arange(int(ends[-1]) if len(ends) else 0)
    owners = xp.searchsorted(ends, steps, side="right")
    return owners, steps - (ends - counts)[owners]
