"""What the imputers need of a Dask collection: its gaps, merged fits, and the result's types."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cuprep.data import Table, as_rows, cells
from cuprep.data.marked import marked
from cuprep.data.sources.dask import DaskTable
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.partitions import Partitions

Result = TypeVar("Result")

_MOST_COUNTS = 2**22  # of one column, which the client holds


class GappedTable(DaskTable):
    """A collection whose partitions have a gap wherever they held the marker.

    Its passes note the `long` columns: those of integers that float64 would round.
    """

    def __init__(self, data: Any, marker: Any) -> None:
        super().__init__(data)
        self.example, self._marker = as_rows(two_rows(self.example.native)), marker
        self.long: set[int] = set()

    @cached_property
    def partitions(self) -> Partitions[Table]:
        from dask import delayed

        plain = DaskTable(self.native).partitions
        if cells.is_missing(self._marker):
            return plain
        parts = [delayed(_blanked)(part, self._marker) for part in plain.parts]
        return Partitions(parts, plain.opened)

    @contextmanager
    def numbers(self, work: float = 1, **options: Any) -> Iterator[Any]:
        with super().numbers(work, **options) as X:
            summary, columns = moments(X), options.get("columns") or range(self.n_columns)
            sizes = np.maximum(X.origin + summary.high, -(X.origin + summary.low))
            large = (columns[c] for c in np.flatnonzero(sizes >= 2**53))
            self.long |= {j for j in large if not self.is_float(j)}
            yield X

    def reduce(
        self, task: Callable[[Table], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One pass, which also counts the rows."""
        places = range(len(self.partitions.parts))
        result, sizes, long = self.partitions.reduce(
            lambda part, place: (task(part), {place: part.n_rows}, _long_columns(part)),
            lambda a, b: (merge(a[0], b[0]), a[1] | b[1], a[2] | b[2]),
            places,
        ) or (None, {}, set())
        self.long |= long
        self._know([sizes.get(place, 0) for place in places])
        return result


def _long_columns(part: Table) -> set[int]:
    exact = filter(part.is_exact, range(part.n_columns))
    return {j for j in exact if not cells.fits_float(part.values(j))}


def _blanked(part: Any, marker: Any) -> Any:
    if not len(part):
        return part
    table = marked(as_rows(part), marker)
    missing = np.column_stack([table.missing_mask(j) for j in range(table.n_columns)])
    if table.names is None:
        return (
            np.ma.array(part, mask=missing) if table.is_exact(0) else np.where(missing, None, part)
        )
    part = part.copy(deep=False)
    for j in np.flatnonzero(missing.any(axis=0)).tolist():
        column = part.iloc[:, j]
        column = column if _holds_gaps(column.dtype) else column.convert_dtypes()
        part.isetitem(j, column.mask(missing[:, j]))
    return part


def _holds_gaps(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype) or dtype.kind in "fOmM"


def over_rows(
    table: Table, task: Callable[[Table], Result], merge: Callable[[Result, Result], Result]
) -> Result:
    """`task` of a table in memory, or the merged results of a collection's partitions."""
    return table.reduce(task, merge) if isinstance(table, GappedTable) else task(table)


def declared(table: Table) -> Table:
    """A table in memory that has this one's column types."""
    return table.example if isinstance(table, DaskTable) else table


def require_few(n_counts: int, label: str) -> None:
    if n_counts > _MOST_COUNTS:
        raise ValueError(
            f"{label} has over {_MOST_COUNTS:,} distinct values, too many to count on Dask: "
            "choose another strategy for it, or leave it out with columns="
        )


def require_declared(part: Table, example: Table, columns: Sequence[int]) -> None:
    """Dask cannot say what objects are, and the choice of a mean or a mode depends on it."""
    for j in columns if part is not example else ():
        if part.kind(j) != example.kind(j) and not part.missing_mask(j).all():
            raise TypeError(
                f"{part.label(j)} holds numbers or times as objects: give it a type with astype"
            )


def with_gaps(transform: Callable[[Any], Any], example: Any, marker: Any) -> Any:
    """`transform` of two rows, the second with a gap in each column that can have one filled.

    So a column's type in the result holds both its values and its fill, in every partition.
    """
    columns = range(example.shape[1])
    with suppress(ValueError):
        return transform(_gapped(example, columns, marker))
    fillable = []
    for j in columns:
        with suppress(ValueError):  # such as a text fill for numbers, which may have no gaps
            transform(_gapped(example, [j], marker))
            fillable.append(j)
    return transform(_gapped(example, fillable, marker))


def two_rows(example: Any) -> Any:
    """A copy of Dask's made-up rows, in which a frame's objects are text, as they mostly are."""
    rows = example.copy()
    for j, dtype in enumerate(getattr(rows, "dtypes", ())):
        if dtype == np.dtype(object):
            rows.iloc[:, j] = "text"
    return rows


def _gapped(example: Any, columns: Sequence[int], marker: Any) -> Any:
    is_frame, rows = hasattr(example, "iloc"), two_rows(example)
    places, dtypes = (rows.iloc, list(rows.dtypes)) if is_frame else (rows, None)
    for j in columns:
        dtype = dtypes[j] if dtypes else rows.dtype
        if _holds_gaps(dtype):
            places[1, j] = None
        elif not cells.is_missing(marker):
            with suppress(ValueError, OverflowError, TypeError), np.errstate(invalid="ignore"):
                places[1, j] = np.array(marker).astype(dtype)[()]
    return rows
