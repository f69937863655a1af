"""What every container offers to the estimators.

A *plain* column is a NumPy array: integers and booleans are masked where missing, times with a
zone are in UTC, and anything but numbers and times is objects, with None where missing.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from cuprep.data import cells
from cuprep.data.types import Container, Kind, TimeType
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import is_within_limit
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    from cuprep.data.adapters.arrow_text import ArrowText
    from cuprep.data.adapters.text import TextColumn

Result = TypeVar("Result")

_SHORT, _THREADED, _LONG = 2**13, 2**14, 2**17  # rows
_LEAST_SQUARES = 1e-290
_HALF_MAX = float(np.finfo(np.float64).max) / 2
_FAMILIES = dict.fromkeys("fiub", "numbers") | {"m": "durations", "M": "times with no zone"}


class Categorical(NamedTuple):
    """The column `labels[codes]`. Frames hold ordered text as a category type of their own."""

    codes: Array
    labels: np.ndarray  # which may repeat, and be missing
    order: Sequence[str] | None = None


class NativeColumn(NamedTuple):
    """A column in the frame's own library, or for pandas an array of numbers."""

    series: Container


Part: TypeAlias = int | Categorical | NativeColumn | Array
"""Of a result: one of the table's columns as it is, a new column, or a 2-D array."""


