"""pandas, whose frames have an index, labels of any type, and often one block of memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters import arrow
from cuprep.data.adapters.arrow_text import ArrowText
from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.adapters.pandas_narrowing import factorize_objects, narrow_series, nullable
from cuprep.data.adapters.pandas_reading import flatten_index, in_native_order, is_swapped
from cuprep.data.adapters.pandas_state import save_frame
from cuprep.data.adapters.text import TextColumn
from cuprep.data.gather import gathered, is_large
from cuprep.data.narrowing import narrow_each
from cuprep.data.table import Categorical, Kind, NativeColumn, Part, Table, TimeType
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

Values = TypeVar("Values")

_MANY_COLUMNS = 8


def _is_number(dtype: object) -> bool:
    """Whether this is one of NumPy's own types of number."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def inferred(container: Callable[..., Values], values: Sequence[object] | np.ndarray) -> Values:
    """Return a series or index. Arrow's text cannot hold a lone surrogate, which objects can."""
    try:
        return container(values)
    except UnicodeEncodeError:
        return container(values, dtype=object)


def _as_series(values: np.ndarray | pd.api.extensions.ExtensionArray) -> pd.Series:
    """Objects stay objects, where pandas would guess at a type."""
    return pd.Series(values, dtype=object if values.dtype == object else None, copy=False)


