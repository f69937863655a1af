"""The one way in and out: any container to numbers or codes, and results back into its type."""

import importlib
import os
import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow import ArrowTable
from cuprep.data.adapters.cudf import as_pandas, giving_cudf, in_container_of, is_cudf
from cuprep.data.adapters.narwhals import NarwhalsTable
from cuprep.data.adapters.numpy import ArrayTable, as_array
from cuprep.data.adapters.pandas import PandasTable
from cuprep.data.adapters.pandas_state import restore_frame
from cuprep.data.adapters.polars import PolarsTable
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.table import Table
from cuprep.data.types import Container

__all__ = [
    "Table",
    "as_column",
    "as_rows",
    "as_table",
    "giving_cudf",
    "has_no_rows",
    "in_container_of",
    "is_dask",
    "is_of_class",
    "is_scanned",
    "restore_table",
    "unless_dense",
]

_IN_MEMORY = "numpy", "pandas", "polars", "pyarrow"  # whose tables are spared the other tests
_SCANNED = (
    ("cuprep.data.sources.scan", "Scan"),
    ("pyarrow.dataset", "Dataset"),
    ("polars", "LazyFrame"),
    ("duckdb", "DuckDBPyRelation"),
)


def is_dask(X: object) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_scanned(X: object) -> bool:
    """Whether this is a path, a dataset, a query or a stream, which a `Scan` reads in batches."""
    kind = type(X)
    if hasattr(kind, "__array__") and kind.__module__.partition(".")[0] in _IN_MEMORY:
        return False
    is_stream = hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "__len__")
    return (
        is_stream
        or isinstance(X, str | os.PathLike)
        or any(is_of_class(X, *each) for each in _SCANNED)
    )


def has_no_rows(X: object) -> bool:
    """Whether this is known to be an empty chunk, with no cell read."""
    if is_scanned(X):
        return False
    n_rows = len(X) if isinstance(X, list | tuple) else [*getattr(X, "shape", ()), None][0]
    return isinstance(n_rows, int) and not n_rows


def as_table(X: object) -> Table:
    """A table of at least one row and one column."""
    table = _wrap(X, "X")
    if table.is_column:
        if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
            raise ValueError("expected a table, and got a list of dicts: pass pd.DataFrame(rows)")
        raise ValueError(
            f"expected a 2-D table, and got one dimension of {table.n_rows:,} values. Reshape your "
            "data with reshape(-1, 1) or to_frame() for one column, or reshape(1, -1) for one row."
        )
    if not table.n_columns:
        raise ValueError(
            f"the table is empty: it has no columns, 0 feature(s) (shape={table.shape}) while a "
            "minimum of 1 is required."
        )
    return _with_rows(table, "the table")


def unless_dense(X: Container) -> Container:
    """Return a sparse matrix as a table, for a step that takes one, and anything else as it is."""
    return SparseTable(X) if cells.is_sparse(X) else X


def as_rows(X: object) -> Table:
    """A table or a lone column, for a step that only picks rows."""
    table = _wrap(X, "X")
    return _with_rows(table, "X") if table.is_column else as_table(table)


def as_column(values: object, name: str) -> Table:
    """One column, given as a series, a 1-D array or a table of one column."""
    table = _wrap(values, name)
    if table.n_columns != 1:
        raise ValueError(f"{name} must be one column (1-D), and has shape {table.shape}")
    return _with_rows(table, name)


def restore_table(form: str, state: Any) -> Table:
    """Undo `Table.saved`."""
    if form == "polars":
        return as_table(importlib.import_module("polars").read_ipc_stream(state))
    if form == "pyarrow":
        return as_table(importlib.import_module("pyarrow.ipc").open_stream(state).read_all())
    return as_table(restore_frame(*state) if form == "pandas" else unless_dense(state))


def _with_rows(table: Table, name: str) -> Table:
    if not table.n_rows:
        raise ValueError(f"{name} is empty: it has no rows (0 samples)")
    return table


def is_of_class(value: object, module: str, *classes: str) -> bool:
    """Whether it is of such a class. A library that is not imported can have made no values."""
    loaded = sys.modules.get(module)
    return bool(loaded) and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def _wrap(X: Container, name: str) -> Table:
    if isinstance(X, np.ndarray):
        return ArrayTable(as_array(X, name))
    if isinstance(X, Table):  # which one step hands to another
        return X
    if is_of_class(X, "pandas", "DataFrame", "Series"):
        return PandasTable.of(X)
    if is_of_class(X, "polars", "DataFrame", "Series"):
        return PolarsTable(X)
    if is_of_class(X, "pandas", "Index", "Categorical") or is_of_class(
        X, "pandas.api.extensions", "ExtensionArray"
    ):
        return PandasTable.of(sys.modules["pandas"].Series(X))
    if is_cudf(X):
        return PandasTable(as_pandas(X))
    if cells.is_sparse(X):
        raise TypeError(f"{name} is sparse, and this needs dense data: pass {name}.toarray()")
    if is_dask(X) or (is_scanned(X) and (name == "X" or not isinstance(X, str))):
        from cuprep.data.sources.opening import as_scan

        return _wrap(as_scan(X).for_passes(is_one=True).load(), name)
    if is_of_class(X, "pyarrow.parquet", "ParquetFile", "ParquetDataset") or is_of_class(
        X, "pyarrow.dataset", "Scanner"
    ):
        raise TypeError(
            f"{name} is a {type(X).__name__}: pass its path, or a pyarrow.dataset.dataset, which "
            "may have a filter"
        )
    if is_of_class(X, "pyarrow", "Array"):
        X = sys.modules["pyarrow"].chunked_array([X])
    elif is_of_class(X, "pyarrow", "RecordBatch"):
        X = sys.modules["pyarrow"].table(X)
    frame = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame: pass {name}.collect()")
    if isinstance(frame, nw.DataFrame | nw.Series):
        native = frame.to_native()  # X itself may be narwhals'
        if frame.implementation.is_pyarrow():
            return ArrowTable(native)
        return PolarsTable(native) if frame.implementation.is_polars() else NarwhalsTable(native)
    return ArrayTable(as_array(X, name), source=X)
