"""The distinct values of each column, and how often each occurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cuprep.accumulators.census import Censuses
from cuprep.accumulators.driver import Accumulator, gather
from cuprep.data import Table, cells
from cuprep.data.categories import UNKNOWN, positions_among
from cuprep.data.coded_columns import unknown_labels
from cuprep.data.filling import float_columns
from cuprep.data.labels import union_labels
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.by_column import map_batches, nonzero_by_row, sorted_rows
from cuprep_kernels.runtime.matrix import NotFiniteError
from cuprep_kernels.runtime.together import to_host_together

_MOST_COUNTS = 2**22  # of one column of a partitioned source, which the client holds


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
    # For a mode or a median alone, floats are sorted rather than coded, a declared order is
    # ignored, and a partitioned source may have only so many distinct values.
    for_centres: bool = False
    schema: Table | None = None  # whose kinds the columns must have in each batch

    def update(self, batch: Source) -> TableCounts:
        table, columns = batch.table, self.columns or range(batch.table.n_columns)
        if batch.is_part:
            self._check_kinds(table)
        if self.schema is not None:
            batch.require_declared(self.schema, columns)
        floats = float_columns(table, columns) if self.for_centres and batch.weight is None else []
        found = _by_sorting(batch, floats) if floats else {}
        if others := [j for j in columns if j not in found]:
            found |= self._by_coding(batch, others if floats else self.columns)
        names = list(map(table.label, columns))
        return TableCounts(table.n_rows, names, [found[j] for j in columns])

    def _by_coding(self, batch: Source, columns: Positions) -> dict[int, CategoryCounts]:
        found = batch.codes(columns)
        weights = batch.weights(backend_of(found.codes))
        counts = found.counts(weights) if self.counted else None
        return {
            j: CategoryCounts(
                cells.plain(found.labels[c]),
                found.has_missing[c],
                counts[c] if counts else None,
                None if self.for_centres else _declared_order(batch.table, j),
            )
            for c, j in enumerate(found.columns)
        }

    def collect(self, source: Source) -> TableCounts:
        if source.is_scan and source.is_streamed and source.weight is None and not self.for_centres:
            return self._by_census(source)
        return source.reduce(self.update, self._merge_partitions, self.reads)

    def _by_census(self, source: Source) -> TableCounts:
        """Labels stay in their own library until all batches are merged, which is far quicker."""
        columns = self.columns or range(source.table.n_columns)
        n_rows, censuses = gather(Censuses(columns), source)
        names, found = list(map(source.table.label, columns)), []
        for name, census in zip(names, censuses, strict=True):
            if census is None:
                raise TypeError(f"{name} holds cells that are not single values")
            with Source(census.as_table(name), weight=census.counts) as distinct:
                (each,) = self._by_coding(distinct, None).values()
            counts = None if each.counts is None else each.counts.astype(np.int64)
            found.append(each._replace(counts=counts))
        return TableCounts(n_rows, names, found)

    def _merge_partitions(self, earlier: TableCounts, later: TableCounts) -> TableCounts:
        state = self.merge(earlier, later)
        for c, each in enumerate(state.columns if self.for_centres else ()):
            require_countable(len(each.labels), state.label(c))
        return state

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


def require_countable(n_counts: int, label: str) -> None:
    if n_counts > _MOST_COUNTS:
        raise ValueError(
            f"{label} has over {_MOST_COUNTS:,} distinct values, too many to count in batches: "
            "choose another strategy for it, or leave it out with columns="
        )


def _by_sorting(batch: Source, floats: list[int]) -> dict[int, CategoryCounts]:
    """Floats are often mostly distinct, and then coding them is far slower."""
    table, block = batch.table, batch.table.block()
    types = [(table.values(j) if block is None else block).dtype for j in floats]

    def count(columns: list[int], floats: Array) -> list[CategoryCounts]:
        xp, values, length = namespace(floats), sorted_rows(floats), floats.shape[1]
        is_first = values == values
        is_first[:, 1:] &= values[:, 1:] != values[:, :-1]
        firsts, n_values = xp.flatnonzero(is_first), length - nonzero_by_row(values != values)
        firsts, distinct = to_host_together(firsts, values.take(firsts))
        if np.isinf(distinct).any():
            raise NotFiniteError("the table has infinite values")
        found, bounds = [], firsts.searchsorted(np.arange(len(columns) + 1) * length)
        for i, (c, n) in enumerate(zip(columns, n_values.tolist(), strict=True)):
            own, dtype = slice(*bounds[i : i + 2]), np.promote_types(types[c], "f4")
            labels = np.add(distinct[own], 0.0, dtype=dtype)  # the two zeros tie
            counts = np.diff(np.concatenate([[0], firsts[own], [i * length + n]]))
            counts[0] = length - n
            found.append(CategoryCounts(labels, n < length, counts))
        return found

    X = batch.numbers(unless_all(table, floats))
    return dict(zip(floats, map_batches(count, X, range(len(floats))), strict=True))


def _declared_order(table: Table, j: int) -> np.ndarray | None:
    order = table.declared_order(j)
    return None if order is None else cells.plain(cells.objects(order))