class PandasTable(Table):
    library = "pandas"
    holds_objects = builds_columns = True

    def __init__(self, data: pd.DataFrame | pd.Series) -> None:
        self.native, self.is_column = data, data.ndim == 1
        self.shape = (len(data), 1) if self.is_column else data.shape
        self.names = [data.name] if self.is_column else data.columns.tolist()

    @classmethod
    def of(cls, data: pd.DataFrame | pd.Series) -> Self:
        """Return the table for a caller's data, whose numbers may have either byte order."""
        table = cls(data)
        has_swapped = any(map(is_swapped, {*table._dtypes, data.index.dtype}))
        return cls(in_native_order(data)) if has_swapped else table

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [self.native] if self.is_column else [series for _, series in self.native.items()]

    @cached_property
    def _dtypes(self) -> list[pd.api.extensions.ExtensionDtype]:
        return [self.native.dtype] if self.is_column else self.native.dtypes.tolist()

    @cached_property
    def number_type(self) -> np.dtype | None:
        first = self._dtypes[0]
        return first if _is_number(first) and len(set(self._dtypes)) == 1 else None

    def _frame(self, values: np.ndarray, index: pd.Index | None, names: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(values, index=index, columns=names, copy=False)

    def _labels(self, names: Sequence[Hashable]) -> pd.Index:
        return inferred(pd.Index, list(names))

    def kind(self, j: int) -> Kind:
        dtype = self._dtypes[j]
        if dtype == np.dtype(object):
            return cells.kind_of_cells(self._series[j].to_numpy())
        if dtype.kind in "fiub" or "decimal" in str(dtype) or str(dtype) == "null[pyarrow]":
            return "numeric"
        if str(dtype).startswith("period["):
            return "other"
        return "text" if dtype.kind in "OUS" else "other"  # any category counts as text

    def values(self, j: int) -> Array:
        if self._block is not None:
            return self._block[:, j]
        if j in self._short_numbers:
            return self._short_numbers[j]
        series, dtype = self._series[j], self._dtypes[j]
        if dtype.kind not in "fiub":
            return cells.numbers_from_cells(series.to_numpy(object), self.label(j))
        if isinstance(dtype, np.dtype) or not hasattr(dtype, "numpy_dtype"):
            return series.to_numpy()
        if dtype.kind == "f":
            return series.to_numpy(dtype.numpy_dtype, na_value=np.nan)
        filled = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return cells.masked(filled, series.isna().to_numpy())

    @cached_property
    def _short_numbers(self) -> dict[int, np.ndarray]:
        """The plain numbers of a short frame, read by type where many columns share one."""
        alike = defaultdict(list)
        for j, dtype in enumerate(self._dtypes if self.is_short else ()):
            if _is_number(dtype):
                alike[dtype].append(j)
        return {
            j: column
            for each in alike.values()
            if len(each) > _MANY_COLUMNS
            for j, column in zip(each, self.native.take(each, axis=1).to_numpy().T, strict=True)
        }

    def dtype_of(self, j: int) -> np.dtype:
        dtype = getattr(self._dtypes[j], "numpy_dtype", self._dtypes[j])
        return dtype if _is_number(dtype) else super().dtype_of(j)

    def is_exact(self, j: int) -> bool:
        dtype = self._dtypes[j]
        return dtype.kind in "fiub" and getattr(dtype, "itemsize", 8) <= 8

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        if text := self.arrow_text(j):
            return text.factorize()
        if arrow.is_dictionary(self._dtypes[j]):  # pandas would list unused labels too
            return arrow.factorize(arrow.decoded(self._series[j].array.__arrow_array__()))
        series, dtype = self._series[j], self._dtypes[j]
        if dtype == np.dtype(object) or getattr(dtype, "storage", None) == "python":
            return factorize_objects(series)
        codes, labels = series.factorize()
        return codes, np.asarray(labels)

    def missing_mask(self, j: int) -> Array:
        if self._dtypes[j].kind == "f":  # a nullable column may hold NaN as well
            return np.isnan(self.values(j))
        return np.asarray(self._series[j].array.isna())

    def time_type(self, j: int) -> TimeType | None:
        dtype = self._dtypes[j]
        if hasattr(dtype, "pyarrow_dtype"):
            return arrow.time_type(dtype.pyarrow_dtype)
        if dtype.kind != "M":
            return None
        return "zoned" if getattr(dtype, "tz", None) else "naive"

    def declared_order(self, j: int) -> list[Hashable] | None:
        dtype = self._dtypes[j]
        if hasattr(dtype, "pyarrow_dtype"):
            return arrow.declared_order(self._series[j].array.__arrow_array__())
        return list(np.asarray(dtype.categories)) if getattr(dtype, "ordered", False) else None

    def block(self) -> Array | None:
        return self._block

    @cached_property
    def _block(self) -> Array | None:
        if self.number_type is None:
            return None
        if self.is_column:
            return self.native.to_numpy()[:, None]
        if self.is_short:
            return self.native.to_numpy()
        top = self.native.iloc[:1]  # to see whether `to_numpy` would copy
        return self.native.to_numpy() if np.shares_memory(top.to_numpy(), top.to_numpy()) else None

    def take(self, rows: Array) -> Self:
        rows, frame = to_host(rows), self.native
        is_frame = type(frame) is pd.DataFrame
        if not (is_frame and is_large(rows, self.n_columns) and self._block is not None):
            return type(self)(frame.take(rows))
        taken = self._frame(gathered(self._block, rows), frame.index.take(rows), frame.columns)
        return type(self)(taken.__finalize__(frame))

    def take_sorted(self, rows: np.ndarray) -> Self:
        if self._block is not None:
            return self.take(rows)
        arrays = [
            type(array)(arrow.ArrowTable(array.__arrow_array__()).take(rows).native)
            if isinstance(array, pd.arrays.ArrowExtensionArray)
            else array.take(rows)
            for array in (series.array for series in self._series)
        ]
        return type(self)(pd.DataFrame(dict(enumerate(arrays))))

    def copy_rows(self, rows: np.ndarray) -> Self:
        taken = self.take(rows)  # which shares its memory if it is every row
        return type(self)(taken.native.copy()) if len(rows) == self.n_rows else taken

    def arrow_text(self, j: int) -> ArrowText | None:
        if getattr(self._dtypes[j], "storage", None) != "pyarrow":
            return None
        return arrow.ArrowTable(self._series[j].array.__arrow_array__()).arrow_text(0)

    def text_column(self, j: int) -> TextColumn | None:
        if getattr(self._dtypes[j], "storage", None) != "pyarrow":
            return None
        return arrow.ArrowTable(self._series[j].array.__arrow_array__()).text_column(0)

    def float_types(self) -> Mapping[int, Hashable]:
        return {j: x for j, x in enumerate(self._dtypes) if _is_number(x) and x.kind == "f"}

    def _schema(self) -> object:
        return None if "object" in map(str, self._dtypes) else (self.names, self._dtypes)

    def index_as_columns(self) -> tuple[Table, dict[Hashable, Hashable]]:
        flat, levels = flatten_index(self.native)
        return PandasTable(flat) if levels else self, levels

    def column(self, j: int) -> Table:
        return PandasTable(self.native.iloc[:, j].reset_index(drop=True))

    def from_plain(self, values: np.ndarray, zone: object = None) -> Table:
        if values.dtype == object:
            return PandasTable(inferred(pd.Series, values))
        if isinstance(values, np.ma.MaskedArray):
            return PandasTable(nullable(values.data, np.ma.getmaskarray(values)))
        column = pd.Series(values, copy=False)
        return PandasTable(column.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else column)

    def from_labels(self, labels: np.ndarray, levels: list[str], is_ordered: bool) -> Table:
        return PandasTable(_as_series(pd.Categorical(labels, levels, ordered=is_ordered)))

    def from_columns(self, columns: Sequence[Table], names: Sequence[Hashable]) -> pd.DataFrame:
        frame = pd.concat([column.native for column in columns], axis=1, ignore_index=True)
        are_tuples = all(isinstance(name, tuple) for name in names)
        frame.columns = pd.Index(list(names), tupleize_cols=are_tuples)
        return frame

    @property
    def zone(self) -> object:
        return getattr(getattr(self.dtype, "pyarrow_dtype", self.dtype), "tz", None)

    def levels(self) -> list[Hashable] | None:
        return self.dtype.categories.tolist() if self.dtype == "category" else None

    def _to_plain(self) -> np.ndarray:
        column = self.native
        if hasattr(column.dtype, "pyarrow_dtype"):
            return arrow.ArrowTable(column.array.__arrow_array__())._to_plain()
        if column.dtype.kind in "mM":
            return (column.dt.tz_convert(None) if self.zone else column).to_numpy()
        return cells.as_objects(column.astype(object).to_numpy(), self.missing)

    def reindex(self, rows: np.ndarray) -> Table:
        """Integers and booleans become nullable, where pandas would make floats and objects."""
        dtype, values, has_missing = self.dtype, self.native.array, bool(rows.min(initial=0) < 0)
        if has_missing and _is_number(dtype) and dtype.kind != "f":
            values = pd.array(self.native.to_numpy(), copy=False)
        taken = values.take(rows, allow_fill=has_missing)
        return PandasTable(_as_series(taken.to_numpy() if dtype == np.dtype(object) else taken))

    def to_frame(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        host = {name: to_host(values) for name, values in columns.items()}
        texts = {name: x for name, x in host.items() if x.dtype.kind in "OU"}
        host |= {name: inferred(pd.Series, x) for name, x in texts.items()}
        return pd.DataFrame(host)

    def like(self, values: Array, names: Sequence[Hashable]) -> pd.DataFrame:
        return self._frame(to_host(values), self.native.index, self._labels(names))

    def square(self, values: Array, columns: Sequence[int] | None = None) -> pd.DataFrame:
        labels = self.native.columns if columns is None else self.native.columns.take(columns)
        return self._frame(to_host(values), labels, labels)

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> pd.DataFrame:
        values = to_host(values)
        if columns is None and self.number_type is not None:
            return self._frame(values, self.native.index, self.native.columns)
        parts: list[Part] = list(range(self.n_columns))
        chosen = range(self.n_columns) if columns is None else columns
        for j, column in zip(chosen, values.T, strict=True):
            parts[j] = NativeColumn(self._as_floats(column, self._dtypes[j]))
        return self.assemble(parts)

    def assemble(
        self, parts: Sequence[Part], names: Sequence[Hashable] | None = None
    ) -> pd.DataFrame:
        pieces = []
        for are_columns, run in groupby(
            parts, lambda x: isinstance(x, int | NativeColumn | Categorical)
        ):
            if are_columns:
                pieces.append(self._side_by_side(list(map(self._column, run))))
            else:
                pieces += [pd.DataFrame(to_host(part), copy=False) for part in run]
        whole = pieces[0] if len(pieces) == 1 else pd.concat(pieces, axis=1)
        labels = self.native.columns if names is None else self._labels(names)
        whole.index, whole.columns = self.native.index, labels
        return whole

    def _side_by_side(self, columns: list[pd.Series | np.ndarray]) -> pd.DataFrame:
        """A frame that is indexed by position, as the table's own index may repeat."""
        types = {column.dtype if type(column) is np.ndarray else None for column in columns}
        if self.is_short and len(types) == 1 and _is_number(*types):
            return pd.DataFrame(np.array(columns).T, copy=False)
        rows = pd.RangeIndex(self.n_rows)
        return pd.DataFrame(dict(enumerate(columns)), index=rows, copy=False)

    def _column(self, part: int | NativeColumn | Categorical) -> pd.Series | np.ndarray:
        """A series that is indexed by position, or an array of numbers."""
        if isinstance(part, int):
            if self.is_short and _is_number(self._dtypes[part]):
                return PandasTable.values(self, part).copy()  # with any marker left in
            return self._series[part].reset_index(drop=True)
        if isinstance(part, NativeColumn):
            return part.series
        if part.order is None and part.labels.dtype.kind in "fiub":
            return part.labels.take(to_host(part.codes))
        if part.order is None:
            labels = inferred(pd.Series, cells.tightened(part.labels))
        else:
            labels = pd.Series(pd.Categorical(part.labels, part.order, ordered=True))
        taken = labels.array.take(to_host(part.codes))
        return pd.Series(taken, dtype=labels.dtype, copy=False)

    def _as_floats(self, values: np.ndarray, old: pd.api.extensions.ExtensionDtype) -> np.ndarray:
        """In the column's own precision. Missing cells are NaN, as models refuse `pd.NA`."""
        is_narrow = old.kind == "f" and getattr(old, "itemsize", 8) <= 4
        return values.astype(np.float32, copy=False) if is_narrow else values

    def with_numbers(self, j: int, values: Array) -> Part:
        old, values = self._dtypes[j], to_host(values)
        if isinstance(old, np.dtype) and not np.ma.is_masked(values):
            return NativeColumn(np.ma.getdata(values))  # a series takes ten times as long to make
        series = pd.Series(np.ma.getdata(values), copy=False)
        if getattr(old, "numpy_dtype", None) is not None and old.numpy_dtype == values.dtype:
            series = series.astype(old)
        elif np.ma.is_masked(values) and not cells.fits_float(values.compressed()):
            series = series.convert_dtypes()
        return NativeColumn(series.mask(values.mask) if np.ma.is_masked(values) else series)

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        old = self._series[j]
        if old.dtype == object:
            column = old.to_numpy(object, copy=True)
            column[where] = cells.like(column[~where], labels)
            return NativeColumn(pd.Series(column, dtype=object, copy=False))
        if hasattr(old.dtype, "pyarrow_dtype"):
            column = arrow.with_labels(old.array.__arrow_array__(), where, labels)
            return NativeColumn(pd.Series(pd.arrays.ArrowExtensionArray(column)))
        column, new = old.array.copy(), inferred(pd.Series, labels)
        if isinstance(column, pd.Categorical):
            unseen = new[~new.isin(column.categories)].dropna().unique()
            column = column.add_categories(unseen) if len(unseen) else column
        elif self.kind(j) == "text":
            new = pd.Series(cells.as_text(labels), dtype=old.dtype)
        elif labels.dtype.kind == "M" and (zone := getattr(old.dtype, "tz", None)):
            new = new.dt.tz_localize("UTC").dt.tz_convert(zone)
        if len(new) == 1:
            column[where] = new.iloc[0]
        else:
            column[where] = new.array if new.dtype == column.dtype else new.to_numpy(object)
        return NativeColumn(pd.Series(column, copy=False))

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        values = to_host(values)
        if self.number_type is not None:
            new = cells.in_type(values, origin, self.number_type)
            return type(self)(self._frame(new, None, self.native.columns))
        columns = {}
        for j, dtype in enumerate(self._dtypes):
            new = cells.in_type(values[:, j], origin[j], self.values(j).dtype)
            columns[j] = new if _is_number(dtype) else pd.Series(new).astype(dtype)
        frame = pd.DataFrame(columns)
        frame.columns = self.native.columns
        return type(self)(frame)

    def concat(self, others: Sequence[Self]) -> pd.DataFrame | pd.Series:
        if not others:
            return self.native.reset_index(drop=True)
        return pd.concat([table.native for table in (self, *others)], ignore_index=True)

    def with_index(self, frame: pd.DataFrame, later: Sequence[Table]) -> pd.DataFrame:
        frame.index = self.native.index.append([table.native.index for table in later])
        frame.columns = self.native.columns
        return frame

    def with_merged_index(
        self,
        frame: pd.DataFrame,
        added: Sequence[tuple[Table, np.ndarray | slice]],
        levels: Mapping[Hashable, Hashable],
    ) -> pd.DataFrame:
        """Rows keep their labels, except for mere row numbers that other rows would repeat."""
        if levels:
            return frame.set_index(list(levels)).rename_axis(list(levels.values()))
        index = self.native.index
        if len(frame) == len(index):
            frame.index = index
        elif index.dtype.kind not in "iu":
            later = [
                (x.native.index if isinstance(x, PandasTable) else frame.index[: x.n_rows])[rows]
                for x, rows in added
            ]
            frame.index = index.append(later)
        return frame

    def as_objects(self, labels: np.ndarray) -> np.ndarray:
        is_time = labels.dtype.kind in "mM"  # which become `Timestamp` and `Timedelta`
        return pd.Series(labels).to_numpy(object) if is_time else cells.objects(labels)

    def narrowed(self, tolerance: float) -> pd.DataFrame | pd.Series:
        data, by_position = self.native, self.native.reset_index(drop=True)
        if self.is_column:
            result = narrow_series(by_position, tolerance).set_axis(data.index)
            result.name = data.name
        else:
            smaller = narrow_each(narrow_series, [x for _, x in by_position.items()], tolerance)
            result = self.assemble(list(map(NativeColumn, smaller)))
        result.attrs = data.attrs
        return result

    def saved(self) -> tuple[str, object]:
        return "pandas", save_frame(self.native)
