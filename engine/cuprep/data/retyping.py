"""Column types that an array of labels cannot carry: zones, categories and kinds of text."""

import datetime
from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data.table import Categorical, Part, Table
from cuprep.data.types import Container


def holds_dates(table: Table, j: int) -> bool:
    """Whether a column that is neither numbers nor text holds points in time."""
    if not table.holds_objects:
        return table.time_type(j) is not None
    if (column := table.column(j)).dtype != object:
        return column.dtype.kind == "M"
    return any(isinstance(cell, datetime.date | np.datetime64) for cell in column.native)


def has_zone(table: Table, j: int) -> bool:
    """Whether a column that holds dates has a time zone."""
    if not table.holds_objects or (column := table.column(j)).dtype != object:
        return table.time_type(j) == "zoned"
    return any(getattr(cell, "tzinfo", None) for cell in column.native)


def rebuilt(
    table: Table, new: Mapping[int, Part], as_before: Sequence[int], in_utc: Sequence[int]
) -> Container:
    """The table with some new columns, of which some keep their old type and some are in UTC."""
    if not table.holds_objects:
        return _rebuilt_frame(table, new, as_before, in_utc)
    result = table.assemble([new.get(j, j) for j in range(table.n_columns)])
    if table.names is None:
        return result
    for j in in_utc:
        result.isetitem(j, result.iloc[:, j].dt.tz_localize("UTC").array)
    for j in as_before:
        old, column = table.native.dtypes.iloc[j], result.iloc[:, j]
        if hasattr(old, "categories") or str(old).startswith("dictionary"):
            result.isetitem(j, column.astype("category").array)
        elif column.dtype != old:
            result.isetitem(j, column.astype(old))
    return result


def _rebuilt_frame(
    table: Table, new: Mapping[int, Part], as_before: Sequence[int], in_utc: Sequence[int]
) -> Container:
    texts = {j for j in as_before if table.kind(j) == "text"}
    parts = [j if j in texts else new.get(j, j) for j in range(table.n_columns)]
    frame = nw.from_native(table.assemble(parts))
    names, types = frame.columns, nw.from_native(table.native).schema.dtypes()
    columns = [frame[names[j]].dt.replace_time_zone("UTC") for j in in_utc]
    for j in as_before:
        if j in texts and isinstance(part := new[j], Categorical):
            labels = part.labels.tolist()
            column = nw.new_series(names[j], labels, nw.String, backend=frame.implementation)
            column = column.cast(nw.Categorical) if types[j] == nw.Categorical else column
            columns.append(column[part.codes.astype(np.int64)])
        else:
            columns.append(frame[names[j]].cast(types[j]))
    return (frame.with_columns(columns) if columns else frame).to_native()
