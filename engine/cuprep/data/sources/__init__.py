"""Sources: tables whose rows come in batches, and the lazy results made from them."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

from cuprep.data import as_rows, as_table, is_dask, is_scanned, unless_dense
from cuprep.data.sources.opening import as_scan, read_first, split_target
from cuprep.data.sources.pairing import read_together
from cuprep.data.sources.scan_source import ScanSource
from cuprep.data.sources.source import Source
from cuprep.data.types import ColumnLike, Reading, TableLike
from cuprep_kernels.runtime.calls import call_with

__all__ = ["Source", "is_partitioned", "open_source"]


def is_partitioned(X: object) -> bool:
    """Return whether this is a table that is not in memory."""
    return is_dask(X) or is_scanned(X)


@contextmanager
def open_source(
    X: TableLike,
    y: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    *,
    strata: object = None,
    reading: Reading = "passes",
    is_distributed: bool = False,
    takes_column: bool = False,
    takes_sparse: bool = False,
) -> Iterator[Source]:
    """Yield the source for X, with its GPU current. `y` may name one of its columns.

    A step whose `reading` is not in passes gets a table that loads what it asks for, unless X is a
    Dask collection and the step `is_distributed`. By "columns", its `numbers` still stream.
    `takes_column` lets X be a lone column, and `takes_sparse` a sparse matrix.
    """
    if isinstance(X, Source):  # which one step hands to another, and its first reader closes
        X.y, X.weight = y, weight
        yield X
        return
    y, weight = read_first(y, "y"), read_first(weight, "sample_weight")
    if isinstance(weight, Real) and is_partitioned(X):
        raise TypeError("for a table that is not in memory, sample_weight must be a column")
    is_streamed = reading in ("one pass", "passes")
    if is_scanned(X) or (is_dask(X) and not (is_streamed or is_distributed)):
        X = _for_reading(X, reading, isinstance(y, str))
    X, y = split_target(X, y)
    with call_with((X, y, weight, strata)):
        if is_scanned(X):
            source: Source = ScanSource(as_scan(X), y, weight, reading)
        elif is_dask(X):
            from cuprep.data.sources.dask import DaskTable
            from cuprep.data.sources.dask_source import DaskSource

            X, y, weight, strata = read_together(X, y, weight, strata)
            source = DaskSource(DaskTable(X), y, weight)
        else:
            X = unless_dense(X) if takes_sparse else X
            source = Source(as_rows(X) if takes_column else as_table(X), y, weight)
        if not takes_column and source.table.is_column:
            as_table(source.schema.native)  # which refuses it
        if source.is_streamed:
            importlib.import_module("cuprep.distributed")  # which registers its algorithms
        source.strata = strata
        with source:
            yield source


def _for_reading(X: TableLike, reading: Reading, holds_y: bool) -> TableLike:
    """Return a scan that can be read so, or else all its rows."""
    scan = as_scan(X)
    if reading in ("one pass", "passes"):
        return scan.for_passes(reading == "one pass" and not holds_y)
    if scan.is_stream or (scan := scan.for_passes()).schema.names is None or scan.schema.is_column:
        return scan.load()
    return scan
