"""Cells, columns and small results that pass between a frame library and plain Python."""

import importlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data.output import columns_at
from cuprep.data.table import Table
from cuprep.data.types import Container


def plain_cell(value: Any) -> Hashable:
    """Return a value in a type of Python's or NumPy's, which a pickle can hold."""
    if isinstance(value, np.number | np.str_ | np.bool_):
        return value.item()
    if getattr(value, "nanosecond", 0) or hasattr(value, "to_timedelta64"):  # of pandas
        return value.to_numpy()
    return value.to_pydatetime() if hasattr(value, "to_pydatetime") else value


def to_list(column: Container) -> list[Any]:
    """Return the cells of a series or a 1-D array of any library."""
    if hasattr(column, "to_pylist"):
        return column.to_pylist()
    return column.to_list() if hasattr(column, "to_list") else column.tolist()


def column_cells(table: Table, j: int) -> Sequence[object]:
    """Return a column's cells as objects, even if they are lists."""
    if table.names is None:
        return list(table.native[:, j])
    if table.library == "pandas":
        return table.native.iloc[:, j].tolist()
    return nw.from_native(table.native)[:, j].to_list()


def single_column(table: Table, j: int, name: str) -> Container:
    """Return a table of one column for another library's estimator, with periods as times."""
    if table.names is None:
        return columns_at(table, np.array([j]))
    column = table.assemble([j], [name])
    if table.library == "pandas" and str(column.dtypes.iloc[0]).startswith("period["):
        return column.iloc[:, 0].dt.to_timestamp().to_frame()
    return column


def frame_from_lists(library: str, columns: Mapping[str, Sequence[object]]) -> Container:
    """Return a frame of the library that a `Table` named, or for NumPy a dict of arrays."""
    if library == "numpy":
        return {name: np.array(values) for name, values in columns.items()}
    module = importlib.import_module(library)
    return (module.table if library == "pyarrow" else module.DataFrame)(columns)
