"""pandas, whose frames have an index, labels of any type, and often one block of memory."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters import arrow
from cuprep.data.gather import gathered, is_large
from cuprep.data.table import Categorical, Kind, NativeColumn, Part, Table, TimeType
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_MANY_COLUMNS = 8


def _is_number(dtype: Any) -> bool:
    """Whether this is one of NumPy's own types of number."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _is_swapped(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and not dtype.isnative


def _in_native_order(data: Any) -> Any:
    """Return a copy that pandas can work on. FITS and netCDF files give big-endian numbers."""

    def native(values: Any) -> Any:
        return values.astype(values.dtype.newbyteorder()) if _is_swapped(values.dtype) else values

    data = data.set_axis(native(data.index))
    if data.ndim == 1:
        return native(data)
    for j in np.flatnonzero(data.dtypes.map(_is_swapped).tolist()):
        data.isetitem(j, native(data.iloc[:, j]).array)
    return data


def inferred(container: Callable[..., Any], values: Sequence[object] | np.ndarray) -> Any:
    """Return a series or index. Arrow's text cannot hold a lone surrogate, which objects can."""
    try:
        return container(values)
    except UnicodeEncodeError:
        return container(values, dtype=object)


class PandasTable(Table):
    library = "pandas"

    def __init__(self, data: Any) -> None:
        self._pandas = sys.modules["pandas"]
        self.native, self.is_column = data, data.ndim == 1
        self.shape = (len(data), 1) if self.is_column else data.shape
        self.names = [data.name] if self.is_column else data.columns.tolist()
        if any(map(_is_swapped, {*self._dtypes, data.index.dtype})):
            self.native = _in_native_order(data)
            del self._dtypes

    @cached_property
    def _series(self) -> list[Any]:
        return [self.native] if self.is_column else [series for _, series in self.native.items()]

    @cached_property
    def _dtypes(self) -> list[Any]:
        return [self.native.dtype] if self.is_column else self.native.dtypes.tolist()

    @cached_property
    def number_type(self) -> np.dtype | None:
        first = self._dtypes[0]
        return first if _is_number(first) and len(set(self._dtypes)) == 1 else None

    def _frame(self, values: np.ndarray, index: Any, names: Any) -> Any:
        return self._pandas.DataFrame(values, index=index, columns=names, copy=False)

    def _labels(self, names: Sequence[Hashable]) -> Any:
        return inferred(self._pandas.Index, list(names))

    def kind(self, j: int) -> Kind:
        dtype = self._dtypes[j]
        if dtype == np.dtype(object):
            return cells.kind_of_cells(self._series[j].to_numpy())
        if dtype.kind in "fiub" or "decimal" in str(dtype):
            return "numeric"
        if str(dtype) == "null[pyarrow]":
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

    def is_exact(self, j: int) -> bool:
        dtype = self._dtypes[j]
        return dtype.kind in "fiub" and getattr(dtype, "itemsize", 8) <= 8

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        if arrow.is_dictionary(self._dtypes[j]):  # pandas would list unused labels too
            return arrow.factorize(arrow.decoded(self._series[j].array.__arrow_array__()))
        series, dtype = self._series[j], self._dtypes[j]
        if dtype == np.dtype(object) or getattr(dtype, "storage", None) == "python":
            # With nothing but text, pandas hashes C strings, which end at a NUL.
            padded = np.append(series.to_numpy(object), np.full(1, None))
            codes, labels = self._pandas.factorize(padded)
            return codes[:-1], labels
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

    def declared_order(self, j: int) -> list[Any] | None:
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
        is_frame = type(frame) is self._pandas.DataFrame
        if not (is_frame and is_large(rows, self.n_columns) and self._block is not None):
            return type(self)(frame.take(rows))
        taken = self._frame(gathered(self._block, rows), frame.index.take(rows), frame.columns)
        return type(self)(taken.__finalize__(frame))

    def to_frame(self, columns: Mapping[str, Array]) -> Any:
        host = {name: to_host(values) for name, values in columns.items()}
        texts = {name: x for name, x in host.items() if x.dtype.kind in "OU"}
        host |= {name: inferred(self._pandas.Series, x) for name, x in texts.items()}
        return self._pandas.DataFrame(host)

    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        return self._frame(to_host(values), self.native.index, self._labels(names))

    def square(self, values: Array, columns: Sequence[int] | None = None) -> Any:
        labels = self.native.columns if columns is None else self.native.columns.take(columns)
        return self._frame(to_host(values), labels, labels)

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Any:
        values = to_host(values)
        if columns is None and self.number_type is not None:
            return self._frame(values, self.native.index, self.native.columns)
        parts: list[Part] = list(range(self.n_columns))
        for j, column in zip(
            range(len(parts)) if columns is None else columns, values.T, strict=True
        ):
            parts[j] = NativeColumn(self._as_floats(column, self._dtypes[j]))
        return self.assemble(parts)

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Any:
        pieces = []
        for are_columns, run in groupby(
            parts, lambda x: isinstance(x, int | NativeColumn | Categorical)
        ):
            if are_columns:
                pieces.append(self._side_by_side(list(map(self._column, run))))
            else:
                pieces += [self._pandas.DataFrame(to_host(part), copy=False) for part in run]
        whole = pieces[0] if len(pieces) == 1 else self._pandas.concat(pieces, axis=1)
        labels = self.native.columns if names is None else self._labels(names)
        whole.index, whole.columns = self.native.index, labels
        return whole

    def _side_by_side(self, columns: list[Any]) -> Any:
        """A frame that is indexed by position, as the table's own index may repeat."""
        types = {column.dtype if type(column) is np.ndarray else None for column in columns}
        if self.is_short and len(types) == 1 and _is_number(*types):
            return self._pandas.DataFrame(np.array(columns).T, copy=False)
        rows = self._pandas.RangeIndex(self.n_rows)
        return self._pandas.DataFrame(dict(enumerate(columns)), index=rows, copy=False)

    def _column(self, part: int | NativeColumn | Categorical) -> Any:
        """A series that is indexed by position, or an array of numbers."""
        pandas = self._pandas
        if isinstance(part, int):
            if self.is_short and _is_number(self._dtypes[part]):
                return PandasTable.values(self, part).copy()  # with any marker left in
            return self._series[part].reset_index(drop=True)
        if isinstance(part, NativeColumn):
            return part.series
        if part.order is None and part.labels.dtype.kind in "fiub":
            return part.labels.take(to_host(part.codes))
        if part.order is None:
            labels = inferred(pandas.Series, cells.tightened(part.labels))
        else:
            labels = pandas.Series(pandas.Categorical(part.labels, part.order, ordered=True))
        taken = labels.array.take(to_host(part.codes))
        return pandas.Series(taken, dtype=labels.dtype, copy=False)

    def _as_floats(self, values: np.ndarray, old: Any) -> np.ndarray:
        """In the column's own precision. Missing cells are NaN, as models refuse `pd.NA`."""
        is_narrow = old.kind == "f" and getattr(old, "itemsize", 8) <= 4
        return values.astype(np.float32, copy=False) if is_narrow else values

    def with_numbers(self, j: int, values: Array) -> Part:
        old, values = self._dtypes[j], to_host(values)
        if isinstance(old, np.dtype) and not np.ma.is_masked(values):
            return NativeColumn(np.ma.getdata(values))  # a series takes ten times as long to make
        series = self._pandas.Series(np.ma.getdata(values), copy=False)
        if getattr(old, "numpy_dtype", None) is not None and old.numpy_dtype == values.dtype:
            series = series.astype(old)
        elif np.ma.is_masked(values) and not cells.fits_float(values.compressed()):
            series = series.convert_dtypes()
        return NativeColumn(series.mask(values.mask) if np.ma.is_masked(values) else series)

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        pandas, old = self._pandas, self._series[j]
        if old.dtype == object:
            column = old.to_numpy(object, copy=True)
            column[where] = cells.like(column[~where], labels)
            return NativeColumn(pandas.Series(column, dtype=object, copy=False))
        if hasattr(old.dtype, "pyarrow_dtype"):
            column = arrow.with_labels(old.array.__arrow_array__(), where, labels)
            return NativeColumn(pandas.Series(pandas.arrays.ArrowExtensionArray(column)))
        column, new = old.array.copy(), inferred(pandas.Series, labels)
        if isinstance(column, pandas.Categorical):
            unseen = new[~new.isin(column.categories)].dropna().unique()
            column = column.add_categories(unseen) if len(unseen) else column
        elif self.kind(j) == "text":
            new = pandas.Series(cells.as_text(labels), dtype=old.dtype)
        elif labels.dtype.kind == "M" and (zone := getattr(old.dtype, "tz", None)):
            new = new.dt.tz_localize("UTC").dt.tz_convert(zone)
        if len(new) == 1:
            column[where] = new.iloc[0]
        else:
            column[where] = new.array if new.dtype == column.dtype else new.to_numpy(object)
        return NativeColumn(pandas.Series(column, copy=False))

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        values = to_host(values)
        if self.number_type is not None:
            new = cells.in_type(values, origin, self.number_type)
            return type(self)(self._frame(new, None, self.native.columns))
        columns = {}
        for j, dtype in enumerate(self._dtypes):
            new = cells.in_type(values[:, j], origin[j], self.values(j).dtype)
            columns[j] = new if _is_number(dtype) else self._pandas.Series(new).astype(dtype)
        frame = self._pandas.DataFrame(columns)
        frame.columns = self.native.columns
        return type(self)(frame)

    def concat(self, others: Sequence[Self]) -> Any:
        if not others:
            return self.native.reset_index(drop=True)
        return self._pandas.concat([table.native for table in (self, *others)], ignore_index=True)
