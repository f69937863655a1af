"""Rows that repeat other rows exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.data import Table, as_column, as_table, is_dask
from cuprep.data.adapters.cudf import giving_cudf
from cuprep.data.equality import equal_pairs, mark_repeats
from cuprep.data.selection import aligned_column, dask_rows, find_columns, kept_rows
from cuprep.data.sources.pairing import read_together
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_host

Keep = Literal["first", "last", False]

_KEEP = one_of("first", "last") | Rule(lambda v: v is False, "False")
_WINDOW = NONE | integer(1)
_PIECE_ROWS = {"cpu": 2**18, "cuda": 2**23}
_BYTES_A_ROW = 64  # besides a copy of its cells


def duplicated(
    X: Any, subset: Any = None, keep: Keep = "first", window: int | None = None
) -> Array:
    """Mark the rows that repeat another row.

    Cells are compared exactly, in their own types. All missing cells of a column are equal.

    Parameters
    ----------
    X : table or column
    subset : name, list of names or None, default=None
        The columns to compare (by position in an array). None is all.
    keep : "first", "last" or False, default="first"
        Which of a set of equal rows stays unmarked. False marks them all.
    window : int or None, default=None
        Look only at this many rows before each row: after it for "last", and on both sides for
        False. Working memory then depends on the window, and not on the length of the table.

    Returns
    -------
    boolean array of shape (n_rows,)

    Notes
    -----
    A Dask collection gives a lazy Dask array, cut like `X`. The call computes nothing, except
    that a `window` needs the rows counted. Computing the result reads `X` once. One shuffle moves
    the compared cells of each partition's distinct rows (with a window, only those within its
    reach of a partition's ends), and another takes back 8 bytes for each repeat among them.
    Pick a Dask frame's rows with `frame.loc[~marks]`: Dask reads `frame[array]` as column names.

    Examples
    --------
    >>> from cuprep import duplicated
    >>> duplicated([[1], [1], [2], [1]]).tolist()
    [False, True, False, True]
    >>> duplicated([[1], [1], [2], [1]], window=1).tolist()
    [False, True, False, False]
    """
    if is_dask(X):
        from cuprep.distributed.duplicates import parted_marks

        parted = dask_rows(X)
        return parted_marks(parted, _compared(parted, subset, keep, window), keep, window)
    table = _as_rows(X)
    with _marks(table, subset, keep, window) as marks:
        return table.array(marks)


@giving_cudf
def drop_duplicates(
    X: Any, subset: Any = None, keep: Keep = "first", window: int | None = None, *, y: Any = None
) -> Any:
    """The table without the rows that `duplicated` marks. The others keep their order.

    Parameters
    ----------
    X, subset, keep, window
        As for `duplicated`.
    y : column or None, default=None
        Loses the same rows. It takes no part in the comparison.

    Returns
    -------
    X, or given `y`, the pair (X, y)

    Notes
    -----
    A Dask collection gives lazy ones, in which each row stays in its partition. The cost is that
    of `duplicated`, and `y` needs the rows counted. Dask holds or spills each partition of `X`
    until its marks are known.

    Examples
    --------
    >>> from cuprep import drop_duplicates
    >>> X, y = drop_duplicates([[1], [1], [2]], keep="last", y=["a", "b", "c"])
    >>> X.tolist(), y.tolist()
    ([[1], [2]], ['b', 'c'])
    """
    if is_dask(X):
        from cuprep.distributed.duplicates import partitioned_unique

        X, y = read_together(X, y)
        parted = dask_rows(X)
        return partitioned_unique(parted, _compared(parted, subset, keep, window), keep, window, y)
    table = _as_rows(X)
    if y is not None:
        aligned_column(table, y, "y")  # refuses a wrong length before the work
    with _marks(table, subset, keep, window) as marks:
        return kept_rows(table, namespace(marks).flatnonzero(~marks), y)


def equal_rows(table: Table, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """On the host, the rows that repeat another, and for each the last one that it repeats."""
    with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
        later, earlier = equal_pairs(table, columns, backend)
        return to_host(later), to_host(earlier)


def _as_rows(X: Any) -> Table:
    is_arrow_column = hasattr(X, "null_count") and hasattr(X, "type")  # which has no shape
    is_column = is_arrow_column or len(getattr(X, "shape", ())) == 1
    return as_column(X, "X") if is_column else as_table(X)


def _compared(table: Table, subset: Any, keep: Keep, window: int | None) -> list[int]:
    """The columns, once all arguments are found valid."""
    _KEEP.check("keep", keep)
    _WINDOW.check("window", window)
    return find_columns(table, subset, "subset")


@contextmanager
def _marks(table: Table, subset: Any, keep: Keep, window: int | None) -> Iterator[Array]:
    columns = _compared(table, subset, keep, window)
    reach = table.n_rows if window is None else min(int(window), table.n_rows)
    with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
        xp = gpu.current().xp if backend == "cuda" else np
        marks = xp.zeros(table.n_rows, bool)
        affordable = working_bytes(backend) // (_BYTES_A_ROW + 8 * len(columns))
        for new in spans(table.n_rows, max(reach, min(_PIECE_ROWS[backend], affordable))):
            rows = slice(max(0, new.start - reach), new.stop)
            pairs = equal_pairs(_piece(table, rows), columns, backend)
            mark_repeats(marks[rows], pairs, keep, reach if reach < table.n_rows else None)
        yield marks


def _piece(table: Table, rows: slice) -> Table:
    """Consecutive rows, with no copy."""
    if rows.stop - rows.start == table.n_rows:
        return table
    return _as_rows(getattr(table.native, "iloc", table.native)[rows])
