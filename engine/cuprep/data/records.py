"""Rows of Python objects, on their way into a table and out of one."""

import functools
import importlib.util
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cuprep.data import as_table, cells, is_of_class
from cuprep.data.categories import shown
from cuprep.data.cell_lists import frame_from_lists
from cuprep.data.table import Table
from cuprep.data.types import Container

Record: TypeAlias = Mapping[Hashable, object] | Sequence[object] | np.ndarray

_EXACT = 2**53
_LIBRARIES = "pandas", "polars", "pyarrow"


class UnusualRowError(ValueError):
    """Leaves a row to the executor for batches, which has every error and warning."""


def are_records(X: object) -> bool:
    """Return whether this is a list of dicts."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def plain(cell: object) -> object:
    """Return a cell with Python's types for numbers and text, and NaN if it is missing."""
    if cell is None or cells.is_missing(cell) or cell is np.ma.masked:
        return math.nan
    if isinstance(cell, float | np.floating):
        return float(cell)
    return cell.item() if isinstance(cell, np.generic) and cell.dtype.kind in "iubU" else cell


def cells_by_key(row: Mapping[Hashable, object], keys: Sequence[Hashable]) -> list[object]:
    """Return None for each key that the row lacks. One with only other keys is surely a mistake."""
    if row and row.keys().isdisjoint(keys):
        raise ValueError(
            f"the row has the keys {shown(list(row))}, and none of the fitted columns {shown(keys)}"
        )
    if others := row.keys() - keys:
        _require_no_slip(frozenset(others), frozenset(keys).difference(row))
    return list(map(row.get, keys))


@functools.lru_cache(256)
def _require_no_slip(others: frozenset[Hashable], absent: frozenset[Hashable]) -> None:
    """Refuse a key that is an absent column but for case, spaces and punctuation."""
    meant = {_letters(key): key for key in absent}
    for key in others:
        if _letters(key) in meant:
            raise ValueError(
                f"the row has the key {key!r}, and lacks the fitted column {meant[_letters(key)]!r}"
            )


def _letters(key: Hashable) -> str:
    return re.sub(r"[\s_.-]", "", str(key)).casefold()


def as_row(row: list[object]) -> np.ndarray:
    """Return plain cells as float64, or as objects if that would change one."""
    for x in row:
        if type(x) is not float and not (isinstance(x, int) and abs(x) <= _EXACT):
            return cells.objects(row)
    return np.array(row, np.float64)


def lone_cell(cell: object) -> Table:
    return as_table(cells.objects([cell])[:, None])


def table_of_rows(
    rows: Sequence[Sequence[object]] | np.ndarray, names: Sequence[Hashable] | None
) -> Container:
    """Return a frame of any library that is installed, or without names an array."""
    if isinstance(rows, np.ndarray) and names is None:
        return rows
    library = next(filter(importlib.util.find_spec, _LIBRARIES), None)
    listed = rows.T if isinstance(rows, np.ndarray) else map(_column, zip(*rows, strict=True))
    columns = dict(enumerate(listed))
    if names is None or library is None:
        is_alike = len({x.dtype for x in columns.values()}) == 1
        return np.array(list(columns.values()), None if is_alike else object).T
    if library == "pandas":  # which alone takes a name twice
        pd = importlib.import_module(library)
        series = {j: pd.Series(x, dtype=x.dtype, copy=False) for j, x in columns.items()}
        return pd.DataFrame(series).set_axis(names, axis=1)
    own = ([x if x == x else None for x in each.tolist()] for each in columns.values())
    return frame_from_lists(library, dict(zip(map(str, names), own, strict=True)))


def _column(listed: Sequence[object]) -> np.ndarray:
    """A column with no values stays objects, which other libraries take for numbers or for text."""
    column = cells.objects(list(map(plain, listed)))
    try:
        return column if all(x is math.nan for x in column) else cells.tightened(column)
    except ValueError:  # an integer that no float holds, whose column a step will name
        return column


def result_array(result: Container) -> Container:
    """Return a frame on the host as an array, and any other result as it is."""
    if is_of_class(result, "polars", "DataFrame") or is_of_class(result, "pyarrow", "Table"):
        return np.asarray(result)
    if not is_of_class(result, "pandas", "DataFrame"):
        return result
    array = result.infer_objects().to_numpy()
    may_be_rounded = array.dtype.kind == "f" and (np.abs(array) >= _EXACT).any()
    return result.to_numpy(object) if may_be_rounded else array