class Table(ABC):
    """The caller's data, which is never changed. A lone column is a table too."""

    native: Any
    shape: tuple[int, int]
    library: str = "numpy"
    names: list[Hashable] | None  # None for arrays
    is_column: bool
    is_sparse = False
    gpu_data: Array | None = None
    row_counts: np.ndarray | None = None  # of a table whose rows each stand for so many
    has_fixed_width = False  # whether its text came as NumPy's, which a list's does not
    holds_objects = False  # whether a column can hold any Python object, and be named by one
    builds_columns = False  # whether it has all the methods for lone columns

    @abstractmethod
    def __init__(self, data: Container) -> None: ...

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @property
    def n_columns(self) -> int:
        return self.shape[1]

    @cached_property
    def is_short(self) -> bool:
        """Whether copying a column costs less than a call to its library, and all would fit."""
        return self.n_rows < _SHORT and is_within_limit(8 * self.n_rows * self.n_columns, "cpu")

    @cached_property
    def positions(self) -> dict[Hashable, list[int]]:
        """The columns that have each name."""
        found: dict[Hashable, list[int]] = {}
        for j, name in enumerate(self.names or ()):
            found.setdefault(name, []).append(j)
        return found

    def label(self, j: int) -> str:
        """A column, as messages name it."""
        if self.names is None or (self.is_column and self.names[0] in (None, "")):
            return f"column {j}"
        return f"column {self.names[j]!r}"

    def key(self, j: int) -> Hashable:
        """A column, as arguments name it: by its label, or in an array by its position."""
        return j if self.names is None else self.names[j]

    def map_columns(self, task: Callable[[int], Result], columns: Sequence[int]) -> list[Result]:
        """The table's library mostly lets go of the GIL, so a long column gets a thread."""
        if not len(columns):
            return []
        at_once = len(columns) if self.n_rows > _THREADED else 1
        return fold(lambda j: [task(j)], operator.iadd, columns, at_once)

    def groups(self, columns: list[int]) -> list[list[int]]:
        """Split columns into those that may be in memory together."""
        return [columns] if columns else []

    # In

    @abstractmethod
    def kind(self, j: int) -> Kind: ...

    @abstractmethod
    def values(self, j: int) -> Array:
        """A numeric column. Missing cells are NaN, or masked among integers."""

    @abstractmethod
    def is_exact(self, j: int) -> bool:
        """Whether `values` gives this column with no rounding, so it can be coded from them."""

    @abstractmethod
    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        """Any other column as codes (-1 where missing) and their labels, in any order."""

    def factorize_in_place(self, j: int) -> tuple[Array, np.ndarray]:
        """Return what `factorize` does, with the codes left where the table's library made them."""
        return self.factorize(j)

    @abstractmethod
    def missing_mask(self, j: int) -> Array:
        """Which cells of a column are missing, on the table's own device."""

    def is_float(self, j: int) -> bool:
        """Whether `values` gives this column exactly, as floats."""
        return self.is_exact(j) and self.values(j).dtype.kind == "f"

    def dtype_of(self, j: int) -> np.dtype:
        """Return the type in which `values` gives a numeric column, unless all is missing."""
        return self.values(j).dtype

    def declared_types(self) -> Sequence[object]:
        """Return the types of a frame's columns, as its library gives them."""
        return list(self.native.schema.types if self.library == "pyarrow" else self.native.dtypes)

    def time_type(self, j: int) -> TimeType | None:
        """What a column's type says of its points in time. Objects say nothing."""
        return None

    def drop_missing_rows(self, columns: Sequence[int]) -> Container:
        """The rows that are whole in these columns, if the library has a fast way. Else None."""
        return None

    def declared_order(self, j: int) -> list[Hashable] | None:
        """The categories of a column whose type puts them in order."""
        return None

    @property
    def number_type(self) -> np.dtype | None:
        """NumPy's type of number that all columns have, however they lie in memory."""
        return None if (block := self.block()) is None else block.dtype

    def block(self) -> Array | None:
        """The whole table, if it lies in memory as one array of numbers, or is short and could."""
        return None

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    def take_sorted(self, rows: np.ndarray) -> Self:
        """Return a few ascending rows, only to be read, at a cost that no other row adds to."""
        return self.take(rows)

    def copy_rows(self, rows: np.ndarray) -> "Table":
        """Return rows in memory of their own, as a reader may fill one buffer again and again."""
        return self.take(rows)

    def take_column(self, j: int, rows: Array) -> Container:
        """Return these rows of one column in its own type, indexed by position."""
        return self.column(j).reindex(to_host(rows)).native

    def arrow_text(self, j: int) -> "ArrowText | None":
        """Return a column whose labels the `text` op is to read from their bytes, or else None."""
        return None

    def text_column(self, j: int) -> "TextColumn | None":
        """Return a column that Arrow or polars holds as plain text, or else None."""
        return None

    def float_types(self) -> Mapping[int, Hashable]:
        """Return the types of the float columns that `from_plain` gives back from `values`."""
        return {}

    def shares_library(self, other: "Table") -> bool:
        """Whether the two are of one library, so that their columns can be joined."""
        return self.library == other.library

    def shares_schema(self, others: Sequence["Table"]) -> bool:
        """Whether they are all known to concatenate with no change of type."""
        if not all(map(self.shares_library, others)) or (schema := self._schema()) is None:
            return False
        return all(other._schema() == schema for other in others)

    def _schema(self) -> object:
        """Return the columns' names and types, or None if the types do not tell what they hold."""
        return self.native.schema

    def index_as_columns(self) -> tuple["Table", dict[Hashable, Hashable]]:
        """Return the table with its index's named levels as columns, and each one's old name."""
        return self, {}

    def matrix(
        self, columns: Sequence[int] | None = None, near: np.ndarray | float | None = None
    ) -> Matrix:
        if (block := self.block()) is not None:
            return Matrix.of(block if columns is None else self._part_of(block, columns), near)
        columns = range(self.n_columns) if columns is None else columns
        self._require_numbers(columns)
        if self.n_rows <= _LONG:
            read = self.values if self.n_rows < _SHORT else self._for_ops
            return Matrix.of(tuple(map(read, columns)), near)
        return Matrix.of(tuple(self.map_columns(self._for_ops, columns)), near)  # nulls mean a copy

    def _require_numbers(self, columns: Sequence[int]) -> None:
        for j in columns:
            if (kind := self.kind(j)) != "numeric":
                held = "text or categories" if kind == "text" else "dates or other values"
                raise ValueError(
                    f"{self.label(j)} holds {held}, and this step needs numbers: "
                    "convert or encode the column, or leave it out"
                )

    def _for_ops(self, j: int) -> Array:
        """Return a long column's `values`, or the same numbers in a form that ops read sooner."""
        return self.values(j)

    def _part_of(self, block: Array, columns: Sequence[int]) -> Array | tuple[np.ndarray, ...]:
        if not isinstance(block, np.ndarray):
            return block[:, list(columns)]
        if self.is_short and len(columns) and type(block) is np.ndarray:
            return block.T[list(columns)].T  # columnar, as the views of a long table are
        return tuple(block[:, j] for j in columns)

    @contextmanager
    def numbers(
        self,
        work: float = 1,
        *,
        columns: Sequence[int] | None = None,
        allow_missing: bool = False,
        near: np.ndarray | float | None = None,
    ) -> Iterator[Matrix]:
        """The numbers, on the back end that suits `work` multiply-adds a cell.

        Ops check cells as they read them. If one meets a bad cell, this names its column.
        A fitted estimator says what values it expects each column to be `near`: see `Matrix.of`.
        """
        with placed(self.matrix(columns, near), work) as X:
            try:
                yield X
            except NotFiniteError as error:
                cause = self._bad_column(moments(X), columns, allow_missing)
                raise ValueError(cause or str(error)) from None

    def summary(
        self,
        X: Matrix,
        *,
        columns: Sequence[int] | None = None,
        allow_missing: bool = False,
        for_squares: bool = True,
    ) -> Moments:
        """The moments of this table's `numbers`, which are checked on the way."""
        return self.checked(moments(X), columns, allow_missing, for_squares)

    def checked(
        self,
        summary: Moments,
        columns: Sequence[int] | None,
        allow_missing: bool,
        for_squares: bool,
    ) -> Moments:
        """Return some columns' moments, or raise an error that names a bad one."""
        if cause := self._bad_column(summary, columns, allow_missing, for_squares):
            raise ValueError(cause)
        return summary

    def _bad_column(
        self,
        summary: Moments,
        columns: Sequence[int] | None,
        allow_missing: bool,
        for_squares: bool = True,
    ) -> str | None:
        faults = {
            "has infinite values": (summary.low == -np.inf) | (summary.high == np.inf),
            "has missing values (NaN), which this step cannot skip: fill them with an imputer, "
            "or drop those rows": (summary.n_values < self.n_rows) & (not allow_missing),
        }
        if for_squares:
            faults["has values too large to square in float64: rescale it"] = ~(
                summary.squares < np.inf
            )
        else:
            with np.errstate(invalid="ignore"):  # infinity is reported above
                half_range = summary.high / 2 - summary.low / 2
            faults["spans more than float64 holds: rescale it"] = half_range > _HALF_MAX
        if for_squares and (summary.squares < _LEAST_SQUARES).any():
            with np.errstate(invalid="ignore", over="ignore"):
                tiny = (summary.squares < _LEAST_SQUARES) & ~summary.is_constant
            faults["has values too small to square in float64: rescale it"] = tiny
        for fault, found in faults.items():
            if found.any():
                j = int(found.argmax())
                return f"{self.label(j if columns is None else columns[j])} {fault}"
        return None

    # Lone columns

    def column(self, j: int) -> "Table":
        """Return a lone column on the host, indexed by position."""
        raise NotImplementedError

    def from_plain(self, values: np.ndarray, zone: object = None) -> "Table":
        """Return a plain column as a lone one of this table's library."""
        raise NotImplementedError

    def from_labels(self, labels: np.ndarray, levels: list[str], is_ordered: bool) -> "Table":
        """Return plain text as a lone column of this library's type for categories."""
        return self.from_plain(labels)

    def from_columns(self, columns: Sequence["Table"], names: Sequence[Hashable]) -> Container:
        """Return lone columns of this library side by side, on this table's device."""
        raise NotImplementedError

    @property
    def dtype(self) -> Any:
        """The library's own type for a lone column."""
        return self.native.dtype

    @property
    def zone(self) -> object:
        """The time zone of a lone column, or None."""
        return None

    def levels(self) -> list[Hashable] | None:
        """Return the labels of a lone column of categories, or None for any other."""
        return None

    @cached_property
    def missing(self) -> np.ndarray:
        """The mask of a lone column's missing cells."""
        return self.missing_mask(0)

    @cached_property
    def plain(self) -> np.ndarray:
        """A lone column as a plain one."""
        if self.is_exact(0):
            values = self.values(0)
            return cells.unmasked(values) if values.dtype.kind == "f" else values
        values = self._to_plain()
        return cells.in_numpy_type(values, self.missing) if values.dtype == object else values

    def _to_plain(self) -> np.ndarray:
        """Return a lone column that is not `is_exact` as times or objects."""
        raise NotImplementedError

    @cached_property
    def family(self) -> str:
        """What a lone column holds, in the words of a message."""
        if self.zone:
            return "times with a zone"
        if self.plain.dtype != object:
            return _FAMILIES[self.plain.dtype.kind]
        types = set(map(type, self.plain[~self.missing]))
        if types == {Decimal}:
            return "numbers"
        return "text" if any(issubclass(kind, str) for kind in types) else "other values"

    def codes(self) -> np.ndarray:
        """Return a small number for each value of a lone column. Missing cells may get any."""
        if self.is_exact(0):
            return cells.number_codes(np.ma.getdata(self.plain), self.missing)
        return np.maximum(self._label_codes(), 0, dtype=np.int64)

    def _label_codes(self) -> np.ndarray:
        return self.factorize(0)[0]

    def equal_cells(self, other: "Table") -> np.ndarray:
        """Compare two lone columns of one type, in which no cell is missing."""
        return np.asarray(self.native == other.native, bool)

    def reindex(self, rows: np.ndarray) -> "Table":
        """Return these rows of a lone column, indexed by position. Row -1 is a missing cell."""
        raise NotImplementedError

    # Out

    def array(self, values: Array) -> Array:
        """A result as an array, on the device that the table came from."""
        return to_host(values)

    def to_native(self) -> Container:
        """This table as a result."""
        return self.native

    @abstractmethod
    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        """A result with rows of its own: a frame of this library, or for arrays a dict."""

    @abstractmethod
    def like(self, values: Array, names: Sequence[Hashable]) -> Container:
        """New columns for the same rows."""

    def square(self, values: Array, columns: Sequence[int] | None = None) -> Container:
        """Return a result with a row and a column for each of these columns. None is all."""
        names = self.names or []
        return self.like(values, [names[j] for j in columns] if names and columns else names)

    @abstractmethod
    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Container:
        """The table with new values in some columns (None is all), and the others as they are."""

    @abstractmethod
    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        """These parts side by side, for the same rows. The names default to the table's own."""

    @abstractmethod
    def with_numbers(self, j: int, values: Array) -> Part:
        """A numeric column, from what `values` would give. See `filling.filled`."""

    @abstractmethod
    def with_labels(self, j: int, where: Array, labels: np.ndarray) -> Part:
        """Any other column, with one label for all these rows or one each. See `filling.filled`."""

    def with_codes(self, j: int, where: Array, new: Categorical) -> Part:
        """Return `with_labels` for labels that a code for every row picks."""
        where = to_host(where)
        return self.with_labels(j, where, new.labels[to_host(new.codes)[where]])

    @abstractmethod
    def typed(self, values: Array, origin: np.ndarray) -> Self:
        """New rows in this table's column types, from numbers relative to `origin`."""

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Container:
        """These rows and then the others', as a new container."""

    def with_index(self, frame: Container, later: Sequence["Table"]) -> Container:
        """Return a new frame of these rows and then the `later` tables', labelled as they are."""
        return frame

    def with_merged_index(
        self,
        frame: Container,
        added: Sequence[tuple["Table", np.ndarray | slice]],
        levels: Mapping[Hashable, Hashable],
    ) -> Container:
        """Label a new frame of these rows and then some of other tables'.

        `levels` gives the columns that came from `index_as_columns`, and their names as levels.
        """
        return frame

    def as_objects(self, labels: np.ndarray) -> np.ndarray:
        """Return labels as the objects that this library gives for such cells."""
        return cells.objects(labels)

    def written(self, parts: Sequence[np.ndarray], rows: np.ndarray) -> Part:
        """Return these rows of some numbers and text laid end to end, as a column of text.

        Only a library that holds no objects has it. It writes digits that read back exactly.
        """
        raise NotImplementedError

    def narrowed(self, tolerance: float) -> Container:
        """Return the table in its smallest types: see `shrink`."""
        raise TypeError(f"shrink takes pandas, polars and pyarrow frames, not {self.library}'s")

    def saved(self) -> tuple[str, object]:
        """Return the arguments of `restore_table`. What has no exact plain form stays as it is."""
        return "native", self.native

    def require_rows(self, least: int, step: str) -> None:
        if self.n_rows < least:
            raise ValueError(
                f"{step} needs at least {least} rows, and the table has {self.n_rows} "
                f"({self.n_rows} sample{'s' if self.n_rows > 1 else ''})"
            )
