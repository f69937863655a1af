"""What a fit or a plan reads: batches of `(X, y, weight)`, as often as it asks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar

import numpy as np

from cuprep.data.coded_columns import CodedColumns, code_table
from cuprep.data.marked import marked
from cuprep.data.selection import aligned_column
from cuprep.data.table import Table
from cuprep.data.types import ColumnLike
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_backend

Result = TypeVar("Result")


class Source:
    """A table in memory, which is its own only batch. Other sources are subclasses.

    `table` gives the columns' names and kinds. Only a batch's table has cells to read.
    """

    is_part = False  # of a larger source, which declares column types that its cells may belie

    def __init__(
        self, table: Table, y: ColumnLike | None = None, weight: ColumnLike | None = None
    ) -> None:
        self.table, self.y, self.weight = table, y, weight
        self.read_in_fit: dict[int, Any] = {}  # columns that a fit has parsed, for its plan to take
        self._open = ExitStack()
        self._numbers: dict[tuple[int, ...] | None, Matrix] = {}
        self._codes: dict[tuple[int, ...] | None, CodedColumns] = {}

    @contextmanager
    def opened(self) -> Iterator[Self]:
        """Keep what `numbers` and `codes` give for the block, so that data is uploaded once."""
        with self._open:
            yield self

    @property
    def schema(self) -> Table:
        """A table in memory that has the source's column types."""
        return self.table

    def reduce(
        self, task: Callable[["Source"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Return `task` of each batch, merged in the order of the rows. This is one pass."""
        return task(self)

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
            placed = self.table.numbers(
                work, columns=columns, allow_missing=allow_missing, near=near
            )
            self._numbers[key] = self._open.enter_context(placed)
        return self._numbers[key]

    def codes(self, columns: Sequence[int] | None = None) -> CodedColumns:
        """Return these columns of a batch as codes and labels."""
        if (key := _key(columns)) not in self._codes:
            self._codes[key] = self._open.enter_context(code_table(self.table, columns))
        return self._codes[key]

    def weights(self, backend: str) -> Array | None:
        """Return a batch's weights as float64 on this back end, or None if all rows weigh 1."""
        if self.weight is None:
            return None
        matrix = aligned_column(self.table, self.weight, "sample_weight").matrix(near=0.0)
        weights = to_backend(dense(matrix)[:, 0].astype(np.float64), backend)
        if not bool(((weights >= 0) & (weights < np.inf)).all()):
            raise ValueError("sample_weight must hold finite numbers of at least 0")
        return weights

    def read_as_missing(self, marker: object) -> None:
        """Make cells that equal `marker` count as missing from now on."""
        self.table = marked(self.table, marker)

    def require_in_memory(self, what: str, advice: str, error: type[Exception] = TypeError) -> None:
        """Raise "<what>, and X is a Dask collection: <advice>" unless all rows are at hand."""


def _key(columns: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if columns is None else tuple(columns)
