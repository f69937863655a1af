"""Sources: tables whose rows come in batches, and the lazy results made from them."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager

from cuprep.data import as_rows, as_table, is_dask
from cuprep.data.sources.pairing import read_together
from cuprep.data.sources.source import Source
from cuprep.data.types import ColumnLike, TableLike
from cuprep_kernels.runtime.calls import call_with

__all__ = ["Source", "is_partitioned", "open_source"]

is_partitioned = is_dask


@contextmanager
def open_source(
    X: TableLike,
    y: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    *,
    strata: object = None,
    in_memory: bool = False,
    takes_column: bool = False,
) -> Iterator[Source]:
    """Yield the source for X, with its GPU current.

    `in_memory` refuses all other sources, and `takes_column` lets X be a lone column.
    """
    if isinstance(X, Source):  # which one step hands to another, and its first reader closes
        X.y, X.weight = y, weight
        yield X
        return
    with call_with((X, y, weight, strata)):
        if is_dask(X) and not in_memory:
            from cuprep.data.sources.dask import DaskTable
            from cuprep.data.sources.dask_source import DaskSource

            importlib.import_module("cuprep.distributed")  # which registers its algorithms
            X, y, weight, strata = read_together(X, y, weight, strata)
            table = DaskTable(X)
            if not takes_column:
                as_table(table.example)  # which refuses a lone column
            source: Source = DaskSource(table, y, weight)
        else:
            source = Source(as_rows(X) if takes_column else as_table(X), y, weight)
        source.strata = strata
        with source:
            yield source
