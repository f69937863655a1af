"""The types of what callers pass and get back."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

Kind = Literal["numeric", "text", "other"]
TimeType = Literal["date", "naive", "zoned"]


class Shaped(Protocol):
    """An array, frame, series or Dask collection of any library."""

    @property
    def shape(self) -> Sequence[object]: ...


class Indexable(Protocol):
    """A list, or a column with no `shape`, such as Arrow's."""

    def __len__(self) -> int: ...
    def __getitem__(self, place: int, /) -> object: ...


TableLike: TypeAlias = Shaped | Indexable
"""Rows and columns in any container that cuprep takes."""

ColumnLike: TypeAlias = Shaped | Indexable
"""One value for each row, in any container that cuprep takes."""

Container: TypeAlias = Any
"""A result in the caller's container. The input and `set_output` decide its class."""

Columns: TypeAlias = Sequence[Hashable] | str | None
"""A `columns` argument: labels (positions in an array), "numeric" or "text", or None for all."""

Positions: TypeAlias = list[int] | None
"""Columns of a table by position. None is all of them, which can be read in place."""
