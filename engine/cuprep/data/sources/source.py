"""What a fit or a plan reads: batches of `(X, y, weight)`, as often as it asks."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from numbers import Real
from types import TracebackType
from typing import Any, Self, TypeVar

import numpy as np

from cuprep.data import as_table
from cuprep.data.coded_columns import CodedColumns, code_table
from cuprep.data.marked import marked
from cuprep.data.nominal import coded
from cuprep.data.relabelled import relabelled
from cuprep.data.selection import aligned_column
from cuprep.data.table import Table
from cuprep.data.targets import Classes, classes_of, classes_of_partition
from cuprep.data.types import ColumnLike, Positions
from cuprep_kernels.factorize import Coded
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

Result = TypeVar("Result")

NO_WEIGHT = "sample_weight must have at least one weight that is not zero"


class Source:
    """A table in memory, which is its own only batch. Other sources are subclasses.

    `table` gives the columns' names and kinds. Only a batch's table has cells to read.
    """

    is_part = False  # of a larger source, which declares column types that its cells may belie
    is_streamed = False  # whether each pass reads the rows anew, and so should do all that it can
    is_in_memory, is_scan = True, False
    strata: object = None  # a column's name or a value for each row, for a stratified sample
    # After `read_as_missing`, passes note the columns in which some part has integers past 2**53.
    large_integers: Set[int] = frozenset()

    def __init__(
        self, table: Table, y: ColumnLike | None = None, weight: ColumnLike | None = None
    ) -> None:
        self.table, self.y, self.weight = table, y, weight
        self.read_in_fit: dict[int, Any] = {}  # columns that a fit has parsed, for its plan to take
        self._open = ExitStack()
        self._numbers: dict[tuple[int, ...] | None, Matrix] = {}
        self._moments: dict[tuple[int, ...] | None, Moments] = {}
        self._codes: dict[tuple[int, ...] | None, CodedColumns] = {}
        self._raw_codes: Coded | None = None

    def __enter__(self) -> Self:
        """Keep what `numbers` and `codes` give for the block, so that data is uploaded once."""
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        at: TracebackType | None,
    ) -> None:
        self._open.__exit__(kind, error, at)

    @property
    def schema(self) -> Table:
        """A table in memory that has the source's column types."""
        return self.table

    def reduce(
        self,
        task: Callable[["Source"], Result],
        merge: Callable[[Result, Result], Result],
        reads: Positions = None,
    ) -> Result:
        """Return `task` of each batch, merged in the order of the rows. This is one pass.

        The task may look only at the cells of the columns that it `reads`.
        """
        return task(self)

    @property
    def head(self) -> Table:
        """A table in memory that starts with the source's first rows."""
        return self.table

    def take(self, rows: np.ndarray) -> Table:
        """Return some ascending rows in memory. This is one pass."""
        return self.table.take(rows)

    def tables(self) -> Iterator[Table]:
        """Yield each batch in turn, here. This is one pass, for work that cannot be merged."""
        yield self.table

    def derived(
        self, function: Callable[["Source"], Array], labels: Sequence[str], reads: Positions = None
    ) -> "Source":
        """Return a source of the numbers that `function` makes of each batch, row for row."""
        return Source(relabelled(as_table(function(self)), labels))

    def numbers(
        self,
        columns: Sequence[int] | None = None,
        work: float = 1,
        *,
        allow_missing: bool = True,
        near: np.ndarray | float | None = None,
    ) -> Matrix:
        """Return these columns for the ops. The first call settles the rest: see `Table.numbers`.

        Of a source with several batches, only the ops that have an `across` entry take them.
        """
        if (key := _key(columns)) not in self._numbers:
            placed = self._open_numbers(
                work, columns=columns, allow_missing=allow_missing, near=near
            )
            self._numbers[key] = self._open.enter_context(placed)
        return self._numbers[key]

    def _open_numbers(self, work: float, **options: Any) -> AbstractContextManager[Matrix]:
        return self.table.numbers(work, **options)

    def moments(self, columns: Sequence[int] | None) -> Moments:
        """Return the moments of these columns' `numbers`. All who ask share one pass."""
        if (key := _key(columns)) not in self._moments:
            self._moments[key] = moments(self.numbers(columns))
        return self._moments[key]

    def summary(
        self,
        columns: Sequence[int] | None = None,
        *,
        allow_missing: bool = False,
        for_squares: bool = True,
    ) -> Moments:
        """Return `moments`, checked as by `Table.summary`."""
        return self.table.checked(self.moments(columns), columns, allow_missing, for_squares)

    def codes(self, columns: Sequence[int] | None = None) -> CodedColumns:
        """Return these columns of a batch as codes and labels."""
        if (key := _key(columns)) not in self._codes:
            self._codes[key] = self._open.enter_context(code_table(self.table, columns))
        return self._codes[key]

    def has_codes(self, columns: Sequence[int] | None) -> bool:
        """Return whether `codes` has these columns at hand, as it does after a fit."""
        return _key(columns) in self._codes

    def raw_codes(self, work: float, columns: slice = slice(None)) -> Coded:
        """Return `codes` in which infinity is a label too. Those of all columns are kept."""
        if (kept := self._raw_codes) is not None:
            return Coded(kept.codes[columns], kept.labels[columns])
        chosen = None if columns == slice(None) else range(self.table.n_columns)[columns]
        found = self._open.enter_context(coded(self.table, work=work, columns=chosen))
        self._raw_codes = None if chosen else found
        return found

    def portable(self, values: Array) -> Array:
        """Return a batch's array on the host if it may travel, and otherwise where it lies."""
        return to_host(values) if self.is_part else values

    @cached_property
    def classes(self) -> Classes:
        """A batch's `y` as classes. Give the merged labels of all to `require_few_classes`."""
        read = classes_of_partition if self.is_part else classes_of
        with read(aligned_column(self.table, self.y, "y")) as classes:
            return classes

    def row_values(self, task: Callable[["Source"], Array], backend: str) -> Array:
        """Return `task` of each batch, a value for each row, as ops take it beside `numbers`."""
        return to_backend(task(self), backend)

    def weights(self, backend: str) -> Array | None:
        """Return a batch's weights as float64 on this back end, or None if all rows weigh 1."""
        if self.weight is None:
            return None
        return to_backend(self._weights, backend)

    @cached_property
    def _weights(self) -> Array:
        given = self.weight
        given = np.full(self.table.n_rows, given) if isinstance(given, Real) else given
        matrix = aligned_column(self.table, given, "sample_weight").matrix(near=0.0)
        weights = dense(matrix)[:, 0].astype(np.float64, copy=False)
        total = float(weights.sum())
        if not (total < np.inf and weights.min() >= 0):
            raise ValueError("sample_weight must hold finite numbers of at least 0")
        if not (total or self.is_part):
            raise ValueError(NO_WEIGHT)
        return weights

    def read_as_missing(self, marker: object) -> None:
        """Make cells that equal `marker` count as missing from now on."""
        self.table = marked(self.table, marker)

    def require_declared(self, schema: Table, columns: Sequence[int]) -> None:
        """Refuse a batch whose objects are not of the kind that its source's schema declares."""
        table = self.table
        for j in columns if self.is_part else ():
            if table.kind(j) != schema.kind(j) and not table.missing_mask(j).all():
                raise TypeError(
                    f"{table.label(j)} holds numbers or times as objects: give it a type with "
                    "astype"
                )

    def prefer_memory(self) -> None:
        """Make a scan load the columns that are asked for from now on, and not stream them."""


def _key(columns: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if columns is None else tuple(columns)
