"""The types of what callers pass and get back."""

import os
from collections.abc import Hashable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

Kind = Literal["numeric", "text", "other"]
TimeType = Literal["date", "naive", "zoned"]
Reading = Literal["one pass", "passes", "sample", "columns", "rows"]
"""How a step reads a table that is not in memory: in batches, or by loading some or all of it."""


class Shaped(Protocol):
    """An array, frame, series or Dask collection of any library."""

    @property
    def shape(self) -> Sequence[object]: ...


class Indexable(Protocol):
    """A list, or a column with no `shape`, such as Arrow's."""

    def __len__(self) -> int: ...
    def __getitem__(self, place: int, /) -> object: ...


class Lazy(Protocol):
    """A dataset, a lazy frame or a stream."""

    @property
    def schema(self) -> object: ...


TableLike: TypeAlias = Shaped | Indexable | Lazy | os.PathLike[str]
"""Rows and columns in any container that cuprep takes, or the path of Parquet files."""

ColumnLike: TypeAlias = TableLike
"""One value for each row, in any container that cuprep takes. A `y` may name a column of X."""

Container: TypeAlias = Any
"""A result in the caller's container. The input and `set_output` decide its class."""

Columns: TypeAlias = Sequence[Hashable] | str | None
"""A `columns` argument: labels (positions in an array), "numeric" or "text", or None for all."""

Positions: TypeAlias = list[int] | None
"""Columns of a table by position. None is all of them, which can be read in place."""
