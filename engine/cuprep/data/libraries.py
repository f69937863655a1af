"""The few steps on whole columns that each library does for itself.

A plain column is a NumPy array: integers and booleans are masked where missing, times with a zone
are in UTC, and anything but numbers and times is objects, with None where missing.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from cuprep.data import Table, as_column, cells
from cuprep.data.adapters import arrow
from cuprep.data.adapters.pandas import inferred
from cuprep_kernels.factorize import group_rows
from cuprep_kernels.runtime.transfer import to_host

_DENSE = 4  # whole numbers are their own codes, if they span at most this many values a row
_SHORT = 2**14  # rows: up to here a sort is as fast as a kernel, and needs no compiling


class Library(ABC):
    holds_objects = False

    @abstractmethod
    def column(self, table: Table, j: int) -> Any: ...

    def schema(self, table: Table) -> Any:
        """Equal for tables that concatenate with no change of type. None if that is not known."""
        return table.native.schema

    def dtype(self, column: Any) -> Any:
        return column.dtype

    def float_types(self, table: Table) -> dict[int, Any]:
        """By position, for the columns of floats that `built` gives back from `Table.values`."""
        return {}

    def zone(self, column: Any) -> Any:
        return None

    def levels(self, column: Any) -> list[Any] | None:
        """The labels of a column of categories."""
        return None

    @abstractmethod
    def plain(self, column: Any) -> np.ndarray:
        """Of a column that `Table.values` does not give exactly."""

    @abstractmethod
    def built(self, values: np.ndarray, zone: Any = None) -> Any:
        """A column from a plain one."""

    def categories(self, labels: np.ndarray, levels: list[Any], is_ordered: bool) -> Any:
        return self.built(labels)

    @abstractmethod
    def taken(self, column: Any, rows: np.ndarray) -> Any:
        """Row -1 is a missing cell."""

    @abstractmethod
    def joined(self, columns: Sequence[Any]) -> Any:
        """Columns of one type, end to end."""

    def equal(self, a: Any, b: Any) -> np.ndarray:
        """Of two columns of one type, with no gaps."""
        return np.asarray(a == b, bool)

    @abstractmethod
    def codes(self, column: Any) -> np.ndarray:
        """A number below the column's length for each value. Missing cells may get any."""

    @abstractmethod
    def frame(self, columns: Sequence[Any], names: Sequence[Hashable]) -> Any: ...


class NumPy(Library):
    holds_objects = True

    def column(self, table: Table, j: int) -> Any:
        return to_host(table.native[:, j])

    def schema(self, table: Table) -> Any:
        is_plain = table.block() is not None and not np.ma.isMaskedArray(table.native)
        return (table.native.dtype, type(table.native), table.n_columns) if is_plain else None

    def float_types(self, table: Table) -> dict[int, Any]:
        is_plain = type(table.native) is np.ndarray and table.native.dtype.kind == "f"
        return dict.fromkeys(range(table.n_columns), table.native.dtype) if is_plain else {}

    def plain(self, column: Any) -> np.ndarray:
        if column.dtype.kind in "mM":
            return np.ma.filled(column, column.dtype.type("NaT"))
        return as_objects(column, cells.missing_mask(column))

    def built(self, values: np.ndarray, zone: Any = None) -> Any:
        return values

    def taken(self, column: Any, rows: np.ndarray) -> Any:
        out, missing = column[rows], rows < 0
        if not missing.any():
            return out
        if out.dtype.kind in "fiub":
            return np.ma.MaskedArray(out, missing)
        out = self.plain(out)
        out[missing] = None
        return out

    def joined(self, columns: Sequence[Any]) -> Any:
        is_masked = any(map(np.ma.isMaskedArray, columns))
        return np.ma.concatenate(columns) if is_masked else np.concatenate(columns)

    def codes(self, column: Any) -> np.ndarray:
        if column.dtype.kind in "mM":
            return word_codes(np.ma.getdata(column))
        return cells.factorize_cells(column)[0]

    def frame(self, columns: Sequence[Any], names: Sequence[Hashable]) -> Any:
        """Of objects, if no other type holds every value."""
        dtypes = {column.dtype for column in columns}
        if all(dtype.kind in "fiub" for dtype in dtypes):
            has_missing_cells = any(map(np.ma.is_masked, columns))
            stays_whole = np.result_type(*dtypes).kind != "f" and not has_missing_cells
            if stays_whole or all(map(cells.fits_float, columns)):
                return np.array([cells.unmasked(x) if has_missing_cells else x for x in columns]).T
        elif len({dtype.kind for dtype in dtypes}) == 1:
            return np.array(columns).T
        return np.array([as_objects(x, cells.missing_mask(x)) for x in columns]).T


