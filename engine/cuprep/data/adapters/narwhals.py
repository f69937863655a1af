"""Frames and series of any library that narwhals knows. Arrow's and polars' build on this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Self

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import cells
from cuprep.data.table import Categorical, Kind, NativeColumn, Part, Table, TimeType
from cuprep.data.types import Container
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import LARGE_INTEGER
from cuprep_kernels.runtime.transfer import to_host

_WIDE = nw.Decimal, nw.Int128, nw.UInt128


class NarwhalsTable(Table):
    def __init__(self, data: Container) -> None:
        self.native = data
        self.is_column = isinstance(nw.from_native(data, allow_series=True), nw.Series)
        self.shape, self._titles = self._frame.shape, self._frame.columns
        self.library = self._frame.implementation.name.lower()
        self.names = list(self._titles)
        self._values: dict[int, Array] = {}  # a column with nulls is copied, and should be once

    @cached_property
    def _frame(self) -> nw.DataFrame:
        data = nw.from_native(self.native, allow_series=True)
        return data.to_frame() if self.is_column else data

    @cached_property
    def _series(self) -> list[nw.Series]:
        return list(map(self._frame.get_column, self._titles))

    def _rewrapped(self, frame: nw.DataFrame) -> Container:
        """A narwhals frame in the caller's form."""
        return (frame.get_column(frame.columns[0]) if self.is_column else frame).to_native()

    def _frame_of(self, columns: dict[str, Container]) -> Container:
        return nw.from_dict(columns, backend=self._frame.implementation).to_native()

    def kind(self, j: int) -> Kind:
        return self._kinds[j]

    @cached_property
    def _kinds(self) -> list[Kind]:
        return list(map(self._find_kind, range(self.n_columns)))

    @cached_property
    def _dtypes(self) -> list[nw.dtypes.DType]:
        return [series.dtype for series in self._series]

    @cached_property
    def _n_nulls(self) -> Sequence[int]:
        return [series.null_count() for series in self._series]

    def _find_kind(self, j: int) -> Kind:
        dtype = self._dtypes[j]
        is_untyped = isinstance(dtype, nw.Unknown) and self._n_nulls[j] == self.n_rows
        if dtype.is_numeric() or dtype == nw.Boolean or is_untyped:
            return "numeric"
        return "text" if dtype in (nw.String, nw.Categorical, nw.Enum) else "other"

    def values(self, j: int) -> Array:
        if j not in self._values:
            self._values[j] = self._read(j)
        return self._values[j]

    def _read(self, j: int) -> Array:
        series = self._series[j]
        dtype, n_nulls = self._dtypes[j], series.null_count()
        if n_nulls == self.n_rows and not dtype.is_float():
            return np.full(self.n_rows, np.nan)
        if not self.is_exact(j):
            return series.cast(nw.Float64).to_numpy()
        if not n_nulls:
            return series.to_numpy()
        if dtype.is_float():
            return self._floats(j)
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return cells.masked(filled.to_numpy(), series.is_null().to_numpy())

    def _floats(self, j: int) -> np.ndarray:
        """Return floats in their own type, or integers as float64, with NaN for a null."""
        series = self._series[j]
        return (series if series.dtype.is_float() else series.cast(nw.Float64)).to_numpy()

    def _for_ops(self, j: int) -> Array:
        """Masked integers would be converted again in each pass."""
        if self._n_nulls[j] and self._dtypes[j].is_integer() and self.is_exact(j):
            floats = self._floats(j)
            if max(-np.fmin.reduce(floats), np.fmax.reduce(floats)) < LARGE_INTEGER:
                return floats
        return self.values(j)

    def is_exact(self, j: int) -> bool:
        return self.kind(j) == "numeric" and not isinstance(self._dtypes[j], _WIDE)

    def is_float(self, j: int) -> bool:
        if self._is_whole(j):
            return False
        return self._dtypes[j].is_float() or super().is_float(j)  # without reading floats

    def dtype_of(self, j: int) -> np.dtype:
        if not self._is_whole(j):
            return super().dtype_of(j)
        return np.dtype(bool if self._dtypes[j] == nw.Boolean else str(self._dtypes[j]).lower())

    def _is_whole(self, j: int) -> bool:
        """Whether it holds integers or booleans, even if this batch of it has only nulls."""
        return self.is_exact(j) and (self._dtypes[j].is_integer() or self._dtypes[j] == nw.Boolean)

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        series = self._series[j]
        if self._dtypes[j].is_nested() or self._dtypes[j] == nw.Unknown:
            raise TypeError(f"its type is {self._dtypes[j]}")
        if self.kind(j) == "text":
            series = series.cast(nw.String)
            labels = series.drop_nulls().unique()
            numbers = range(len(labels))
            codes = series.replace_strict(
                labels.to_list(), numbers, default=-1, return_dtype=nw.Int32
            )
        else:  # as Python objects, these would lose their nanoseconds
            labels = series.drop_nulls().unique().sort()
            codes = series.rank("dense").cast(nw.Int32) - 1
        is_wide = series.dtype in (nw.Int128, nw.UInt128) or series.dtype == nw.Time
        held = np.array(labels.to_list(), object) if is_wide else labels.to_numpy()
        return codes.fill_null(-1).to_numpy(), held

    def missing_mask(self, j: int) -> Array:
        series = self._series[j]
        if self._dtypes[j].is_float() and (j in self._values or series.is_nan().any()):
            return np.isnan(self.values(j))
        return series.is_null().to_numpy() if series.null_count() else np.zeros(self.n_rows, bool)

    def time_type(self, j: int) -> TimeType | None:
        dtype = self._dtypes[j]
        if isinstance(dtype, nw.Datetime):
            return "zoned" if dtype.time_zone else "naive"
        return "date" if dtype == nw.Date else None

    def declared_order(self, j: int) -> list[Hashable] | None:
        dtype = self._series[j].dtype
        return list(dtype.categories) if isinstance(dtype, nw.Enum) else None

    def take(self, rows: Array) -> Self:
        return type(self)(self._rewrapped(self._frame[to_host(rows)]))

    def take_column(self, j: int, rows: Array) -> Container:
        return type(self)(*self._columns_of(j)).take(rows).native

    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        series = {
            name: self._series_of(to_host(values), None).to_native()
            for name, values in columns.items()
        }
        return self._frame_of(series)

    def like(self, values: Array, names: Sequence[Hashable]) -> Container:
        return self._frame_of(dict(zip(map(str, names), to_host(values).T, strict=True)))

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Container:
        new, chosen = {}, range(self.n_columns) if columns is None else columns
        for j, column in zip(chosen, to_host(values).T, strict=True):
            is_narrow = isinstance(self._dtypes[j], nw.Float32)
            new[self._titles[j]] = column.astype(np.float32, copy=False) if is_narrow else column
        frame = nw.from_native(self._frame_of(new))
        titles = [self._titles[j] for j in chosen if self._n_nulls[j]]
        if nullable := [title for title in titles if np.isnan(new[title].min())]:
            frame = frame.with_columns(nw.col(nullable).fill_nan(None))
        if columns is None:
            return frame.to_native()
        return self._frame.with_columns(frame.iter_columns()).to_native()

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        titles = self._titles if names is None else list(map(str, names))
        if len(set(titles)) < len(titles):
            ((title, count),) = Counter(titles).most_common(1)
            raise ValueError(f"the result would have {count} columns named {title!r}: rename one")
        columns = [column for part in parts for column in self._columns_of(part)]
        return self._frame_of(dict(zip(titles, columns, strict=True)))

    def _columns_of(self, part: Part) -> Sequence[Container]:
        """Native ones: polars would read narwhals' through Arrow, and lose an `Enum`."""
        if isinstance(part, int):
            return [self._frame.get_column(self._titles[part]).to_native()]
        if isinstance(part, NativeColumn):
            return [part.series]
        if isinstance(part, Categorical):
            labels = self._series_of(part.labels, part.order)
            return [labels[to_host(part.codes).astype(np.int64)].to_native()]
        return list(to_host(part).T)

    def _series_of(self, labels: np.ndarray, order: Sequence[str] | None) -> nw.Series:
        """Missing labels become null. A column has one type, so numbers among text become text."""
        backend = self._frame.implementation
        if labels.dtype.kind in "fiubmM":
            series = nw.new_series("", labels, backend=backend)
            return series.fill_nan(None) if labels.dtype.kind == "f" else series
        listed = labels.tolist()
        is_text = any(isinstance(label, str) for label in listed)
        listed = [None if cells.is_missing(x) else str(x) if is_text else x for x in listed]
        if order is None:
            if cells.kind_of_cells(labels) == "numeric" and float in set(map(type, listed)):
                return self._series_of(np.array(listed, np.float64), None)
            return nw.new_series("", listed, backend=backend)
        return self._ordered(listed, order)

    def _ordered(self, labels: list[str | None], order: Sequence[str]) -> nw.Series:
        return nw.new_series("", labels, nw.Enum(order), backend=self._frame.implementation)

    def written(self, parts: Sequence[np.ndarray], rows: np.ndarray) -> Part:
        backend = self._frame.implementation
        series = [
            nw.new_series("text", part.tolist(), nw.String, backend=backend)
            if part.dtype == object
            else nw.new_series("text", part, backend=backend).cast(nw.String)
            for part in parts
        ]
        return NativeColumn(nw.concat([x.to_frame() for x in series])["text"][rows].to_native())

    def with_numbers(self, j: int, values: Array) -> Part:
        values = to_host(values)
        data, missing = np.ma.getdata(values), np.ma.getmask(values)
        series = nw.new_series("", data, backend=self._frame.implementation)
        return NativeColumn(
            (series.scatter(np.flatnonzero(missing), None) if missing.any() else series).to_native()
        )

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        old = self._series[j].alias("")
        new = self._series_of(cells.as_text(labels) if self.kind(j) == "text" else labels, None)
        if isinstance(old.dtype, nw.Enum):
            unseen = sorted(set(new.drop_nulls().unique().to_list()) - set(old.dtype.categories))
            old = old.cast(nw.String).cast(nw.Enum([*old.dtype.categories, *unseen]))
        native = old.to_native()
        both = native.clone().append(new.to_native().cast(native.dtype))
        return NativeColumn(both.gather(cells.spliced(where, len(labels))))

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        values = to_host(values)
        columns = {
            old.name: cells.in_type(values[:, j], origin[j], self.values(j).dtype)
            for j, old in enumerate(self._series)
        }
        new = nw.from_native(self._frame_of(columns))
        pairs = zip(self._series, new.schema.dtypes(), strict=True)
        casts = [nw.col(old.name).cast(old.dtype) for old, dtype in pairs if dtype != old.dtype]
        return type(self)((new.with_columns(casts) if casts else new).to_native())

    def concat(self, others: Sequence[Self]) -> Container:
        frames = [table._frame for table in (self, *others)]  # Arrow's may differ in nullability
        return self._rewrapped(nw.concat(frames, how="diagonal"))
