"""Codes for text, straight from its Arrow bytes, by a hash table of its labels.

A cell's *key* is its size and one word: its bytes if it has at most eight, and otherwise their
hash. Cells with a hash are also compared byte by byte, so a code is never wrong.
"""

import operator
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.text.dictionary import Dictionary

NULL, NEW = 1, 2  # bits for what a look-up has met


class Chunk(NamedTuple):
    """The buffers of one Arrow array of text, on the host."""

    bounds: np.ndarray  # each cell's start and then the end, or for views four int32 a cell
    data: np.ndarray  # bytes. For views, those of the views themselves.
    buffers: np.ndarray  # for views: the address of each buffer, less that of `data`
    validity: np.ndarray  # a bit for each cell, or empty if none is null
    first_bit: int

    @property
    def n_rows(self) -> int:
        return len(self.bounds) - (self.bounds.ndim == 1)

    def rows(self, which: slice) -> "Chunk":
        first_bit, skipped = self.first_bit + which.start, 16 * which.start
        if self.bounds.ndim == 1:
            bounds = self.bounds[which.start : which.stop + 1]
            return self._replace(bounds=bounds, first_bit=first_bit)
        data, buffers = self.data[skipped:], self.buffers - skipped
        return Chunk(self.bounds[which], data, buffers, self.validity, first_bit)


class Text(Protocol):
    """A column of text on the host, and the back end that is to code it."""

    backend: str
    size: int  # rows

    def chunks(self, with_views: bool) -> list[Chunk]:
        """Return the chunks, which stay valid as long as this object does."""


def _pieces(kernels: ModuleType, text: Text) -> Iterator[tuple[slice, Chunk]]:
    start = 0
    for chunk in text.chunks(kernels.READS_VIEWS):
        for rows in kernels.split(chunk, text.backend):
            yield slice(start + rows.start, start + rows.stop), chunk.rows(rows)
        start += chunk.n_rows


@op
def learn(
    kernels: ModuleType, text: Text, known: Dictionary | None = None
) -> tuple[Array, Dictionary]:
    """Return the cells' int32 codes on the back end, and their dictionary on the host.

    Labels count from 1, in the order in which they first appear. A null has code 0.
    They follow those of a `known` dictionary on the back end, which is used up.
    """
    require_few_enough(text.size)
    xp = gpu.current().xp if text.backend == "cuda" else np
    codes, dictionary = xp.empty(text.size, np.int32), known or Dictionary.empty(xp)
    for rows, piece in _pieces(kernels, text):
        dictionary = kernels.learn(piece, dictionary, codes[rows])
    return codes, dictionary.moved(to_host)


@op
def look_up(
    kernels: ModuleType, text: Text, dictionary: Dictionary, entries: np.ndarray, out: Array
) -> tuple[bool, bool]:
    """Write the entry for each cell's code: the first for a null, and the last for a new label.

    `out` is contiguous, on the back end and of the entries' type. Returns whether there was a null,
    and whether there was a new label.
    """
    bits = f"u{entries.itemsize}"  # one compiled kernel serves all types of a width
    dictionary = dictionary.moved(lambda array: to_backend(array, text.backend))
    entries, out = to_backend(entries.view(bits), text.backend), out.view(bits)

    def task(piece: tuple[slice, Chunk]) -> Flag:
        return kernels.look_up(piece[1], dictionary, entries, out[piece[0]])

    pieces = list(_pieces(kernels, text))
    met = int(fold(task, operator.or_, pieces, len(pieces) if kernels.READS_VIEWS else 1))
    return bool(met & NULL), bool(met & NEW)
