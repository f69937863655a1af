"""Text in Arrow's layout, which pandas, polars and pyarrow all hand to the `text` op uncopied."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.types import Container
from cuprep_kernels.factorize import Coded
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime.arrays import read_only
from cuprep_kernels.runtime.settings import setting
from cuprep_kernels.text import Chunk, learn
from cuprep_kernels.text.dictionary import Dictionary
from cuprep_kernels.text.plain import TextCells, first_words

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    pa = LazyModule("pyarrow")
    pc = LazyModule("pyarrow.compute")

TEXT_TYPES = "string", "large_string", "string_view"
_FEW_ROWS = 2**11  # in a column or in its mean chunk, which do not repay the op's fixed cost


def is_for_the_op(n_rows: int) -> bool:
    """Return whether a column is long enough, or a setting asks for the op whatever its length."""
    return n_rows > _FEW_ROWS or setting("backend") not in ("auto", "cpu")


@dataclass
class ArrowText:
    """A column of one of the `TEXT_TYPES`, as the op takes it."""

    column: pa.ChunkedArray
    backend: str = "cpu"
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = len(self.column)

    @classmethod
    def of(cls, column: Container) -> ArrowText:
        """Return the text of a pyarrow column or a polars series, with no copy."""
        if isinstance(column, pa.ChunkedArray):
            return cls(column)
        level = sys.modules["polars"].CompatLevel.newest()  # which exports polars' own buffers
        return cls(pa.chunked_array([x.to_arrow(compat_level=level) for x in column.get_chunks()]))

    def on(self, backend: str) -> ArrowText:
        return replace(self, backend=backend)

    def chunks(self, with_views: bool) -> list[Chunk]:
        is_scattered = self.column.num_chunks > 1 + self.size // _FEW_ROWS
        if is_scattered or (self.column.type == pa.string_view() and not with_views):
            self.column = self.column.cast(pa.large_string())
        if is_scattered:
            self.column = pa.chunked_array([self.column.combine_chunks()])
        return [_as_chunk(array) for array in self.column.chunks if len(array)]

    def factorize(self) -> tuple[np.ndarray, np.ndarray]:
        """Return what `Table.factorize` does."""
        codes, dictionary = learn(self)
        codes -= 1
        return codes, labels_of(dictionary).to_numpy(zero_copy_only=False)

    def coded(self) -> Coded:
        codes, dictionary = learn(self)
        labels, n_labels = labels_of(dictionary), dictionary.n_labels
        order = _byte_order(dictionary, labels)
        ranks = np.zeros(n_labels + 1, np.uint8 if n_labels < 256 else np.int32)
        ranks[order + 1] = np.arange(1, n_labels + 1)
        return Coded(
            lookup(codes[None], [ranks]), [labels.take(order).to_numpy(zero_copy_only=False)]
        )


def dictionary_of(labels: np.ndarray) -> Dictionary | None:
    """Return a dictionary of distinct labels in their own order, or None unless all are text."""
    if not set(map(type, labels)) <= {str, np.str_}:
        return None
    try:
        column = pa.array(labels.astype(object, copy=False), pa.large_string())
    except UnicodeEncodeError:  # a lone surrogate
        return None
    codes, dictionary = learn(ArrowText(pa.chunked_array([column])))
    # Labels that share a hash may be numbered out of turn.
    return dictionary if (codes == np.arange(1, len(labels) + 1)).all() else None


def _bytes(buffer: pa.Buffer | None) -> np.ndarray:
    return read_only(np.frombuffer(b"" if buffer is None else buffer, np.uint8))


def _as_chunk(array: pa.Array) -> Chunk:
    validity, bounds, *rest = array.buffers()
    validity, first, n_rows = (
        _bytes(validity if array.null_count else None),
        array.offset,
        len(array),
    )
    if array.type == pa.string_view():
        data = _bytes(bounds)[16 * first : 16 * (first + n_rows)]
        buffers = np.array([x.address if x else 0 for x in rest], np.int64) - data.ctypes.data
        return Chunk(data.view(np.int32).reshape(-1, 4), data, buffers, validity, first)
    width = 8 if array.type == pa.large_string() else 4
    offsets = _bytes(bounds)[width * first : width * (first + n_rows + 1)].view(f"i{width}")
    return Chunk(offsets, _bytes(rest[0]), np.empty(0, np.int64), validity, first)


def labels_of(dictionary: Dictionary) -> pa.Array:
    buffers = [None, pa.py_buffer(dictionary.offsets), pa.py_buffer(dictionary.data)]
    return pa.Array.from_buffers(pa.large_string(), dictionary.n_labels, buffers)


def _byte_order(dictionary: Dictionary, labels: pa.Array) -> np.ndarray:
    """Return the labels' order, which in UTF-8 is Python's.

    Their first words sort many times faster than text does, and leave Arrow only the ties.
    """
    offsets = dictionary.offsets[: len(labels) + 1]
    words = first_words(TextCells(offsets[:-1], np.diff(offsets), dictionary.data)).byteswap()
    order = words.argsort()
    is_tie = np.diff(words[order]) == 0
    if is_tie.any():
        tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
        order[tied] = order[tied][pc.sort_indices(labels.take(order[tied])).to_numpy()]
    return order
