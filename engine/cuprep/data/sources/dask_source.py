"""A Dask collection as a source, whose batches are its partitions."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from cuprep.data import as_table
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from cuprep.data.sources.pairing import read_together
from cuprep.data.sources.source import Source
from cuprep.data.table import Table
from cuprep.data.types import ColumnLike, TableLike

Result = TypeVar("Result")


class DaskSource(Source):
    table: DaskTable
    is_in_memory = False

    def __init__(self, X: TableLike, y: ColumnLike | None, weight: ColumnLike | None) -> None:
        X, y, weight = read_together(X, y, weight)
        super().__init__(as_table(X, takes_dask=True), y, weight)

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

    def reduce(
        self, task: Callable[[Source], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        result = self.table.partitions.reduce(partial(_on_batch, task), merge, *self._aligned)
        if result is None:
            raise ValueError("the table is empty: it has no rows (0 samples)")
        return result

    def require_in_memory(self, what: str, advice: str, error: type[Exception] = TypeError) -> None:
        raise error(f"{what}, and X is a Dask collection: {advice}")


def _on_batch(
    task: Callable[[Source], Result], part: Table, y: ColumnLike | None, weight: ColumnLike | None
) -> Result:
    with Source(part, y, weight).opened() as batch:
        batch.is_part = True
        return task(batch)
