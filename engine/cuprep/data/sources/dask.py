"""Dask arrays and frames. Types are known at once, and cells only to the tasks that read them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from cuprep.data import as_column, as_rows, is_dask
from cuprep.data.sources.example_table import ExampleTable
from cuprep.data.sources.partitioned import partitioned_numbers
from cuprep.data.sources.row_order import Shuffles, shuffles_in, unmatched_rows_error
from cuprep.data.table import Table
from cuprep.data.types import ColumnLike, Container
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.partitions import Partitions

if TYPE_CHECKING:
    from dask.delayed import Delayed


class DaskTable(ExampleTable):
    """`example` is an in-memory table of made-up rows in the same types."""

    library = "dask"

    def __init__(self, data: Container) -> None:
        self.is_frame = hasattr(type(data), "map_partitions")
        if not (hasattr(type(data), "ndim") and hasattr(type(data), "to_delayed")):
            raise TypeError(f"expected a Dask array or frame, and got a {type(data).__name__}")
        if self.is_frame:
            from dask.dataframe.utils import meta_nonempty

            example = meta_nonempty(data._meta).iloc[[0, 0]]  # its second row has missing cells
        else:
            if data.ndim == 2 and np.isnan(data.shape[1]):
                raise ValueError("the Dask array's width is unknown: call compute_chunk_sizes()")
            data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
            example = namespace(data._meta).ones((2, *data.shape[1:]), data.dtype)
        self.native, self.example = data, as_rows(example)
        self.names, self.is_column = self.example.names, self.example.is_column
        self._sizes: tuple[int, ...] | None = None

    @cached_property
    def partitions(self) -> Partitions[Table]:
        """Dask may join small files here, so these need not be as many as `npartitions`."""
        parts = self.native.to_delayed()
        return Partitions(parts if self.is_frame else list(parts.flat), _as_table)

    @cached_property
    def shuffles(self) -> Shuffles:
        """The shuffles that may put the rows in another order each time that they are read."""
        return shuffles_in(self.partitions.parts[0].dask)

    def require_fixed_order(self, what: str) -> None:
        """Refuse such a shuffle, if `what` must match the rows by position in a later reading."""
        if self.shuffles:
            raise unmatched_rows_error(what)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The rows in each partition. That costs a pass, unless `numbers` has made one."""
        _count_rows(self)
        return self._sizes or ()

    def _know(self, sizes: Sequence[int]) -> None:
        if not any(sizes):
            raise ValueError("the table is empty: it has no rows (0 samples)")
        self._sizes = tuple(map(int, sizes))

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    def declared_order(self, j: int) -> list | None:
        return self.example.declared_order(j)

    @contextmanager
    def numbers(
        self,
        work: float = 1,
        *,
        columns: Sequence[int] | None = None,
        allow_missing: bool = False,
        near: np.ndarray | float | None = None,
    ) -> Iterator[Any]:
        """Yield a `PartitionedMatrix`, after one pass that finds the moments, sizes and origin."""
        dtype = self.example.matrix(columns).dtype
        options = {"columns": columns, "allow_missing": allow_missing}
        X = partitioned_numbers(self.partitions, dtype, work, near, **options)
        self._know(X.sizes)
        yield X

    def as_two_dimensional(self) -> "DaskTable":
        """Return a lone column as a table of one column, and any other table as it is."""
        if not self.is_column:
            return self
        column = self.native
        return DaskTable(column.to_frame(column.name) if self.is_frame else column[:, None])

    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        return self.example.to_frame(columns)

    def _not_in_memory(self, *arguments: object, **options: object) -> NoReturn:
        raise TypeError(
            "with these arguments, this step needs the whole table in memory, and X is a Dask "
            "collection: pass X.compute()"
        )

    values = factorize = missing_mask = take = matrix = _not_in_memory
    like = replace_columns = assemble = with_numbers = with_labels = typed = concat = _not_in_memory


def aligned_partitions(table: DaskTable, y: ColumnLike, name: str = "y") -> list["Delayed"]:
    """Return `y` cut like the table: a delayed column for each partition, for `as_column`.

    It may be in memory, or a Dask collection that is cut in any way. Rows go by position.
    Counting the rows takes one pass, for both together, unless their numbers are known.
    """
    from dask import delayed

    if is_dask(y):
        lazy = DaskTable(y)
        as_column(lazy.example.native, name)
    target = lazy if is_dask(y) else as_column(y, name)
    if table.shuffles != (target.shuffles if isinstance(target, DaskTable) else frozenset()):
        raise unmatched_rows_error(name)
    _count_rows(*(each for each in (table, target) if isinstance(each, DaskTable)))
    if target.n_rows != table.n_rows:
        raise ValueError(f"X has {table.n_rows:,} rows, and {name} has {target.n_rows:,}")
    spans = list(pairwise(np.cumsum([0, *table.sizes]).tolist()))
    if isinstance(target, DaskTable):
        return _cut_again(target, spans)
    pieces = (target.take(np.arange(*span)).to_native() for span in spans)
    return [delayed(piece, traverse=False) for piece in pieces]


def _cut_again(table: DaskTable, spans: Sequence[tuple[int, int]]) -> list["Delayed"]:
    from dask import delayed

    parts, ends = table.partitions.parts, np.cumsum(table.sizes)
    if ends.tolist() == [stop for _, stop in spans]:
        return list(parts)
    joined, starts, pieces = delayed(_joined), (ends - table.sizes).tolist(), []
    for start, stop in spans:
        first = min(int(np.searchsorted(ends, start, "right")), len(parts) - 1)
        last = max(int(np.searchsorted(ends, stop)), first)
        rows = slice(start - starts[first], stop - starts[first])
        pieces.append(joined(rows, *parts[first : last + 1]))
    return pieces


def _joined(rows: slice, *parts: Container) -> Container:
    parts = tuple(part for part in parts if len(part)) or parts[:1]
    if not hasattr(parts[0], "iloc"):
        return (np.concatenate(parts) if len(parts) > 1 else parts[0])[rows]
    from dask.dataframe.dispatch import concat

    return concat(list(parts), ignore_order=True).iloc[rows]


def _count_rows(*tables: DaskTable) -> None:
    """Find the sizes of their partitions, in one pass at most."""
    import dask

    unknown = [table for table in tables if table._sizes is None]
    counts = [
        dask.delayed([dask.delayed(len)(part) for part in table.partitions.parts])
        if table.is_frame or np.isnan(table.native.shape[0])
        else table.native.chunks[0]
        for table in unknown
    ]
    for table, sizes in zip(unknown, dask.compute(*counts), strict=True):
        table._know(sizes)


def _as_table(part: Container) -> AbstractContextManager[Table]:
    return nullcontext(as_rows(part))
