"""cuDF frames and series, which are read and written where they lie.

Numbers are read in place, from the buffers that `to_pylibcudf` shows. cuDF itself codes text, dates
and categories, and only their distinct values come to the host.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from functools import cached_property
from types import ModuleType
from typing import Self

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.card import CardTable
from cuprep.data.adapters.cudf import as_pandas
from cuprep.data.adapters.pandas import PandasTable
from cuprep.data.table import Categorical, Kind, NativeColumn, Part, Table, TimeType
from cuprep.data.types import Container
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host


def _cudf() -> ModuleType:
    return sys.modules["cudf"]


class _Buffer:
    """Some cells of a pylibcudf column, whose buffer need offer nothing but its address."""

    def __init__(self, column: Container, dtype: np.dtype, start: int, size: int) -> None:
        self._owner = column
        self.__cuda_array_interface__ = {
            "data": (column.data().ptr + start * dtype.itemsize, False),
            "shape": (size,),
            "typestr": dtype.str,
            "version": 3,
        }


def _in_place(series: Container, dtype: np.dtype) -> Array:
    """Return a column of numbers with no copy. A null's cell may hold anything."""
    column, _ = series.to_pylibcudf()
    return gpu.current().xp.asarray(_Buffer(column, dtype, column.offset(), len(series)))


def _as_series(values: Array) -> Container:
    """Return numbers as a series, with no copy. NaN becomes null, and cuDF has no float16."""
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    return _cudf().Series(gpu.current().xp.ascontiguousarray(values), nan_as_null=True)


