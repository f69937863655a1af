"""A scan as a `Table`, for a step that needs whole columns, or rows of its own choice."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cuprep.data import as_rows
from cuprep.data.marked import marked
from cuprep.data.sources.batches import n_bytes
from cuprep.data.sources.example_table import ExampleTable
from cuprep.data.sources.scan import Scan
from cuprep.data.table import Part, Table
from cuprep.data.types import Container
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    from cuprep.data.adapters.arrow_text import ArrowText
    from cuprep.data.adapters.text import TextColumn

_KEPT_SHARE = 0.25  # of `memory_limit`, for the columns that were read before the last


class ScanTable(ExampleTable):
    """It loads the columns or rows that are asked for, and all of them only if it must.

    Unless a step goes `by_columns`, and keeps none, all those that it asks for must fit together.
    """

    def __init__(self, data: Scan, marker: object = None, by_columns: bool = True) -> None:
        self.by_columns = by_columns
        self.scan, self.example, self._marker = data, data.schema, marker
        self.names, self.library = self.example.names, self.example.library
        self.is_column, self.holds_objects = self.example.is_column, self.example.holds_objects
        self._columns: dict[int, Table] = {}
        self._lock = threading.Lock()

    def _opened(self, rows: Container) -> Table:
        return marked(as_rows(rows), self._marker)

    @cached_property
    def whole(self) -> Table:
        return self._opened(self.scan.load())

    def _place(self, j: int) -> tuple[Table, int]:
        """Return a table in memory that has this column, and its position there."""
        if "whole" in vars(self) or self.names is None:
            return self.whole, j
        with self._lock:
            if j not in self._columns:
                self._make_room_for(j)
                self._columns[j] = self._opened(self.scan.load([j]))
            return self._columns[j], 0

    def _make_room_for(self, j: int) -> None:
        if not self.by_columns and self._columns:
            self.scan.require_room([*self._columns, j], self.n_rows)
            return
        room = working_bytes("cpu") * _KEPT_SHARE
        while sum(n_bytes(x.native) for x in self._columns.values()) > room:
            del self._columns[next(iter(self._columns))]

    @property
    def native(self) -> Any:
        return self.whole.native

    @cached_property
    def n_rows(self) -> int:
        return self.scan.count()

    def groups(self, columns: list[int]) -> list[list[int]]:
        return super().groups(columns) if "whole" in vars(self) else [[j] for j in columns]

    # What the types say

    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        return self.example.to_frame(columns)

    def square(self, values: Array, columns: Sequence[int] | None = None) -> Container:
        return self.example.square(values, columns)

    def as_objects(self, labels: np.ndarray) -> np.ndarray:
        return self.example.as_objects(labels)

    def written(self, parts: Sequence[np.ndarray], rows: np.ndarray) -> Part:
        return self.example.written(parts, rows)

    # One column

    def values(self, j: int) -> Array:
        table, j = self._place(j)
        return table.values(j)

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        table, j = self._place(j)
        return table.factorize(j)

    def missing_mask(self, j: int) -> Array:
        table, j = self._place(j)
        return table.missing_mask(j)

    def declared_order(self, j: int) -> list[Hashable] | None:
        if self.example.declared_order(j) is None:
            return None
        table, j = self._place(j)
        return table.declared_order(j)

    def arrow_text(self, j: int) -> "ArrowText | None":
        table, j = self._place(j)
        return table.arrow_text(j)

    def text_column(self, j: int) -> "TextColumn | None":
        table, j = self._place(j)
        return table.text_column(j)

    def column(self, j: int) -> Table:
        table, j = self._place(j)
        return table.column(j)

    def take_column(self, j: int, rows: Array) -> Container:
        table, j = self._place(j)
        return table.take_column(j, rows)

    # Some columns, or some rows

    def matrix(
        self, columns: Sequence[int] | None = None, near: np.ndarray | float | None = None
    ) -> Matrix:
        self.example.matrix(columns)  # which refuses text before any is loaded
        if columns is None or "whole" in vars(self) or self.names is None:
            return self.whole.matrix(columns, near)
        is_lone = len(columns) == 1
        table = (
            self._place(columns[0])[0] if is_lone else self._opened(self.scan.load(list(columns)))
        )
        return table.matrix(None, near)

    def take(self, rows: Array) -> Any:
        """Return these rows in memory, from one pass."""
        rows = to_host(rows)
        if "whole" in vars(self) or not len(rows):
            return (self.whole if len(rows) else self.example).take(rows)
        self.scan.require_room(None, len(rows))
        distinct, places = np.unique(rows, return_inverse=True)
        return self._opened(self.scan.take(distinct)).take(places)

    # All

    def like(self, values: Array, names: Sequence[Hashable]) -> Container:
        return self.whole.like(values, names)

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Container:
        return self.whole.replace_columns(columns, values)

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        chosen = [part for part in parts if isinstance(part, int)]
        if len(chosen) < len(parts) or names is None or self.names is None or not chosen:
            return self.whole.assemble(parts, names)
        table = self._place(chosen[0])[0] if len(chosen) == 1 else None
        if table is None or table.n_columns > 1:
            table = self._opened(self.scan.load(chosen))
        return table.assemble(range(len(chosen)), names)

    def with_numbers(self, j: int, values: Array) -> Part:
        return self.whole.with_numbers(j, values)

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        return self.whole.with_labels(j, where, labels)

    def typed(self, values: Array, origin: np.ndarray) -> Any:
        return self.whole.typed(values, origin)

    def concat(self, others: Sequence[Any]) -> Container:
        return self.whole.concat(others)

    def saved(self) -> tuple[str, object]:
        return self.whole.saved()
