"""A column of text as one run of bytes, with no Python object for each cell."""

from functools import cached_property
from typing import Self

import numpy as np

from cuprep.data.cells import objects
from cuprep.data.table import Table

_SAMPLE = 2**12  # cells


class PackedText:
    """Texts in UTF-8, each followed by a zero byte."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        """A zero character within a text becomes another control character."""
        joined = "\0".join([*texts, ""])
        if joined.count("\0") > len(texts):
            joined = "".join(text.replace("\0", "\1") + "\0" for text in texts)
        return cls(joined.encode(errors="backslashreplace"))

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.append(0, self.ends + 1)[:-1]

    def texts(self, rows: np.ndarray | None = None) -> np.ndarray:
        if rows is None:
            return objects(self.data.decode().split("\0"))[:-1]
        spans = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
        return objects([self.data[start:end].decode() for start, end in spans])


def packed_if_varied(table: Table, j: int) -> tuple[np.ndarray, PackedText] | None:
    """Codes (-1 where missing) and texts, for a long column in which hashing would save little."""
    if table.n_rows < 4 * _SAMPLE or (column := table.text_column(j)) is None:
        return None
    n_present, n_distinct = column.sample(_SAMPLE)
    if n_distinct <= 0.9 * n_present:
        return None
    codes, missing = np.arange(table.n_rows), table.missing_mask(j)
    if missing.any():
        codes = np.where(missing, -1, codes - missing.cumsum())
    packed = PackedText(column.joined())
    return (codes, packed) if len(packed) == table.n_rows - np.count_nonzero(missing) else None
