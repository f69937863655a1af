"""A column of text as one run of bytes, with no Python object for each cell."""

import sys
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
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
    if table.n_rows < 4 * _SAMPLE or (column := columnar_text(table, j)) is None:
        return None
    sample = column.gather_every(table.n_rows // _SAMPLE).drop_nulls()
    if sample.n_unique() <= 0.9 * len(sample):
        return None
    codes = np.arange(table.n_rows)
    if column.null_count():
        is_null = column.is_null().to_numpy()
        codes, column = np.where(is_null, -1, codes - is_null.cumsum()), column.drop_nulls()
    packed = PackedText(_joined(column.to_native()) + b"\0")
    return (codes, packed) if len(packed) == len(column) else None


def columnar_text(table: Table, j: int) -> Any:
    """The column as a narwhals series if Arrow or polars holds it as plain text, or else None."""
    if table.library == "pandas":
        array = table.native.iloc[:, j].array
        if getattr(array.dtype, "storage", None) != "pyarrow":
            return None
        column = nw.from_native(array.__arrow_array__(), series_only=True)
    elif table.library in ("polars", "pyarrow"):
        column = nw.from_native(table.native)[:, j]
    else:
        return None
    if column.dtype != nw.String:
        return None
    if table.library == "polars":
        return column
    return nw.from_native(column.to_native().cast("large_string"), series_only=True)


def _joined(column: Any) -> bytes:
    if hasattr(column, "str"):
        return column.str.join("\0").cast(sys.modules["polars"].Binary).item()
    pyarrow = sys.modules["pyarrow"]
    cells = pyarrow.LargeListArray.from_arrays([0, len(column)], column.combine_chunks())
    joined = sys.modules["pyarrow.compute"].binary_join(cells, pyarrow.scalar("\0", column.type))
    return joined[0].as_buffer().to_pybytes()
