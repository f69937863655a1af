"""polars, read and built by its own calls where narwhals' would cost more than the cells do."""

import functools
import sys
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.narwhals import NarwhalsTable
from cuprep.data.table import Kind, NativeColumn, Part
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

_HEAD = 2**12  # rows, which mostly hold every label
_FEW_TEXTS = 2**10  # which Python codes sooner than polars starts its queries
_FEW_COLUMNS = 12  # which are read sooner than polars wakes its threads
_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_NUMBERS = {name: np.dtype(name.lower()) for name in ["Float32", "Float64", *_INTEGERS]}


class PolarsTable(NarwhalsTable):
    library = "polars"

    def __init__(self, data: Any) -> None:
        self._polars = sys.modules["polars"]
        self.native, self.is_column = data, isinstance(data, self._polars.Series)
        self._own = data.to_frame() if self.is_column else data
        self.shape, self._titles = self._own.shape, self._own.columns
        self.names = list(self._titles)
        self._values = {}

    @cached_property
    def _columns(self) -> list[Any]:
        return self._own.get_columns()

    @cached_property
    def _dtypes(self) -> list[Any]:
        natives = self._own.dtypes  # narwhals is asked once for each type
        titles = dict(zip(natives, self._titles, strict=True))
        known = {native: self._frame.get_column(title).dtype for native, title in titles.items()}
        return [known[native] for native in natives]

    @cached_property
    def _numbers(self) -> list[Any]:
        """NumPy's type for each column of plain numbers, and None for any other."""
        return [_NUMBERS.get(type(dtype).__name__) for dtype in self._own.dtypes]

    @cached_property
    def _n_nulls(self) -> Sequence[int]:
        return self._own.null_count().row(0)

    def kind(self, j: int) -> Kind:
        return super().kind(j) if self._numbers[j] is None else "numeric"

    def is_exact(self, j: int) -> bool:
        return self._numbers[j] is not None or super().is_exact(j)

    def is_float(self, j: int) -> bool:
        dtype = self._numbers[j]
        return (dtype is not None and dtype.kind == "f") or super().is_float(j)

    def _is_plain(self, j: int) -> bool:
        """Whether an array of the column's own type can hold it, with no mask."""
        return (dtype := self._numbers[j]) is not None and (
            dtype.kind == "f" or not self._n_nulls[j]
        )

    def block(self) -> Array | None:
        return self._block

    @cached_property
    def number_type(self) -> np.dtype | None:
        first, *others = {kind.__name__ for kind in map(type, self._own.dtypes)}
        return None if others else _NUMBERS.get(first)

    @cached_property
    def _block(self) -> Array | None:
        dtype = self.number_type if self.is_short else None
        if dtype is None or (dtype.kind != "f" and any(self._n_nulls)):
            return None
        if self.n_columns > _FEW_COLUMNS:
            return self._own.to_numpy()
        return np.array([column.to_numpy() for column in self._columns]).T

    def values(self, j: int) -> Array:
        if self._block is not None:
            return self._block[:, j]
        if j not in self._values:
            self._read_plain([j])
        return super().values(j)

    def matrix(self, columns: Sequence[int] | None = None, near: Any = None) -> Matrix:
        if self._block is None:
            self._read_plain(range(self.n_columns) if columns is None else columns)
        return super().matrix(columns, near)

    def _read_plain(self, columns: Sequence[int]) -> None:
        """polars turns null into NaN many times faster in one query than in `to_numpy`."""
        unread = [j for j in dict.fromkeys(columns) if j not in self._values and self._is_plain(j)]
        series = {j: self._columns[j] for j in unread}
        if not self.is_short and (nullable := [j for j in unread if self._n_nulls[j]]):
            filled = self._own.select(self._polars.nth(nullable).fill_null(np.nan))
            series.update(zip(nullable, filled.get_columns(), strict=True))
        self._values.update({j: each.to_numpy() for j, each in series.items()})

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        """The first rows mostly hold every label, and then the column is hashed only once."""
        if self.kind(j) != "text":
            return super().factorize(j)
        polars, text = self._polars, self._columns[j]
        if self.n_rows <= _FEW_TEXTS:
            return cells.factorize_cells(cells.objects(text.to_list()))
        labels = text.head(_HEAD).drop_nulls().unique().cast(polars.String)
        coded = text.cast(polars.Enum(labels), strict=False)
        if coded.null_count() > text.null_count():
            labels = text.drop_nulls().unique().cast(polars.String)
            coded = text.cast(polars.Enum(labels))
        codes = coded.to_physical().cast(polars.Int32)
        return (codes.fill_null(-1) if codes.null_count() else codes).to_numpy(), labels.to_numpy()

    def missing_mask(self, j: int) -> Array:
        if self._is_plain(j) and (self.is_short or j in self._values or not self._n_nulls[j]):
            return cells.missing_mask(self.values(j))
        return super().missing_mask(j)

    def drop_missing_rows(self, columns: Sequence[int]) -> Any:
        if len(columns) == self.n_columns and self._block is not None:
            return None
        selectors = self._polars.selectors
        chosen = selectors.by_index(list(columns))
        rest = self._own.drop_nulls(chosen if len(columns) < self.n_columns else None)
        totals = [x.sum() for x in map(rest.to_series, columns) if x.dtype.is_float()]
        has_nan = np.isnan(totals).any()  # faster than a search for NaN
        return rest.drop_nans(chosen & selectors.float()) if has_nan else rest

    def take(self, rows: Array) -> Self:
        return type(self)(self.native[to_host(rows)])

    def _side_by_side(self, columns: list[Any]) -> Any:
        """Named series, in a fraction of the time that the constructor takes for them."""
        return columns[0].to_frame().hstack(columns[1:]) if columns else self._polars.DataFrame()

    def _frame_of(self, columns: dict[str, Any]) -> Any:
        new = self._polars.Series
        return self._side_by_side(
            [x.alias(name) if isinstance(x, new) else new(name, x) for name, x in columns.items()]
        )

    def _split(self, values: np.ndarray, titles: Sequence[str], nulls: Sequence[int] = ()) -> Any:
        """A frame of one array, in which NaN is null for the columns that count any `nulls`.

        Slices of one series cost half as much as new ones.
        """
        n_rows, flat = len(values), values.ravel("F")
        kept = self._polars.Series(flat)
        nulled = self._polars.Series(flat, nan_to_null=True) if any(nulls) else kept
        return self._side_by_side(
            [
                (nulled if count else kept).slice(j * n_rows, n_rows).alias(title)
                for j, (title, count) in enumerate(zip_longest(titles, nulls))
            ]
        )

    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        return self._split(to_host(values), list(map(str, names)))

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> Any:
        values = to_host(values)
        if columns is None and self.is_short and self.number_type is not None:
            if self.number_type == np.float32:
                values = values.astype(np.float32, copy=False)
            nulls = self._n_nulls if np.isnan(values).any() else ()
            return self._split(values, self._titles, nulls)
        chosen = range(self.n_columns) if columns is None else columns
        new = dict(enumerate(self._columns)) if columns is not None else {}
        for j, column in zip(chosen, values.T, strict=True):
            is_narrow = self._numbers[j] == np.float32
            column = column.astype(np.float32, copy=False) if is_narrow else column
            new[j] = self._polars.Series(self._titles[j], column, nan_to_null=self._n_nulls[j] > 0)
        return self._side_by_side(list(new.values()))

    def _columns_of(self, part: Part) -> Sequence[Any]:
        return [self._columns[part]] if isinstance(part, int) else super()._columns_of(part)

    def with_numbers(self, j: int, values: Array) -> Part:
        values = to_host(values)
        series = self._polars.Series(self._titles[j], np.ma.getdata(values))
        if np.ma.is_masked(values):
            series = series.scatter(np.flatnonzero(values.mask), None)
        return NativeColumn(series)

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        if self.number_type is None:
            return super().typed(values, origin)
        new = cells.in_type(to_host(values), origin, self.number_type)
        return type(self)(self._split(new, self._titles))

    def concat(self, others: Sequence[Self]) -> Any:
        frames = [table._own for table in others]
        whole = functools.reduce(self._polars.DataFrame.vstack, frames, self._own.clone())
        return whole.to_series() if self.is_column else whole
