"""A row-by-row function of a Dask collection: partition by partition, and lazily.

Dask must be told a result's types before it reads a cell. They come from two made-up rows.
"""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse

from cuprep.data import as_column, cells
from cuprep.data.sources.row_order import shuffles_in, unmatched_rows_error
from cuprep.data.types import Container
from cuprep_kernels.runtime.partitions import as_task

RowFunction = Callable[[Container], Container]


def map_partitions(X: Container, function: RowFunction, on_example: RowFunction) -> Container:
    """Return `function` of each partition, in the types of `on_example` of made-up rows."""
    from cuprep.data.sources.dask import DaskTable

    if cells.is_sparse(getattr(X, "_meta", None)):  # as a lazy one-hot result is
        empty = on_example(np.ones((1, X.shape[1]), X.dtype))[:0]
        X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
        task = as_task(functools.partial(_conformed, function, empty))
        return X.map_blocks(task, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)
    table = DaskTable(X)
    result = mapped(table, function, example := on_example(table.example.native))
    if not cells.is_sparse(example) or cells.is_sparse(result._meta):
        return result
    meta = scipy.sparse.csr_matrix((0, 0), dtype=result.dtype)  # Dask took it for a dense array
    return type(result)(result.dask, result.name, result.chunks, meta=meta)


def _by_position(rows: Container) -> Container:
    return rows.iloc if hasattr(rows, "iloc") else rows


def first_row(example: Container) -> Container:
    """Return the one made-up row that has no missing cell."""
    return _by_position(example)[:1]


def with_zeros(example: Container, columns: Sequence[int]) -> Container:
    """Return a copy of made-up rows, with 0 in these columns."""
    example = example.copy()
    _by_position(example)[:, columns] = 0
    return example


def with_text(example: Container) -> Container:
    """Return a copy of made-up rows, in which a frame's objects are text, as they mostly are."""
    rows = example.copy()
    for j, dtype in enumerate(getattr(rows, "dtypes", ())):
        if dtype == np.dtype(object):
            rows.iloc[:, j] = "text"
    return rows


def with_indicators(example: Container, start: int) -> Container:
    """Return a copy of made-up rows, whose columns from `start` are 0 in one row and 1 in one."""
    places = _by_position(rows := with_text(example))
    places[0, start:], places[1, start:] = 0, 1
    return rows


def with_missing(example: Container, columns: Sequence[int], marker: object) -> Container:
    """Return a copy of made-up rows, whose second is missing wherever these columns allow it."""
    places = _by_position(rows := with_text(example))
    dtypes = list(rows.dtypes) if hasattr(rows, "iloc") else [rows.dtype] * rows.shape[1]
    for j in columns:
        if can_hold_missing(dtypes[j]):
            places[1, j] = None
        elif not cells.is_missing(marker):
            with suppress(ValueError, OverflowError, TypeError), np.errstate(invalid="ignore"):
                places[1, j] = np.array(marker).astype(dtypes[j])[()]
    return rows


def can_hold_missing(dtype: object) -> bool:
    return not isinstance(dtype, np.dtype) or dtype.kind in "fOmM"


def may_hold_floats(example: Container, columns: Sequence[int]) -> bool:
    """Whether a partition may have a missing cell or a fraction, unlike the made-up rows."""
    types = (
        [example.dtypes.iloc[j] for j in columns] if hasattr(example, "iloc") else [example.dtype]
    )
    return not all(isinstance(each, np.dtype) and each.kind != "O" for each in types)


def mapped(table: Any, function: Callable[[Any], Any], example: Any) -> Any:
    """`function` of each partition, which gives as many rows, in the example's types."""
    is_frame = hasattr(example, "iloc")
    if not is_frame and not hasattr(example, "dtype"):
        raise TypeError(f"Dask cannot hold a {type(example).__name__}: leave set_output unset")
    empty = example.iloc[:0] if is_frame else example[:0]
    task, X = as_task(functools.partial(_conformed, function, empty)), table.native
    if table.is_frame:
        result = X.map_partitions(task, meta=empty, enforce_metadata=False)
        if not is_frame and shuffles_in(result.dask):
            raise unmatched_rows_error("the result, an array with no index,")
        return result
    if is_frame:
        raise TypeError("a Dask array gives a Dask array: leave set_output unset")
    if example.ndim == 1:
        return X.map_blocks(task, drop_axis=1, meta=empty)
    return X.map_blocks(task, chunks=(X.chunks[0], example.shape[1:]), meta=empty)


def _conformed(function: Callable[[Any], Any], empty: Any, part: Any) -> Any:
    if not part.shape[0]:
        return empty.copy()
    result = function(part)
    if not hasattr(result, "iloc"):
        if empty.dtype.kind == "f" and result.dtype.kind in "iu":
            require_unrounded(result, "X")
        return result.astype(empty.dtype, copy=False)
    if result.ndim == 1:
        return _widened(result, empty.dtype)
    if (types := list(empty.dtypes)) == list(result.dtypes):
        return result
    whole = type(result)({j: _widened(result.iloc[:, j], dtype) for j, dtype in enumerate(types)})
    whole.columns = result.columns
    return whole


def _widened(column: Any, dtype: Any) -> Any:
    """In the declared type, unless that would lose cells: Dask only guesses at some types."""
    if column.dtype == dtype or "category" in (str(dtype), str(column.dtype)):
        return column
    if dtype.kind == "f" and column.dtype.kind in "iu":
        require_unrounded(as_column(column, "X").values(0), f"column {column.name!r}")
    try:
        converted = column.astype(dtype)
        return converted if converted.astype(column.dtype).equals(column) else column
    except (TypeError, ValueError):
        return column


def require_unrounded(integers: Any, label: str) -> None:
    """Left as integers, they would be rounded when Dask joins them to a partition of floats."""
    if not cells.fits_float(integers):
        raise ValueError(
            f"{label} has integers past 2**53, which the result's floats would round: fit on a "
            "Dask collection that has such integers, or convert them to floats first"
        )
