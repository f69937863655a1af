"""Dropping incomplete rows, and filling missing cells by hand."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from numbers import Integral

import numpy as np

from cuprep.base.arguments import integer, number
from cuprep.cleaning.entries import Entries, entries_in
from cuprep.data import Table, as_table, is_scanned
from cuprep.data.adapters.cudf import giving_cudf
from cuprep.data.cells import kind_of_cells, masked, missing_mask, objects
from cuprep.data.filling import filled, floats_keep_missing
from cuprep.data.selection import find_columns, in_place, kept_rows
from cuprep.data.sources.opening import as_scan, split_target
from cuprep.data.sources.results import delivered
from cuprep.data.sources.scan import MappedScan
from cuprep.data.table import Categorical, Kind, Part
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep_kernels.fill import missing_per_row
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.transfer import to_backend, to_host

_MAX_MISSING = integer(0) | number(lambda share: 0 <= share <= 1, "from 0 to 1")
_BOOLEANS = {"true": True, "false": False}


@giving_cudf
def drop_missing(
    X: TableLike,
    max_missing: float = 0,
    subset: Hashable | Sequence[Hashable] = None,
    *,
    y: ColumnLike | None = None,
) -> Container:
    """Drop the rows that have too many missing cells.

    Parameters
    ----------
    X : table
    max_missing : int or float, default=0
        The most that a kept row may have: a count, or as a float a share of the columns.
    subset : name or list of names, optional
        The columns to look at. The default is all.
    y : column, optional
        Loses the same rows. Its own missing cells are not counted.

    Returns
    -------
    The kept rows in their order and container, or with `y` the pair `(X, y)`.

    Examples
    --------
    >>> from cuprep import drop_missing
    >>> drop_missing([[1, 2], [3, None]]).tolist()
    [[1, 2]]
    """
    _MAX_MISSING.check("max_missing", max_missing)
    if is_scanned(X) and y is None:
        of_batch = partial(drop_missing, subset=subset, max_missing=max_missing)
        return delivered(X, MappedScan(as_scan(X), of_batch, keeps_rows=False))
    X, y = split_target(X, y)
    table = as_table(X)
    columns = find_columns(table, subset, "subset")
    most = max_missing if isinstance(max_missing, Integral) else max_missing * len(columns) + 1e-9
    if most < 1 and y is None and (whole := table.drop_missing_rows(columns)) is not None:
        return whole
    counts = _missing_per_row(table, columns)
    kept = namespace(counts).flatnonzero(counts <= min(int(most), len(columns)))
    return kept_rows(table, kept, y)


def _missing_per_row(table: Table, columns: Sequence[int]) -> Array:
    block = table.block()
    if block is not None and block.dtype.kind == "f" and len(columns) == table.n_columns:
        with placed(table.matrix()) as X:
            return missing_per_row(X)
    if block is not None and table.is_short:
        return missing_mask(block[:, list(columns)]).sum(axis=1)
    counts = table.missing_mask(columns[0]).astype(np.min_scalar_type(len(columns)))
    for j in columns[1:]:
        counts += table.missing_mask(j).view(np.uint8)
    return counts


@giving_cudf
def missing_cells(X: TableLike) -> Container:
    """List the missing cells, row by row, to fill by hand with `fill_cells`.

    Parameters
    ----------
    X : table

    Returns
    -------
    A frame of X's library, or for an array a dict. `row` is a position from 0, whatever the
    index. `column` is a name, or for an array a position.

    Examples
    --------
    >>> from cuprep import missing_cells
    >>> missing_cells([[1, 2], [None, 4]])
    {'row': array([1]), 'column': array([0])}
    """
    table = as_table(X)
    if (block := table.block()) is not None:
        missing = missing_mask(block)
    else:
        missing = np.array([table.missing_mask(j) for j in range(table.n_columns)]).T
    places = namespace(missing).flatnonzero(missing)
    rows = places // table.n_columns
    columns = places - rows * table.n_columns
    if table.names is None:
        return table.to_frame({"row": rows, "column": columns})
    named = Categorical(columns, objects(table.names))
    listed = as_table(table.to_frame({"row": rows})) if len(rows) else table.take(rows)
    return listed.assemble([0 if len(rows) else rows[:, None], named], ["row", "column"])


@giving_cudf
def fill_cells(X: TableLike, cells: TableLike | Mapping[str, ColumnLike]) -> Container:
    """Write given values into missing cells.

    Parameters
    ----------
    X : table
    cells : frame or dict
        Has `row` and `column` as from `missing_cells`, and `value`. A cell whose value is missing
        stays missing. Text is read as a number or an ISO 8601 time where the column needs one.
        Naming a cell twice, or one that is not missing, is an error.

    Returns
    -------
    A new table. Each column keeps its type if the values fit it.

    Examples
    --------
    >>> from cuprep import fill_cells
    >>> fill_cells([[1, 2], [None, 4]], {"row": [1], "column": [0], "value": [3]}).tolist()
    [[1, 2], [3, 4]]
    """
    table = as_table(X)
    entries = entries_in(cells, table)
    whole = _among_floats(table.block(), *entries[:3])
    if whole is not None and floats_keep_missing(table, whole):
        return table.replace_columns(None, whole)
    new = {j: _filled_at(table, j, own) for j, own in entries.by_column()}
    parts = in_place(table.n_columns, new)
    if table.names is None and len(parts) == 1 and isinstance(parts[0], int):
        return table.array(table.native.copy())
    return table.assemble(parts)


def _among_floats(
    old: Array | None, rows: np.ndarray, columns: np.ndarray | int, values: np.ndarray
) -> np.ndarray | None:
    """Return filled host floats, if the values fit them and each has its own missing cell."""
    if type(old) is not np.ndarray or old.dtype.kind != "f" or values.dtype.kind not in "fiub":
        return None
    largest = np.finfo(old.dtype).max
    if not len(values) or max(-float(values.min()), float(values.max())) > float(largest):
        return None
    new = old.copy("K")
    n_rows, width = new.shape
    places = rows * width + columns if new.flags.c_contiguous else columns * n_rows + rows
    n_missing_cells = np.count_nonzero(np.isnan(new))
    new.ravel("K")[places] = values
    return new if n_missing_cells - np.count_nonzero(np.isnan(new)) == len(values) else None


def _kind_of_labels(table: Table, j: int) -> Kind:
    """Categories count as text, but may be numbers or times."""
    if (kind := table.kind(j)) != "text":
        return kind
    labels = table.factorize(j)[1]
    return kind_of_cells(objects(labels)) if len(labels) else kind


def _filled_at(table: Table, j: int, entries: Entries) -> Part:
    rows, _, values, is_zoned = entries
    floats = table.values(j)[:, None] if table.is_float(j) else None
    if (new := _among_floats(floats, rows, 0, values)) is not None:
        return table.with_numbers(j, masked(new[:, 0], np.isnan(new[:, 0])))
    time_type = table.time_type(j)
    if values.dtype.kind == "M" and time_type and is_zoned != (time_type == "zoned"):
        raise ValueError(f"{table.label(j)} takes times with {'no' if is_zoned else 'a'} time zone")
    rows, _, values, _ = entries.at(rows.argsort(kind="stable"))
    missing, where = table.missing_mask(j), np.zeros(table.n_rows, bool)
    if len(twice := rows[1:][rows[1:] == rows[:-1]]):
        raise ValueError(f"cells names row {twice[0]} of {table.label(j)}, more than once")
    if len(present := rows[~to_host(missing)[rows]]):
        raise ValueError(
            f"cells names row {present[0]} of {table.label(j)}, which is not missing "
            "(rows count from 0, whatever the index)"
        )
    if values.dtype.kind in "OUT" and (kind := _kind_of_labels(table, j)) != "text":
        read = _as_number if kind == "numeric" else datetime.fromisoformat
        try:
            values = objects([read(x) if isinstance(x, str) else x for x in values.tolist()])
        except ValueError as error:
            raise ValueError(f"{table.label(j)} takes times as ISO 8601 text: {error}") from None
    where[rows] = True
    return filled(table, j, values, to_backend(where, backend_of(missing)))


def _as_number(value: str) -> object:
    """Return the number that it spells. Other text is left for its column to judge."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return _BOOLEANS.get(value.strip().lower(), value)
