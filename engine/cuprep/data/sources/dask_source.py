"""A Dask collection as a source, whose batches are its partitions."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from cuprep.data import as_rows, cells
from cuprep.data.marked import marked
from cuprep.data.sources.batches import joined
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from cuprep.data.sources.dask_scan import DaskScan
from cuprep.data.sources.lazy import can_hold_missing, with_text
from cuprep.data.sources.partitioned import PartitionedSource, on_batch
from cuprep.data.sources.source import Result, Source
from cuprep.data.table import Table
from cuprep.data.types import Container, Positions
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import Partitions
from cuprep_kernels.runtime.transfer import to_host


class DaskSource(PartitionedSource):
    table: DaskTable

    @property
    def schema(self) -> Table:
        return self.table.example

    @cached_property
    def _aligned(self) -> list[Sequence[object]]:
        """`y` and the weights, cut like the partitions. Counting their rows may take a pass."""
        absent = [None] * len(self.table.partitions.parts)
        return [
            absent if values is None else aligned_partitions(self.table, values, name)
            for values, name in ((self.y, "y"), (self.weight, "sample_weight"))
        ]

    def partitions(self, columns: Positions) -> Partitions[Table]:
        return self.table.partitions

    def reduce(
        self,
        task: Callable[[Source], Result],
        merge: Callable[[Result, Result], Result],
        reads: Positions = None,
    ) -> Result:
        rows = self.table if isinstance(self.table, _MarkedDaskTable) else self.table.partitions
        result = rows.reduce(partial(on_batch, task), merge, *self._aligned)
        if result is None:
            raise ValueError("the table is empty: it has no rows (0 samples)")
        return result

    @property
    def head(self) -> Table:
        return DaskScan(self.table.native).schema

    def take(self, rows: np.ndarray) -> Table:
        ends = np.cumsum(self.table.sizes)
        shares = np.split(rows, rows.searchsorted(ends[:-1]))
        own = map(np.subtract, shares, ends - self.table.sizes)
        pieces = self.table.partitions.reduce(_rows_of, operator.add, list(own))
        return as_rows(joined(pieces))

    def tables(self) -> Iterator[Table]:
        return map(as_rows, DaskScan(self.table.native).for_passes().batches())

    def row_values(self, task: Callable[[Source], Array], backend: str) -> Array:
        on_host = partial(on_batch, lambda batch: to_host(task(batch)))
        return self.table.partitions.lazily(on_host, *self._aligned)

    def read_as_missing(self, marker: object) -> None:
        self.table = _MarkedDaskTable(self.table.native, marker)
        self.large_integers = self.table.large


def _rows_of(part: Table, rows: np.ndarray) -> list[Container]:
    return [part.take(rows).native] if len(rows) else []


class _MarkedDaskTable(DaskTable):
    """A collection whose marker cells are missing, and whose passes note its large integers."""

    def __init__(self, data: Container, marker: object) -> None:
        super().__init__(data)
        self.example, self._marker = as_rows(with_text(self.example.native)), marker
        self.large: set[int] = set()

    @cached_property
    def partitions(self) -> Partitions[Table]:
        from dask import delayed

        plain = DaskTable(self.native).partitions
        if cells.is_missing(self._marker):
            return plain
        parts = [delayed(_without_marker)(part, self._marker) for part in plain.parts]
        return Partitions(parts, plain.opened)

    @contextmanager
    def numbers(self, work: float = 1, **options: Any) -> Iterator[Matrix]:
        with super().numbers(work, **options) as X:
            summary, columns = moments(X), options.get("columns") or range(self.n_columns)
            sizes = np.maximum(X.origin + summary.high, -(X.origin + summary.low))
            large = (columns[c] for c in np.flatnonzero(sizes >= 2**53))
            self.large |= {j for j in large if not self.is_float(j)}
            yield X

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        *beside: Sequence[object],
    ) -> Result | None:
        result, large = self.partitions.reduce(
            lambda part, *own: (task(part, *own), _large_integers(part)),
            lambda a, b: (merge(a[0], b[0]), a[1] | b[1]),
            *beside,
        ) or (None, set())
        self.large |= large
        return result


def _large_integers(part: Table) -> set[int]:
    exact = filter(part.is_exact, range(part.n_columns))
    return {j for j in exact if not cells.fits_float(part.values(j))}


def _without_marker(part: Container, marker: object) -> Container:
    if not len(part):
        return part
    table = marked(as_rows(part), marker)
    missing = np.column_stack([table.missing_mask(j) for j in range(table.n_columns)])
    if table.names is None:
        return (
            np.ma.array(part, mask=missing) if table.is_exact(0) else np.where(missing, None, part)
        )
    part = part.copy(deep=False)
    for j in np.flatnonzero(missing.any(axis=0)).tolist():
        column = part.iloc[:, j]
        column = column if can_hold_missing(column.dtype) else column.convert_dtypes()
        part.isetitem(j, column.mask(missing[:, j]))
    return part
