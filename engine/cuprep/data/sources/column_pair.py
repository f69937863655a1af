"""Two lone columns, `a` and `b`, as one source. Either may be a Dask collection."""

from collections.abc import Callable
from functools import partial

from cuprep.data import Table, as_column, is_dask
from cuprep.data.nominal import coded
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.sources.pairing import read_together
from cuprep.data.sources.source import Result, Source
from cuprep.data.types import ColumnLike, Positions
from cuprep_kernels.factorize import Coded


def open_columns(a: ColumnLike, b: ColumnLike) -> Source:
    """Return a source whose batches give the `raw_codes` of both columns."""
    return _DaskColumnPair(a, b) if is_dask(a) or is_dask(b) else _ColumnPair(a, b)


class _ColumnPair(Source):
    def __init__(self, a: ColumnLike, b: ColumnLike) -> None:
        left, right = as_column(a, "a"), as_column(b, "b")
        if left.n_rows != right.n_rows:
            raise ValueError(f"a and b differ in length: {left.n_rows:,} and {right.n_rows:,} rows")
        have_indexes = left.library == right.library == "pandas"
        if have_indexes and not left.native.index.equals(right.native.index):
            raise ValueError(
                "a and b have different indexes: align them, or pass .to_numpy() to pair by "
                "position"
            )
        super().__init__(left)
        self._columns = [left, right]

    def raw_codes(self, work: float, columns: slice = slice(None)) -> Coded:
        return self._open.enter_context(coded(*self._columns[columns], work=work))


class _DaskColumnPair(DaskSource):
    """The first column that is a Dask collection sets the partitions."""

    def __init__(self, a: ColumnLike, b: ColumnLike) -> None:
        self._step = 1 if is_dask(a) else -1
        (first, second), names = read_together(a, b)[:: self._step], "ab"[:: self._step]
        super().__init__(DaskTable(first))
        as_column(self.schema.native, names[0])
        self._others = aligned_partitions(self.table, second, names[1])

    def reduce(
        self,
        task: Callable[[Source], Result],
        merge: Callable[[Result, Result], Result],
        reads: Positions = None,
    ) -> Result:
        return self.table.partitions.reduce(
            partial(_on_pair, task, self._step), merge, self._others
        )


def _on_pair(task: Callable[[Source], Result], step: int, part: Table, other: ColumnLike) -> Result:
    with _ColumnPair(*(part.native, other)[::step]) as batch:
        batch.is_part = True
        return task(batch)
