"""A host frame on its way to a result on the GPU. Each step's new columns stay on the card."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow_text import ArrowText
from cuprep.data.adapters.card import CardTable
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.table import Categorical, Kind, NativeColumn, Part, Table, TimeType
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, is_on_gpu
from cuprep_kernels.runtime.transfer import concat, to_host, upload


class Held(NamedTuple):
    """A column of a host frame, or of an array on the card."""

    table: Table
    j: int


def _held(values: Array) -> Held:
    return Held(ArrayTable(values[:, None]), 0)


class HeldTable(CardTable):
    """It is its own container, which only cuprep's steps are given. It keeps no index."""

    library, is_column = "held", False

    def __init__(self, columns: Sequence[Held], names: Sequence[Hashable], n_rows: int) -> None:
        self._columns, self.names, self.shape = list(columns), list(names), (n_rows, len(columns))
        self.gpu_data = gpu.current().xp.empty(1, np.uint8)
        self._uploaded: dict[int, Array] = {}

    @classmethod
    def of(cls, table: Table) -> Self:
        columns = range(table.n_columns)
        return cls([Held(table, j) for j in columns], list(map(table.key, columns)), table.n_rows)

    @property
    def native(self) -> Table:
        return HeldTable(self._columns, self.names, self.n_rows)  # with no marker

    def kind(self, j: int) -> Kind:
        table, k = self._columns[j]
        return table.kind(k)

    def is_exact(self, j: int) -> bool:
        table, k = self._columns[j]
        return table.is_exact(k)

    def dtype_of(self, j: int) -> np.dtype:
        table, k = self._columns[j]
        return table.dtype_of(k)

    def values(self, j: int) -> Array:
        if j not in self._uploaded:
            table, k = self._columns[j]
            values = table.values(k)
            stays = np.ma.isMaskedArray(values) and not cells.fits_float(values)
            self._uploaded[j] = values if stays else self.array(cells.unmasked(values))
        return self._uploaded[j]

    @cached_property
    def _block(self) -> Array | None:
        """A whole array on the card needs no copy, and a whole frame of floats one transfer."""
        table, dtype = self._columns[0].table, self.number_type
        if dtype is not None and self._columns == HeldTable.of(table)._columns:
            if table.gpu_data is not None:
                return table.block()
            if dtype in (np.float32, np.float64):
                self._uploaded.update(enumerate((block := upload(table.matrix())).T))
                return block
        return super()._block

    def missing_mask(self, j: int) -> Array:
        """That of text stays on the host, where the text is filled."""
        table, k = self._columns[j]
        return cells.missing_mask(self.values(j)) if self.is_exact(j) else table.missing_mask(k)

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        table, k = self._columns[j]
        return table.factorize(k)

    def arrow_text(self, j: int) -> ArrowText | None:
        table, k = self._columns[j]
        return table.arrow_text(k)

    def declared_types(self) -> Sequence[object]:
        return [
            table.dtype if table.names is None or table.is_column else table.declared_types()[k]
            for table, k in self._columns
        ]

    def time_type(self, j: int) -> TimeType | None:
        table, k = self._columns[j]
        return table.time_type(k)

    def declared_order(self, j: int) -> list[Hashable] | None:
        table, k = self._columns[j]
        return table.declared_order(k)

    def take(self, rows: Array) -> Self:
        taken: dict[int, Table] = {}
        for table, _ in self._columns:
            if id(table) not in taken:
                taken[id(table)] = table.take(rows)
        columns = [Held(taken[id(table)], k) for table, k in self._columns]
        return type(self)(columns, self.names, len(rows))

    def take_column(self, j: int, rows: Array) -> Held:
        table, k = self._columns[j]
        return Held(table.take(rows), k)

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Table:
        columns = [column for part in parts for column in self._columns_of(part)]
        return HeldTable(columns, self.names if names is None else names, self.n_rows)

    def _columns_of(self, part: Part) -> list[Held]:
        if isinstance(part, int):
            return [self._columns[part]]
        if isinstance(part, NativeColumn):
            return [part.series]
        if isinstance(part, Categorical):
            if (labels := cells.tightened(part.labels)).dtype.kind in "fiub":
                return [_held(self.array(labels)[self.array(part.codes)])]
            return [_held(labels[to_host(part.codes)])]
        return HeldTable.of(ArrayTable(self.array(part)))._columns

    def with_numbers(self, j: int, values: Array) -> Part:
        if not is_on_gpu(values):
            return NativeColumn(_held(values))
        whole, missing = self._in_own_type(j, values)
        return NativeColumn(_held(whole if missing is None else values))

    def with_labels(self, j: int, where: Array, labels: np.ndarray) -> Part:
        table, k = self._columns[j]
        column = table.assemble([table.with_labels(k, to_host(where), labels)], ["x"])
        return NativeColumn(Held(type(table)(column), 0))

    def _of_numbers(self, columns: Sequence[Array]) -> Self:
        return type(self)(list(map(_held, columns)), self.names, len(columns[0]))

    def concat(self, others: Sequence[Self]) -> Table:
        columns = (
            [self._joined(j, others) for j in range(self.n_columns)] if others else self._columns
        )
        return HeldTable(columns, self.names, sum(table.n_rows for table in (self, *others)))

    def _joined(self, j: int, others: Sequence[Self]) -> Held:
        if self.kind(j) == "numeric":
            parts = [table.values(j) for table in (self, *others)]
            if all(map(is_on_gpu, parts)):
                return _held(concat(parts))
        first, *rest = (table.column(k) for table, k in (x._columns[j] for x in (self, *others)))
        return Held(type(first)(first.concat(rest)), 0)
