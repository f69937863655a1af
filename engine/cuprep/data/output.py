"""Results for the rows of a table, in the container that the caller chose."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import as_table, cells
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.table import Categorical, NativeColumn, Part, Table
from cuprep.data.types import Container, Positions
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


@dataclass(frozen=True)
class Output:
    """scikit-learn makes a chosen container from an array, which has one type for all columns.

    So a result of mixed types is converted here.
    """

    table: Table
    chosen: str | None = None  # the library that `set_output` asks for
    names: Callable[[], Sequence[Hashable] | np.ndarray] = tuple  # of the result, found on demand

    @property
    def is_as_input(self) -> bool:
        """Whether the result is of the table's own library."""
        return self.chosen in (None, self.table.library)

    def replace_columns(self, columns: Positions, values: Array) -> Container:
        """Return the table with new numbers in some columns."""
        if self.is_as_input or columns is not None:
            return self.converted(self.table.replace_columns(columns, values))
        return self.table.array(values)

    def new_columns(self, values: Array) -> Container:
        """Return numbers that take the place of all the table's columns."""
        if self.table.names is None or not self.is_as_input:
            return self.table.array(values)
        return self.table.like(values, list(self.names()))

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        """Return columns that change their type or their number. None keeps the table's names."""
        is_block = len(parts) == 1 and not isinstance(parts[0], int | Categorical | NativeColumn)
        if is_block and not self.is_as_input:
            return self.table.array(parts[0])
        if names is not None and self.table.names is not None:
            _check_new_names(names, self.table)
        return self.converted(self.table.assemble(parts, names))

    def select(self, kept: np.ndarray) -> Container:
        """Return the columns at these positions, unread."""
        table, result = self.table, columns_at(self.table, kept)
        if table.is_sparse:
            return result
        if table.names is None:
            return table.array(result) if self.is_as_input else to_host(result)
        if self.is_as_input:
            return result
        if not len(kept):
            return np.empty((table.n_rows, 0))
        if table.library == "pandas":  # narwhals takes no repeated labels, and polars only text
            if self.chosen == "numpy":
                return as_one_array(result)
            result.columns = self.names()
        return getattr(nw.from_native(result), f"to_{self.chosen}")()

    def converted(self, whole: Container) -> Container:
        """Return a result that is already built in the table's own container."""
        if self.table.names is None or self.is_as_input:
            return whole
        if self.chosen == "numpy":
            return as_one_array(whole)
        frame = nw.from_native(whole, eager_only=True)
        if self.chosen == "pandas":
            return frame.to_pandas()
        ordered = [
            nw.col(n).cast(nw.String).cast(t) for n, t in frame.schema.items() if t == nw.Enum
        ]
        return nw.from_native(frame.to_polars()).with_columns(ordered).to_native()


def as_one_array(frame: Container) -> np.ndarray:
    """Return a frame as an array. Numbers of any types stay numbers, unless that rounds one."""
    array = np.asarray(frame)
    if not array.flags.writeable:  # a view of the frame, which may share the caller's columns
        array = array.copy("K")
    if array.dtype != object or not array.size:
        return array
    table = as_table(frame)
    if not all(table.is_exact(j) for j in range(table.n_columns)):
        return array
    columns = list(map(table.values, range(table.n_columns)))
    if not all(map(cells.fits_float, columns)):
        return array
    return np.array(list(map(cells.unmasked, columns)), np.float64).T


def columns_at(table: Table, kept: np.ndarray) -> Container:
    """Return the columns at these positions, unread and in the table's own container."""
    data = table.native
    if isinstance(table, SparseTable):
        return table.select(kept.tolist())
    if table.names is None:
        positions = namespace(data).asarray(kept)
        return data.take(positions, axis=1) if data.flags.c_contiguous else data[:, positions]
    if table.library == "pandas":
        return data.take(kept, axis=1)
    if not len(kept) and table.gpu_data is None:
        return nw.from_native(data).select().to_native()
    return table.assemble(kept.tolist(), [table.names[j] for j in kept])


def _check_new_names(names: Sequence[Hashable], table: Table) -> None:
    """Only labels that repeat in the table itself may repeat in the result."""
    if len(set(names)) < len(names):
        stems = tuple(str(name) for name, places in table.positions.items() if len(places) > 1)
        for name, count in Counter(names).items():
            if count > 1 and not str(name).removeprefix("missingindicator_").startswith(stems):
                raise ValueError(
                    f"the result would have {count} columns named {name!r}: rename a column that "
                    "one of them comes from"
                )
    if not names and table.library != "pandas" and table.gpu_data is None:
        raise ValueError(f"the result has no columns, and in {table.library} would lose its rows")
