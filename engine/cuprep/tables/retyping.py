"""Column types that an array of labels cannot carry: zones, categories and kinds of text."""

import datetime
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.tables.table import Table


def holds_dates(table: Table, j: int) -> bool:
    """Of a column that is neither numbers nor text."""
    if table.names is not None and table.library != "pandas":
        return nw.from_native(table.native).schema.dtypes()[j] in (nw.Date, nw.Datetime)
    cells = table.native[:, j] if table.names is None else table.native.iloc[:, j]
    if cells.dtype != object:
        return cells.dtype.kind == "M"
    return any(isinstance(cell, datetime.date | np.datetime64) for cell in cells)


def retyped(table: Table, result: Any, as_before: Sequence[int], in_utc: Sequence[int]) -> Any:
    """A new frame in the table's columns, with some back in their old type and some in UTC."""
    if table.names is None or not (as_before or in_utc):
        return result
    if table.library == "pandas":
        for j in in_utc:
            result.isetitem(j, result.iloc[:, j].dt.tz_localize("UTC").array)
        for j in as_before:
            old, new = table.native.dtypes.iloc[j], result.iloc[:, j]
            if hasattr(old, "categories") or str(old).startswith("dictionary"):
                result.isetitem(j, new.astype("category").array)
            elif new.dtype != old:
                result.isetitem(j, new.astype(old))
        return result
    frame, types = nw.from_native(result), nw.from_native(table.native).schema.dtypes()
    columns = [frame.get_column(frame.columns[j]).dt.replace_time_zone("UTC") for j in in_utc]
    for j in as_before:
        column, old = frame.get_column(frame.columns[j]), types[j]
        if old in (nw.String, nw.Categorical, nw.Enum, nw.Unknown):
            column, old = column.cast(nw.String), old if old == nw.Categorical else nw.String
        columns.append(column.cast(old))
    return frame.with_columns(columns).to_native()