class Pandas(Library):
    holds_objects = True

    def __init__(self) -> None:
        self._pandas = sys.modules["pandas"]

    def _series(self, values: Any) -> Any:
        dtype = object if values.dtype == object else None  # which pandas would guess at
        return self._pandas.Series(values, dtype=dtype, copy=False)

    def column(self, table: Table, j: int) -> Any:
        return table.native.iloc[:, j].reset_index(drop=True)

    def schema(self, table: Table) -> Any:
        dtypes = table.native.dtypes.tolist()
        return None if any(str(dtype) == "object" for dtype in dtypes) else (table.names, dtypes)

    def float_types(self, table: Table) -> dict[int, Any]:
        dtypes = enumerate(table.native.dtypes.tolist())
        return {
            j: dtype for j, dtype in dtypes if isinstance(dtype, np.dtype) and dtype.kind == "f"
        }

    def zone(self, column: Any) -> Any:
        return getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)

    def levels(self, column: Any) -> list[Any] | None:
        return column.cat.categories.tolist() if column.dtype == "category" else None

    def plain(self, column: Any) -> np.ndarray:
        if hasattr(column.dtype, "pyarrow_dtype"):
            return Arrow().plain(column.array.__arrow_array__())
        if column.dtype.kind in "mM":
            return (column.dt.tz_convert(None) if self.zone(column) else column).to_numpy()
        return as_objects(column.astype(object).to_numpy(), column.isna().to_numpy())

    def built(self, values: np.ndarray, zone: Any = None) -> Any:
        if values.dtype == object:
            return inferred(self._pandas.Series, values)
        if isinstance(values, np.ma.MaskedArray):
            return self.taken(self._series(values.data), rows_where(~np.ma.getmaskarray(values)))
        column = self._series(values)
        return column.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else column

    def categories(self, labels: np.ndarray, levels: list[Any], is_ordered: bool) -> Any:
        return self._series(self._pandas.Categorical(labels, levels, ordered=is_ordered))

    def taken(self, column: Any, rows: np.ndarray) -> Any:
        """Integers and booleans become nullable, where pandas would make floats and objects."""
        values, has_missing_cells = column.array, rows.min(initial=0) < 0
        if has_missing_cells and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":
            values = self._pandas.array(column.to_numpy(), copy=False)
        taken = values.take(rows, allow_fill=bool(has_missing_cells))
        return self._series(taken.to_numpy() if column.dtype == object else taken)

    def joined(self, columns: Sequence[Any]) -> Any:
        return self._pandas.concat(columns, ignore_index=True)

    def codes(self, column: Any) -> np.ndarray:
        return as_column(column, "a column").factorize(0)[0]

    def frame(self, columns: Sequence[Any], names: Sequence[Hashable]) -> Any:
        frame = self._pandas.concat(columns, axis=1, ignore_index=True)
        are_tuples = all(isinstance(name, tuple) for name in names)
        frame.columns = self._pandas.Index(list(names), tupleize_cols=are_tuples)
        return frame


class Polars(Library):
    def __init__(self) -> None:
        self._polars = sys.modules["polars"]

    def column(self, table: Table, j: int) -> Any:
        return table.native.to_series(j)

    def float_types(self, table: Table) -> dict[int, Any]:
        columns, types = enumerate(table.native), (self._polars.Float32, self._polars.Float64)
        return {j: x.dtype for j, x in columns if x.dtype in types and not x.is_nan().any()}

    def zone(self, column: Any) -> Any:
        return getattr(column.dtype, "time_zone", None)

    def levels(self, column: Any) -> list[Any] | None:
        if column.dtype == self._polars.Enum:
            return column.dtype.categories.to_list()
        is_coded = column.dtype == self._polars.Categorical
        return column.drop_nulls().unique(maintain_order=True).to_list() if is_coded else None

    def plain(self, column: Any) -> np.ndarray:
        is_time = column.dtype.is_temporal() and column.dtype != self._polars.Time
        return column.to_numpy() if is_time else cells.objects(column.to_list())

    def built(self, values: np.ndarray, zone: Any = None) -> Any:
        if values.dtype == object:
            return self._polars.Series(values.tolist())
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "s":
            values = values.astype(f"{values.dtype.kind}8[ms]")
        column = self._polars.Series(np.ma.getdata(values), nan_to_null=True)
        if np.ma.is_masked(values):
            return self.taken(column, rows_where(~np.ma.getmaskarray(values)))
        try:
            return column.dt.convert_time_zone(str(zone)) if zone else column
        except self._polars.exceptions.ComputeError:  # such as a bare offset
            return column.dt.convert_time_zone("UTC")

    def categories(self, labels: np.ndarray, levels: list[Any], is_ordered: bool) -> Any:
        dtype = self._polars.Enum(levels) if is_ordered else self._polars.Categorical
        return self.built(labels).cast(dtype)

    def taken(self, column: Any, rows: np.ndarray) -> Any:
        return column.gather(self._polars.Series(rows).cast(self._polars.UInt32, strict=False))

    def joined(self, columns: Sequence[Any]) -> Any:
        return self._polars.concat(columns, rechunk=False)

    def equal(self, a: Any, b: Any) -> np.ndarray:
        return (a == b).to_numpy()

    def codes(self, column: Any) -> np.ndarray:
        codes = word_codes(column.hash().to_numpy())
        leaders = np.zeros(len(codes), np.uint32)
        leaders[codes] = np.arange(len(codes), dtype=np.uint32)
        if column.eq_missing(column.gather(leaders[codes])).all():  # no two hashes collide
            return codes
        first_row = self._polars.col("row").first().over("key")
        return column.to_frame("key").with_row_index("row").select(first_row).to_series().to_numpy()

    def frame(self, columns: Sequence[Any], names: Sequence[Hashable]) -> Any:
        return self._polars.DataFrame(dict(zip(names, columns, strict=True)))


