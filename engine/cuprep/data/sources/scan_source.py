"""A scan as a source. Its passes run in this process, and read only the columns that they need."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cuprep.data import as_column, as_rows
from cuprep.data.marked import marked
from cuprep.data.sources.batches import n_bytes
from cuprep.data.sources.partitioned import PartitionedSource, on_batch, partitioned_numbers
from cuprep.data.sources.scan import Scan, some_columns
from cuprep.data.sources.scan_table import ScanTable
from cuprep.data.sources.source import Result, Source
from cuprep.data.table import Table
from cuprep.data.types import ColumnLike, Container, Positions, Reading
from cuprep_kernels.runtime.calls import call_with
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.partitions import LocalPartitions, Partitions

_KEPT_SHARE = 0.25  # of `memory_limit`, for columns that are then decoded only once


@dataclass
class _Batches:
    """Some columns of a scan, in batches of the whole table's width, as often as they are asked."""

    scan: Scan
    columns: Positions
    n_rows: int
    kept: list[Container] | None = None

    def __iter__(self) -> Iterator[Container]:
        pad = self.scan.padded(self.columns, self.n_rows)
        return map(pad, self._read() if self.kept is None else self.kept)

    def _read(self) -> Iterator[Container]:
        head, room = some_columns(self.scan.head, self.columns), working_bytes("cpu") * _KEPT_SHARE
        may_fit = n_bytes(head) / len(head) * (self.scan.n_rows or 0) <= room
        kept: list[Container] | None = [] if may_fit and not self.scan.is_stream else None
        for batch in self.scan.batches(self.columns, self.n_rows):
            if kept is not None:
                room -= n_bytes(batch)
                kept = [*kept, batch] if room >= 0 else None
            yield batch
        self.kept = kept


class ScanSource(PartitionedSource):
    """Unless it `is_streamed`, it is its own only batch, whose table loads what is asked of it."""

    table: ScanTable
    is_scan = True

    def __init__(
        self, scan: Scan, y: ColumnLike | None, weight: ColumnLike | None, reading: Reading
    ) -> None:
        super().__init__(ScanTable(scan, by_columns=reading != "rows"), y, weight)
        self.scan, self.is_streamed = scan, reading not in ("sample", "rows")
        self._marker: object = None
        self._last: _Batches | None = None

    @property
    def schema(self) -> Table:
        return self.table.example if self.is_streamed else self.table

    @property
    def head(self) -> Table:
        return self.table.example

    def partitions(self, columns: Positions) -> Partitions[Table]:
        columns = None if self.table.names is None or columns is None else list(columns)
        last = self._last
        is_within = last and last.kept and set(columns or [-1]) <= set(last.columns or ())
        if last is None or not (is_within or last.columns == columns):
            last = self._last = _Batches(self.scan, columns, self.scan.batch_rows)
        return LocalPartitions(last, partial(_opened, self._marker))

    def reduce(
        self,
        task: Callable[[Source], Result],
        merge: Callable[[Result, Result], Result],
        reads: Positions = None,
    ) -> Result:
        if not self.is_streamed:
            return task(self)
        beside = [self._cut(column) for column in self._beside.values()]
        result = self.partitions(reads).reduce(partial(on_batch, task), merge, *beside)
        self._require_aligned()
        return result

    def take(self, rows: np.ndarray) -> Table:
        return as_rows(self.scan.take(rows))

    def tables(self) -> Iterator[Table]:
        return map(as_rows, self.scan.batches())

    @cached_property
    def _beside(self) -> dict[str, Table | None]:
        given = {"y": self.y, "sample_weight": self.weight}
        return {name: None if x is None else as_column(x, name) for name, x in given.items()}

    def _cut(self, column: Table | None) -> Iterable[ColumnLike | None]:
        if column is None:
            yield from itertools.repeat(None)
            return
        self._require_aligned()
        for start in itertools.count(0, size := self.scan.batch_rows):
            if start + size > column.n_rows:  # which should be the last batch
                self._require_aligned()
            yield column.take(np.arange(start, min(start + size, column.n_rows))).to_native()

    def _require_aligned(self) -> None:
        for name, column in self._beside.items():
            if column is not None and self.scan.n_rows not in (None, column.n_rows):
                raise ValueError(
                    f"X has {self.scan.n_rows:,} rows, and {name} has {column.n_rows:,}"
                )

    def _open_numbers(self, work: float, **options: Any) -> AbstractContextManager[Any]:
        if not self.is_streamed:
            return super()._open_numbers(work, **options)
        batches, dtype = (
            self.partitions(options["columns"]),
            self.schema.matrix(options["columns"]).dtype,
        )
        return nullcontext(partitioned_numbers(batches, dtype, work, **options))

    def read_as_missing(self, marker: object) -> None:
        self.table, self._marker = ScanTable(self.scan, marker, self.table.by_columns), marker

    def prefer_memory(self) -> None:
        self.is_streamed, self._last = False, None
        self._numbers.clear()


@contextmanager
def _opened(marker: object, batch: Container) -> Iterator[Table]:
    with call_with((batch,)):
        yield marked(as_rows(batch), marker)
