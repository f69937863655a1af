"""Scans: tables that are read in batches, such as files and queries."""

import contextvars
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from cuprep.data import Table, as_rows
from cuprep.data.output import columns_at
from cuprep.data.sources.batches import ahead, joined, length, n_bytes, recut
from cuprep.data.types import Container, Positions
from cuprep_kernels.runtime.memory import format_bytes, loadable_bytes, working_bytes
from cuprep_kernels.runtime.progress import Progress

HEAD_ROWS = 2**10
MOST_ROWS, LEAST_ROWS = 2**18, 2**6  # of a batch
_BATCHES_HELD = 12  # as a step reads ahead, converts and writes


class Scan(ABC):
    """A subclass gives `_pieces`. Batches are containers in memory, and none is empty."""

    n_rows: int | None = None  # until a pass has counted them, unless the files say

    @abstractmethod
    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[Container]:
        """Yield these columns of all rows, in pieces that are not far longer than `n_rows`."""

    def for_passes(self, is_one: bool = False) -> "Scan":
        """Return a scan that gives the same rows each time, if it is to be read more than once."""
        return self

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once."""
        return False

    def lazy_result(self, result: "Scan") -> Container:
        """Return frames that are made from this scan, as a lazy table of the caller's library."""
        from cuprep.data.sources.results import as_reader

        return as_reader(result)

    @cached_property
    def head(self) -> Container:
        """The first few rows."""
        return with_rows(next(recut(self._pieces(None, HEAD_ROWS), HEAD_ROWS), ()))

    @cached_property
    def schema(self) -> Table:
        """The `head`, for the columns' names and types."""
        return as_rows(self.head)

    @cached_property
    def row_bytes(self) -> float:
        """About how much memory a row takes on its way through this scan."""
        shape: tuple[int, ...] = getattr(self.head, "shape", ())
        as_floats = 8 * shape[1] if len(shape) == 2 and not hasattr(self.head, "nnz") else 8
        return max(n_bytes(self.head) / max(length(self.head), 1), as_floats)

    @property
    def batch_rows(self) -> int:
        """The length of a batch that suits `memory_limit`. It is a power of two."""
        affordable = int(working_bytes("cpu") / _BATCHES_HELD / self.row_bytes)
        return min(max(2 ** affordable.bit_length() // 2, LEAST_ROWS), MOST_ROWS)

    def batches(self, columns: Positions = None, n_rows: int | None = None) -> Iterator[Container]:
        """Yield all rows of these columns, `n_rows` at a time. This is one pass."""
        size, done = n_rows or self.batch_rows, 0
        with Progress(self.n_rows) as progress:
            for batch in ahead(recut(self._pieces(columns, size), size)):
                done += length(batch)
                yield batch
                progress.reach(done)
        self._note_length(done)

    def _note_length(self, n_rows: int) -> None:
        if self.n_rows not in (None, n_rows):
            raise ValueError(
                f"the table changed while it was read: it had {self.n_rows:,} rows, and now has "
                f"{n_rows:,}"
            )
        self.n_rows = n_rows

    def count(self) -> int:
        """Return the number of rows, which may take a pass over the first column."""
        if self.n_rows is None:
            return sum(map(length, self.batches([0])))
        return self.n_rows

    def require_room(self, columns: Positions, n_rows: int) -> None:
        """Refuse so many rows of these columns, if the first few show that they will not fit."""
        head = some_columns(self.head, columns)
        _require_loadable(n_bytes(head) / max(length(head), 1) * n_rows, columns, "about")

    def load(self, columns: Positions = None) -> Container:
        """Return these columns in memory, or refuse as soon as it is plain that they do not fit."""
        self.require_room(columns, self.n_rows or 0)
        batches, total = [], 0
        for batch in self.batches(columns, MOST_ROWS if columns and not columns[1:] else None):
            batches.append(batch)
            _require_loadable(total := total + n_bytes(batch), columns, "over")
        return joined(batches or [some_columns(self.head, columns)[:0]])

    def take(self, rows: np.ndarray) -> Container:
        """Return some ascending rows in memory, from one pass."""
        pieces, start = [], 0
        for batch in self.batches():
            own = rows[slice(*rows.searchsorted([start, start + length(batch)]))]
            if len(own):
                pieces.append(as_rows(batch).copy_rows(own - start).native)
            start += length(batch)
        return joined(pieces)

    def select(self, columns: Sequence[int]) -> "Scan":
        """Return a scan of these columns alone."""
        return _SelectedScan(self, list(columns))

    def padded(self, columns: Positions, n_rows: int) -> Callable[[Container], Container]:
        """Return a function that widens a batch of these columns to the whole table's width.

        The other columns, which nothing may read, repeat the first row.
        """
        names = self.schema.names
        if columns is None or names is None:
            return lambda batch: batch
        filler = self.schema.take(np.zeros(min(n_rows, self.n_rows or n_rows), np.intp)).native
        return lambda batch: _with_columns(filler[: length(batch)], columns, batch)


class _SelectedScan(Scan):
    def __init__(self, base: Scan, columns: list[int]) -> None:
        self.base, self.columns, self.n_rows = base, columns, base.n_rows

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[Container]:
        chosen = self.columns if columns is None else [self.columns[j] for j in columns]
        return self.base._pieces(chosen, n_rows)

    @cached_property
    def head(self) -> Container:
        return some_columns(self.base.head, self.columns)

    def for_passes(self, is_one: bool = False) -> Scan:
        base = self.base.for_passes(is_one)
        return self if base is self.base else base.select(self.columns)

    @property
    def is_stream(self) -> bool:
        return self.base.is_stream

    def lazy_result(self, result: Scan) -> Container:
        return self.base.lazy_result(result)


class MappedScan(Scan):
    """A function of each batch of another scan. It needs only the cells of the columns `reads`.

    If it only `rewrites` some columns, each from its own cells, the others are read without it.
    It runs with the settings that held when the scan was made, in whichever thread reads it.
    """

    def __init__(
        self,
        base: Scan,
        function: Callable[[Container], Container],
        reads: Positions = None,
        keeps_rows: bool = True,
        rewrites: Positions = None,
    ) -> None:
        self.base, self.reads, self._function, self._rewrites = base, reads, function, rewrites
        self.n_rows, self._context = base.n_rows if keeps_rows else None, contextvars.copy_context()

    def apply(self, batch: Container) -> Container:
        return self._context.copy().run(self._function, batch)

    def from_root(self) -> tuple[Scan, Callable[[Container], Container]]:
        """Return the first scan that is no such map, and all the maps from there as one."""
        if not isinstance(self.base, MappedScan):
            return self.base, self.apply
        root, earlier = self.base.from_root()
        return root, lambda batch: self.apply(earlier(batch))

    def _pieces(self, columns: Positions, n_rows: int) -> Iterator[Container]:
        reads = self.reads if self.base.schema.names is not None else None
        if columns and self._rewrites and self.schema.names == self.base.schema.names:
            if set(columns).isdisjoint(self._rewrites):
                yield from self.base._pieces(columns, n_rows)
                return
            reads = sorted({*columns, *self._rewrites})
        pad, start = self.base.padded(reads, n_rows), 0
        for batch in ahead(recut(self.base._pieces(reads, n_rows), n_rows)):
            result = some_columns(self.apply(pad(batch)), columns)
            if hasattr(result, "iloc") and not hasattr(batch, "iloc"):  # its index starts at 0
                result = result.set_axis(range(start, start + len(result)))
            start += length(result)
            yield result

    @cached_property
    def head(self) -> Container:
        return self.apply(self.base.head)

    @cached_property
    def row_bytes(self) -> float:
        return max(super().row_bytes, self.base.row_bytes)

    def for_passes(self, is_one: bool = False) -> Scan:
        base = self.base.for_passes(is_one)
        if base is self.base:
            return self
        return MappedScan(base, self._function, self.reads, self.n_rows is not None, self._rewrites)

    @property
    def is_stream(self) -> bool:
        return self.base.is_stream

    def lazy_result(self, result: Scan) -> Container:
        return self.base.lazy_result(result)


def with_rows(head: Container) -> Container:
    if not length(head):
        raise ValueError("the table is empty: it has no rows (0 samples)")
    return head


def some_columns(batch: Container, columns: Positions) -> Container:
    return batch if columns is None else columns_at(as_rows(batch), np.array(columns, np.intp))


def _require_loadable(size: float, columns: Positions, adverb: str) -> None:
    """Refuse rows of this many bytes. `memory_limit` does not bound a single column."""
    is_lone_column = columns is not None and len(columns) == 1
    if size > (limit := loadable_bytes(is_lone_column)):
        advice = "" if is_lone_column else "choose fewer columns, or raise memory_limit, or "
        raise MemoryError(
            f"this step needs {'a whole column' if is_lone_column else 'its rows'} in memory, "
            f"{adverb} {format_bytes(size)}, and may take {format_bytes(limit)}: {advice}"
            "use cuprep.sample(X, n)"
        )


def _with_columns(frame: Container, positions: list[int], new: Container) -> Container:
    if hasattr(frame, "with_columns"):
        return frame.with_columns(new.get_columns())
    if hasattr(frame, "iloc"):
        frame = frame.set_axis(new.index)
        for k, j in enumerate(positions):
            frame.isetitem(j, new.iloc[:, k])
        return frame
    replaced = dict(zip(positions, new.columns, strict=True))
    columns = [replaced.get(j, column) for j, column in enumerate(frame.columns)]
    return frame.from_arrays(columns, frame.column_names)