class Arrow(Library):
    def __init__(self) -> None:
        self._arrow = sys.modules["pyarrow"]

    def column(self, table: Table, j: int) -> Any:
        return arrow.without_views(table.native.column(j))

    def dtype(self, column: Any) -> Any:
        return column.type

    def zone(self, column: Any) -> Any:
        return getattr(column.type, "tz", None)

    def levels(self, column: Any) -> list[Any] | None:
        is_coded = arrow.is_dictionary(column.type)
        return column.combine_chunks().dictionary.to_pylist() if is_coded else None

    def plain(self, column: Any) -> np.ndarray:
        is_time = str(column.type).startswith(("timestamp", "date", "duration"))
        return column.to_numpy() if is_time else cells.objects(column.to_pylist())

    def built(self, values: np.ndarray, zone: Any = None) -> Any:
        column = self._arrow.array(np.ma.getdata(values), mask=cells.missing_mask(values))
        if zone:
            column = column.cast(self._arrow.timestamp(column.type.unit, zone))
        return self._arrow.chunked_array([column])

    def categories(self, labels: np.ndarray, levels: list[Any], is_ordered: bool) -> Any:
        if is_ordered:
            return arrow.ordered(labels.tolist(), levels)
        return self.built(labels).dictionary_encode()

    def taken(self, column: Any, rows: np.ndarray) -> Any:
        return column.take(self._arrow.array(rows, mask=rows < 0))

    def joined(self, columns: Sequence[Any]) -> Any:
        chunks = [chunk for column in columns for chunk in column.chunks]
        return self._arrow.chunked_array(chunks, columns[0].type)

    def equal(self, a: Any, b: Any) -> np.ndarray:
        if self._arrow.types.is_nested(a.type):
            return self.plain(a) == self.plain(b)
        return sys.modules["pyarrow.compute"].equal(arrow.decoded(a), arrow.decoded(b)).to_numpy()

    def codes(self, column: Any) -> np.ndarray:
        return arrow.factorize(arrow.decoded(column))[0]

    def frame(self, columns: Sequence[Any], names: Sequence[Hashable]) -> Any:
        return self._arrow.table(list(columns), names=list(names))


LIBRARIES: dict[str, type[Library]] = {
    "numpy": NumPy,
    "pandas": Pandas,
    "polars": Polars,
    "pyarrow": Arrow,
}


def as_objects(values: Any, missing: np.ndarray) -> np.ndarray:
    objects = cells.objects(values.data if np.ma.isMaskedArray(values) else values)
    objects[missing] = None
    return objects


def word_codes(words: np.ndarray) -> np.ndarray:
    """Codes for 64-bit values, which are equal if their bits are."""
    if len(words) <= _SHORT:
        return np.unique(words.view(np.int64), return_inverse=True)[1]
    return group_rows(np.ascontiguousarray(words).view(np.uint32).reshape(-1, 2)).codes


def number_codes(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Codes below a few times the length, which are equal if the numbers are."""
    if missing is not None and missing.any():
        values = np.where(missing, 0 if missing.all() else values[missing.argmin()], values)
    low, high, is_float = values.min().item(), values.max().item(), values.dtype.kind == "f"
    is_narrow = high - low <= _DENSE * len(values) and max(-low, high) < 2**63
    if is_narrow and not (is_float and (np.rint(values) != values).any()):
        return np.subtract(values, int(low), dtype=np.int64, casting="unsafe")
    # Adding zero turns -0.0 into 0.0.
    words = np.add(values, 0.0, dtype=np.float64) if is_float else values.astype(np.int64)
    return word_codes(words).astype(np.int64)


def rows_where(is_present: np.ndarray) -> np.ndarray:
    """The rows for `taken` that blank all others."""
    return np.where(is_present, np.arange(len(is_present)), -1)
