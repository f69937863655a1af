"""Building and reading the frames of each library."""

import numpy as np
import pytest

LIBRARIES = ["pandas", "polars", "pyarrow"]
NAMES = ["age", "height", "weight", "income"]


def col(values, dtype=float):
    return np.array(values, dtype)[:, None]


def frame(library, columns):
    """A frame from a dict of columns, or from an array whose columns get `NAMES`."""
    module = pytest.importorskip(library)
    if isinstance(columns, np.ndarray):
        columns = {name: x.copy() for name, x in zip(NAMES, columns.T, strict=False)}
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)


def series(library, values):
    return frame(library, {"label": values})["label"]


def names_of(table):
    return table.column_names if library_of(table) == "pyarrow" else list(table.columns)


def library_of(table):
    return type(table).__module__.partition(".")[0]


def cells(column):
    """A column as a list, with None for a polars or pyarrow null."""
    return column.to_pylist() if library_of(column) == "pyarrow" else column.to_list()


def values_of(table):
    """An array or a numeric frame as a NumPy array."""
    if isinstance(table, np.ndarray):
        return np.array(table.tolist()) if table.dtype == object else table
    return np.column_stack([np.asarray(table[name]) for name in names_of(table)])
