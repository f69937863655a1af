"""Columns by the caller's names for them, and the rows that a step keeps."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from cuprep.data import Table, as_column
from cuprep.data.adapters.card import CardTable
from cuprep.data.on_card import on_card
from cuprep.data.table import Part
from cuprep.data.types import Container
from cuprep.messages import did_you_mean
from cuprep_kernels.runtime.arrays import Array


def find_column(table: Table, name: object, argument: str = "columns") -> Sequence[int]:
    """The columns with this label. An array's go by position."""
    if table.names is not None:
        found = table.positions.get(name, []) if isinstance(name, Hashable) else []
    elif isinstance(name, Integral) and not isinstance(name, bool):
        is_inside = -table.n_columns <= int(name) < table.n_columns
        found = [int(name) % table.n_columns] if is_inside else []
    else:
        found = []
    if not found:
        hint = did_you_mean(name, table.names or ())
        raise ValueError(f"{argument} names {name!r}, and the table has no such column{hint}")
    return found


def find_columns(table: Table, names: Any, argument: str) -> list[int]:
    """The columns for one label or a list of them, in that order. None is all."""
    if names is None:
        return list(range(table.n_columns))
    is_label = isinstance(names, tuple) and names in (table.names or ())
    if is_label or isinstance(names, str | bytes) or not np.iterable(names):
        names = [names]
    found = dict.fromkeys(j for name in names for j in find_column(table, name, argument))
    if not found:
        raise ValueError(f"{argument} is empty: name at least one column")
    return list(found)


def aligned_column(table: Table, values: object, name: str) -> Table:
    """A column that must have a value for each row of the table."""
    column = as_column(on_card(values) if isinstance(table, CardTable) else values, name)
    if column.n_rows != table.n_rows:
        raise ValueError(f"X has {table.n_rows:,} rows, and {name} has {column.n_rows:,}")
    return column


def kept_rows(table: Table, rows: Array, y: object = None) -> Container:
    """These rows in the caller's container, with their index. Given `y`, a pair."""
    X = table.take(rows).to_native()
    return X if y is None else (X, aligned_column(table, y, "y").take(rows).to_native())


def unless_all(table: Table, columns: Sequence[int]) -> list[int] | None:
    """Return ascending columns as a table takes them: None for all, which it can read in place."""
    return None if len(columns) == table.n_columns else list(columns)


def in_place(n_columns: int, new: Mapping[int, Part]) -> list[Part]:
    """Return the parts of a result in which some columns are new, and the others pass through."""
    return [new.get(j, j) for j in range(n_columns)]
