"""Rows that repeat other rows exactly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import singledispatch
from typing import Literal

import numpy as np

from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.data import Table, giving_cudf
from cuprep.data.equality import equal_pairs, mark_repeats
from cuprep.data.rows import sliced
from cuprep.data.selection import aligned_column, find_columns, kept_rows
from cuprep.data.sources import Source, open_source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep_kernels.repeats import EqualPairs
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
    X: TableLike, subset: object = None, keep: Keep = "first", window: int | None = None
) -> Container:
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
    with open_source(X, reading="rows", is_distributed=True, takes_column=True) as source:
        return repeats(source, _compared(source.table, subset, keep, window), keep, window)


@giving_cudf
def drop_duplicates(
    X: TableLike,
    subset: object = None,
    keep: Keep = "first",
    window: int | None = None,
    *,
    y: ColumnLike | None = None,
) -> Container:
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
    with open_source(X, y, reading="rows", is_distributed=True, takes_column=True) as source:
        return without_repeats(source, _compared(source.table, subset, keep, window), keep, window)


@singledispatch
def repeats(source: Source, columns: list[int], keep: Keep, window: int | None) -> Container:
    """Return the result of `duplicated`."""
    with _marks(source.table, columns, keep, window) as marks:
        return source.table.array(marks)


@singledispatch
def without_repeats(
    source: Source, columns: list[int], keep: Keep, window: int | None
) -> Container:
    """Return the result of `drop_duplicates`."""
    if source.y is not None:
        aligned_column(source.table, source.y, "y")  # refuses a wrong length before the work
    with _marks(source.table, columns, keep, window) as marks:
        return kept_rows(source.table, namespace(marks).flatnonzero(~marks), source.y)


def equal_rows(table: Table, columns: Sequence[int]) -> EqualPairs:
    """Return, on the host, the rows that repeat another, and the last one that each repeats."""
    with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
        return EqualPairs(*map(to_host, equal_pairs(table, columns, backend)))


def _compared(table: Table, subset: object, keep: Keep, window: int | None) -> list[int]:
    """Check the arguments, and return the columns to compare."""
    _KEEP.check("keep", keep)
    _WINDOW.check("window", window)
    return find_columns(table, subset, "subset")


@contextmanager
def _marks(table: Table, columns: list[int], keep: Keep, window: int | None) -> Iterator[Array]:
    reach = table.n_rows if window is None else min(int(window), table.n_rows)
    with chosen_backend(4 * table.n_rows * len(columns), 1, table.gpu_data) as backend:
        xp = gpu.current().xp if backend == "cuda" else np
        marks = xp.zeros(table.n_rows, bool)
        affordable = working_bytes(backend) // (_BYTES_A_ROW + 8 * len(columns))
        for new in spans(table.n_rows, max(reach, min(_PIECE_ROWS[backend], affordable))):
            rows = slice(max(0, new.start - reach), new.stop)
            pairs = equal_pairs(sliced(table, rows), columns, backend)
            mark_repeats(marks[rows], pairs, keep, reach if reach < table.n_rows else None)
        yield marks