class CudfTable(CardTable):
    library = "cudf"

    def __init__(self, data: Container) -> None:
        self.native, self.is_column = data, data.ndim == 1
        self.shape = (len(data), 1) if self.is_column else data.shape
        self.names = [data.name] if self.is_column else data.columns.tolist()

    @cached_property
    def _series(self) -> list[Container]:
        return [self.native] if self.is_column else [series for _, series in self.native.items()]

    @cached_property
    def gpu_data(self) -> Array:  # type: ignore[override]
        """The first byte of a column. Without one, the frame is taken to be on the current card."""
        xp = gpu.current().xp
        for series in self._series:
            column, _ = series.to_pylibcudf()
            if column.data() is not None and column.data().ptr:
                return xp.asarray(_Buffer(column, np.dtype(np.uint8), 0, 1))
        return xp.empty(1, np.uint8)

    def _example(self, j: int) -> Table:
        """Return none of a column's rows on the host, where its type can be read."""
        return PandasTable(self._series[j].head(0).to_pandas())

    def kind(self, j: int) -> Kind:
        dtype = self._series[j].dtype
        if self.is_exact(j) or dtype.name.startswith("decimal"):
            return "numeric"
        return "other" if dtype.kind in "mM" or dtype.name in ("list", "struct") else "text"

    def is_exact(self, j: int) -> bool:
        return self._series[j].dtype.kind in "fiub"

    def dtype_of(self, j: int) -> np.dtype:
        dtype = self._series[j].dtype
        return getattr(dtype, "numpy_dtype", dtype) if self.is_exact(j) else np.dtype(np.float64)

    def values(self, j: int) -> Array:
        series, xp = self._series[j], gpu.current().xp
        if not self.is_exact(j):
            series = series.astype(np.float64)
        values = _in_place(series, self.dtype_of(j))
        if not series.null_count:
            return values
        missing = self._nulls(j)
        if values.dtype.kind == "f":
            return xp.where(missing, values.dtype.type(np.nan), values)
        values = xp.where(missing, values.dtype.type(0), values)
        if cells.fits_float(values):
            return xp.where(missing, np.nan, values.astype(np.float64))
        return cells.masked(to_host(values), to_host(missing))

    def _nulls(self, j: int) -> Array:
        return _in_place(self._series[j].isna(), np.dtype(bool))

    def missing_mask(self, j: int) -> Array:
        return cells.missing_mask(self.values(j)) if self.is_float(j) else self._nulls(j)

    def factorize_in_place(self, j: int) -> tuple[Array, np.ndarray]:
        codes, labels = self._series[j].factorize()
        return codes, np.asarray(labels.to_pandas())

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        codes, labels = CudfTable.factorize_in_place(self, j)  # with any marker left in
        return to_host(codes), labels

    def time_type(self, j: int) -> TimeType | None:
        return self._example(j).time_type(0) if self._series[j].dtype.kind == "M" else None

    def declared_order(self, j: int) -> list[Hashable] | None:
        is_ordered = getattr(self._series[j].dtype, "ordered", False)
        return self._example(j).declared_order(0) if is_ordered else None

    def take(self, rows: Array) -> Self:
        return type(self)(self.native.take(self.array(rows)))

    def copy_rows(self, rows: np.ndarray) -> Table:
        """These become fitted state, which is on the host."""
        return PandasTable(as_pandas(self.take(rows).native))

    def take_column(self, j: int, rows: Array) -> Container:
        return self._series[j].take(self.array(rows)).reset_index(drop=True)

    def shares_library(self, other: Table) -> bool:
        return other.library in (self.library, PandasTable.library)

    def column(self, j: int) -> Table:
        return PandasTable(as_pandas(self.by_position(j)))

    def by_position(self, j: int) -> Container:
        """Return a column without the table's index, which may repeat."""
        return self._series[j].reset_index(drop=True)

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        columns = [column for part in parts for column in self._columns_of(part)]
        if not columns:
            return _cudf().DataFrame(index=self.native.index)
        frame = self._frame_of(columns, names)
        frame.index = self.native.index
        return frame

    def _frame_of(
        self, columns: Sequence[Container], names: Sequence[Hashable] | None
    ) -> Container:
        frame = _cudf().DataFrame(dict(enumerate(columns)))
        frame.columns = self.native.columns if names is None else list(names)
        return frame

    def _columns_of(self, part: Part) -> list[Container]:
        if isinstance(part, int):
            return [self.by_position(part)]
        if isinstance(part, NativeColumn):
            return [part.series]
        if isinstance(part, Categorical):
            places = np.arange(len(part.labels))
            host = PandasTable(sys.modules["pandas"].Series(places))
            labels = _cudf().from_pandas(host.assemble([part._replace(codes=places)], [0])[0])
            return [labels.take(self.array(part.codes)).reset_index(drop=True)]
        return list(map(_as_series, gpu.current().xp.asfortranarray(self.array(part)).T))

    def with_numbers(self, j: int, values: Array) -> Part:
        values, missing = self._in_own_type(j, values)
        series = _as_series(values)
        if values.dtype == self.dtype_of(j):
            series = self._as_typed(j, series)
        return NativeColumn(series if missing is None else series.mask(missing))

    def _as_typed(self, j: int, series: Container) -> Container:
        """Return a series in a column's type, which may be one of pandas' own."""
        dtype = self._series[j].dtype
        return series if series.dtype == dtype else series.astype(dtype)

    def with_labels(self, j: int, where: Array, labels: np.ndarray) -> Part:
        where = self.array(where)
        return self.with_codes(j, where, Categorical(where.cumsum() - 1, labels))

    def with_codes(self, j: int, where: Array, new: Categorical) -> Part:
        """pandas gives the labels their type, by putting them into a few cells of the column."""
        xp, old, n_labels = gpu.current().xp, self.by_position(j), len(new.labels)
        some = PandasTable(as_pandas(self.take_column(j, xp.zeros(n_labels, np.int32))))
        typed = some.assemble([some.with_labels(0, np.ones(n_labels, bool), new.labels)], [0])[0]
        labels = _cudf().from_pandas(typed)
        if old.dtype.name == "category":  # which may have gained some
            old = old.astype(labels.dtype)
        else:
            labels = self._as_typed(j, labels)
        chosen = self.n_rows + xp.minimum(new.codes.astype(np.int64), n_labels - 1)
        both = _cudf().concat([old, labels], ignore_index=True)
        taken = both.take(xp.where(where, chosen, xp.arange(self.n_rows)))
        return NativeColumn(taken.reset_index(drop=True))

    def _of_numbers(self, columns: Sequence[Array]) -> Self:
        typed = [self._as_typed(j, _as_series(column)) for j, column in enumerate(columns)]
        return type(self)(self._frame_of(typed, None))

    def concat(self, others: Sequence[Self]) -> Container:
        if not others:
            return self.native.reset_index(drop=True)
        return _cudf().concat([table.native for table in (self, *others)], ignore_index=True)
