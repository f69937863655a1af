"""The distinct values of each column, and how often each occurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cuprep.accumulators.driver import Accumulator
from cuprep.data import Table, cells
from cuprep.data.categories import UNKNOWN, positions_among
from cuprep.data.coded_columns import unknown_labels
from cuprep.data.labels import union_labels
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.runtime.arrays import backend_of


class CategoryCounts(NamedTuple):
    """The values of one column."""

    labels: np.ndarray  # sorted
    has_missing: bool
    counts: np.ndarray | None  # of missing cells and then of each label, if they were wanted
    order: np.ndarray | None = None  # that the column's type declares

    def merge(self, other: "CategoryCounts", name: str = "a column") -> "CategoryCounts":
        (labels, places), counts = union_labels(self.labels, other.labels), None
        if self.counts is not None and other.counts is not None:
            counts = np.zeros(len(labels) + 1, np.result_type(self.counts, other.counts))
            for own, at in zip((self.counts, other.counts), places, strict=True):
                np.add.at(counts, np.append(0, at + 1), own)
        has_missing = self.has_missing or other.has_missing
        return CategoryCounts(labels, has_missing, counts, self._order_with(other, name))

    def among(self, known: np.ndarray) -> "CategoryCounts":
        """Return the counts without any label that is not `known`."""
        is_kept = positions_among(self.labels, known) != UNKNOWN
        counts = None if self.counts is None else self.counts[np.append(True, is_kept)]
        return CategoryCounts(self.labels[is_kept], self.has_missing, counts)

    def _order_with(self, other: "CategoryCounts", name: str) -> np.ndarray | None:
        if not (len(self.labels) and len(other.labels)):
            return self.order if len(self.labels) else other.order
        if self.order is None or other.order is None:
            return None
        shorter, longer = sorted((self.order, other.order), key=len)
        remaining = iter(longer)
        if not all(label in remaining for label in shorter):
            raise ValueError(
                f"the parts of {name} declare different orders of categories: give them one type"
            )
        return longer


class TableCounts(NamedTuple):
    """The values of some columns."""

    n_rows: int
    names: list[str]  # as messages give them
    columns: list[CategoryCounts]

    def label(self, c: int) -> str:
        return self.names[c]

    def unknown(self, c: int, positions: np.ndarray) -> list[object]:
        return unknown_labels(self.columns[c].labels, self.columns[c].has_missing, positions)


@dataclass(frozen=True)
class ValueCounts(Accumulator[TableCounts, TableCounts]):
    """Columns may be of any type. Infinity is refused."""

    columns: Positions = None
    counted: bool = True  # without counts, a batch takes one pass less
    kind: str | None = None  # that chose the columns, which each batch must bear out

    def update(self, batch: Source) -> TableCounts:
        table = batch.table
        if batch.is_part:
            self._check_kinds(table)
        found = batch.codes(self.columns)
        weights = batch.weights(backend_of(found.codes))
        columns = [
            CategoryCounts(
                cells.plain(found.labels[c]),
                found.has_missing[c],
                found.counts(c, weights) if self.counted else None,
                _declared_order(table, j),
            )
            for c, j in enumerate(found.columns)
        ]
        return TableCounts(table.n_rows, list(map(table.label, found.columns)), columns)

    def merge(self, earlier: TableCounts, later: TableCounts) -> TableCounts:
        columns = list(map(CategoryCounts.merge, earlier.columns, later.columns, earlier.names))
        return TableCounts(earlier.n_rows + later.n_rows, earlier.names, columns)

    def result(self, state: TableCounts) -> TableCounts:
        return state

    def save(self, state: TableCounts) -> tuple[object, ...]:
        """This holds every distinct value, so a fit keeps it only if it shows them anyway."""
        return state.n_rows, state.names, list(map(tuple, state.columns))

    def load(self, saved: Sequence[Any]) -> TableCounts:
        return TableCounts(saved[0], saved[1], list(map(CategoryCounts._make, saved[2])))

    def _check_kinds(self, table: Table) -> None:
        """The types that a collection declares say nothing of a column of objects."""
        chosen = set(self.columns or range(table.n_columns))
        for j in range(table.n_columns if self.kind else 0):
            if (table.kind(j) == self.kind) != (j in chosen) and not table.missing_mask(j).all():
                raise TypeError(
                    f"Dask's type for {table.label(j)} does not show whether it is {self.kind}: "
                    "name the columns to encode"
                )


def _declared_order(table: Table, j: int) -> np.ndarray | None:
    order = table.declared_order(j)
    return None if order is None else cells.plain(cells.objects(order))
