"""What a caller gives as a scan, and a target that is one of the table's own columns."""

import os
from typing import Any

import numpy as np

from cuprep.data import as_column, as_table, cells, is_dask, is_of_class, is_scanned
from cuprep.data.output import columns_at
from cuprep.data.selection import find_column
from cuprep.data.sources.scan import MappedScan, Scan
from cuprep.data.table import Table
from cuprep.data.types import Container


def as_scan(X: Any) -> Scan:
    """Return the scan of a Dask collection, or of anything that `is_scanned`."""
    if isinstance(X, Scan):
        return X
    if is_dask(X):
        from cuprep.data.sources.dask_scan import DaskScan

        return DaskScan(X)
    try:
        from cuprep.data.sources import parquet, queries
    except ModuleNotFoundError as error:
        raise ImportError(
            'files, queries and streams are read by pyarrow: run `pip install ".[pyarrow]"` in a '
            "clone of cuprep"
        ) from error
    if isinstance(X, str | os.PathLike):
        return parquet.open_path(X)
    if is_of_class(X, "pyarrow.dataset", "Dataset"):
        return parquet.open_dataset(X)
    if is_of_class(X, "polars", "LazyFrame"):
        return queries.PolarsScan(X)
    if is_of_class(X, "duckdb", "DuckDBPyRelation"):
        return queries.DuckDBScan(X)
    return queries.open_stream(X)


def scan_unless_in_memory(X: object) -> Scan | None:
    return as_scan(X) if is_dask(X) or is_scanned(X) else None


def has_sparse_batches(X: Container) -> bool:
    """Return whether this is a lazy result that comes as sparse matrices, as a one-hot one does."""
    if is_dask(X):
        return cells.is_sparse(getattr(X, "_meta", None))
    return isinstance(X, MappedScan) and cells.is_sparse(X.head)


def loaded_if_sparse(X: Container) -> Container:
    """Return such a result as one matrix, and any other table as it is."""
    if not has_sparse_batches(X):
        return X
    return X.compute() if is_dask(X) else X.load()


def read_first(column: Container, name: str) -> Container:
    """Load a column of DuckDB's, which cannot run a query while X's is still being read."""
    is_relation = is_of_class(column, "duckdb", "DuckDBPyRelation")
    return as_column(column, name).native if is_relation else column


def split_target(X: Container, y: Container) -> tuple[Container, Container]:
    """Return X and y apart, if `y` is the name of one of X's columns."""
    if not isinstance(y, str):
        return X, y
    X = as_scan(X) if is_scanned(X) else X
    table = _columns_of(X)
    if len(found := find_column(table, y, "y")) > 1:
        raise ValueError(f"y names {y!r}, and {len(found)} columns have that name")
    target = select_columns(X, list(found), is_lone=True) if isinstance(X, Scan) else X[y]
    return without_column(X, y), target


def select_columns(X: Container, columns: list[int], is_lone: bool) -> Container:
    """Return some columns of a scan or a Dask collection, unread. One may be a lone column."""
    if not isinstance(X, Scan):
        return (X.iloc if hasattr(X, "iloc") else X)[:, columns[0] if is_lone else columns]
    chosen = X.select(columns)
    return MappedScan(chosen, lambda x: as_table(x).column(0).native) if is_lone else chosen


def without_column(X: Container, name: str | None) -> Container:
    """Return a table without the column of this name, if it has one."""
    if name is None or cells.is_sparse(getattr(X, "_meta", X)):
        return X
    X = as_scan(X) if is_scanned(X) else X
    table = _columns_of(X)
    if name not in table.positions:
        return X
    kept = [j for j in range(table.n_columns) if j not in table.positions[name]]
    if not kept:
        raise ValueError(f"X has no column but {name!r}, which is y")
    if isinstance(X, Scan):
        return X.select(kept)
    return X.drop(columns=name) if hasattr(X, "iloc") else columns_at(table, np.array(kept))


def _columns_of(X: Container) -> Table:
    if isinstance(X, Scan):
        return X.schema
    if is_dask(X):
        from cuprep.data.sources.dask import DaskTable

        return DaskTable(X).example
    return as_table(X)
