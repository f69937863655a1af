"""Sources: tables whose rows come in batches, and the lazy results made from them."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager

from cuprep.data import as_table, is_dask
from cuprep.data.sources.source import Source
from cuprep.data.types import ColumnLike, TableLike
from cuprep_kernels.runtime.devices import device_for

__all__ = ["Source", "is_partitioned", "open_source"]

is_partitioned = is_dask


@contextmanager
def open_source(
    X: TableLike,
    y: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    *,
    in_memory: bool = False,
) -> Iterator[Source]:
    """Yield the source for X, with its GPU current. `in_memory` refuses all other sources."""
    with device_for((X, y, weight)):
        if is_dask(X) and not in_memory:
            from cuprep.data.sources.dask_source import DaskSource

            importlib.import_module("cuprep.distributed")  # which registers its algorithms
            source: Source = DaskSource(X, y, weight)
        else:
            source = Source(as_table(X), y, weight)
        with source.opened():
            yield source
