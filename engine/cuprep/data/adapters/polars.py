"""polars, read and built by its own calls where narwhals' would cost more than the cells do."""

from __future__ import annotations

import functools
import importlib.util
import io
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Self

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow_text import ArrowText, is_for_the_op
from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.adapters.narwhals import NarwhalsTable
from cuprep.data.adapters.text import TextColumn
from cuprep.data.narrowing import converted, narrow_each, narrowest
from cuprep.data.table import Kind, NativeColumn, Part, Table
from cuprep.data.types import Container
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa
else:
    pa = LazyModule("pyarrow")
    pl = LazyModule("polars")

_HEAD = 2**12  # rows, which mostly hold every label
_ENUM_HEAD = 2**13  # rows, from which `_enum` guesses the labels
_FEW_TEXTS = 2**10  # which Python codes sooner than polars starts its queries
_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_NUMBERS = {name: np.dtype(name.lower()) for name in ["Float32", "Float64", *_INTEGERS]}


@functools.cache
def _has_pyarrow() -> bool:
    return importlib.util.find_spec("pyarrow") is not None


def _narrow_column(column: pl.Series, tolerance: float) -> pl.Series:
    """Return the column in its smallest form, or itself if it has none."""
    dtype = column.dtype
    if dtype == pl.String:
        return _enum(column)
    if not (dtype.is_integer() or dtype.is_float()):
        return column
    if "128" in str(dtype):  # which NumPy lacks
        return column.shrink_dtype()
    filled = column.fill_null(0) if column.null_count() else column
    narrow = narrowest(values := filled.to_numpy(), tolerance, has_half=False)
    if narrow == values.dtype:
        return column
    if filled is column:  # NumPy's cast is quicker, as it checks no range
        return pl.Series(column.name, converted(values, narrow))
    return column.cast(pl.Series(np.empty(0, narrow)).dtype)


def _enum(column: pl.Series) -> pl.Series:
    """Labels that repeat are guessed from the first rows, which saves hashing every cell twice."""
    labels = column.head(_ENUM_HEAD).unique().drop_nulls()
    coded = (
        column.cast(pl.Enum(labels.sort()), strict=False)
        if 0 < len(labels) < _ENUM_HEAD / 8
        else None
    )
    if coded is None or coded.null_count() > column.null_count():
        coded, labels = None, column.unique().drop_nulls()
    if not 0 < len(labels) < column.count():
        return column
    coded = column.cast(pl.Enum(labels.sort())) if coded is None else coded
    size = coded.to_physical().estimated_size() + labels.estimated_size()
    return coded if max(size, coded.estimated_size()) < column.estimated_size() else column


def _joined_text(column: pl.Series) -> bytes:
    return column.str.join("\0").cast(pl.Binary).item()


def _with_nulls(values: np.ndarray, nan_to_null: bool = False) -> pl.Series:
    """Return a series that is null where the array is masked."""
    series = pl.Series(np.ma.getdata(values), nan_to_null=nan_to_null)
    if not np.ma.is_masked(values):
        return series
    return series.scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)


class PolarsTable(NarwhalsTable):
    library = "polars"
    builds_columns = True

    def __init__(self, data: pl.DataFrame | pl.Series) -> None:
        self.native, self.is_column = data, isinstance(data, pl.Series)
        self._titles = [data.name] if isinstance(data, pl.Series) else data.columns
        self.shape = len(data), len(self._titles)
        self.names = list(self._titles)
        self._values = {}

    @cached_property
    def _own(self) -> pl.DataFrame:
        return self.native.to_frame() if self.is_column else self.native

    @cached_property
    def _columns(self) -> list[pl.Series]:
        return self._own.get_columns()

    @cached_property
    def _dtypes(self) -> list[nw.dtypes.DType]:
        natives = self._own.dtypes  # narwhals is asked once for each type
        titles = dict(zip(natives, self._titles, strict=True))
        known = {native: self._frame.get_column(title).dtype for native, title in titles.items()}
        return [known[native] for native in natives]

    @cached_property
    def _numbers(self) -> list[np.dtype | None]:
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

    def dtype_of(self, j: int) -> np.dtype:
        return super().dtype_of(j) if (dtype := self._numbers[j]) is None else dtype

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
        return self._own.to_numpy()

    def values(self, j: int) -> Array:
        if self._block is not None:
            return self._block[:, j]
        if j not in self._values:
            self._read_plain([j])
        return super().values(j)

    def matrix(
        self, columns: Sequence[int] | None = None, near: np.ndarray | float | None = None
    ) -> Matrix:
        if self._block is None:
            self._read_plain(range(self.n_columns) if columns is None else columns)
        return super().matrix(columns, near)

    def _read_plain(self, columns: Sequence[int]) -> None:
        """polars turns null into NaN many times faster in one query than in `to_numpy`."""
        unread = [j for j in dict.fromkeys(columns) if j not in self._values and self._is_plain(j)]
        series = {j: self._columns[j] for j in unread}
        if not self.is_short and (nullable := [j for j in unread if self._n_nulls[j]]):
            filled = self._own.select(pl.nth(nullable).fill_null(np.nan))
            series.update(zip(nullable, filled.get_columns(), strict=True))
        self._values.update({j: each.to_numpy() for j, each in series.items()})

    def _floats(self, j: int) -> np.ndarray:
        column = self._columns[j]
        floats = column if column.dtype.is_float() else column.cast(pl.Float64)
        return floats.fill_null(np.nan).to_numpy()

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        if bytes_ := self.arrow_text(j):
            return bytes_.factorize()
        if self.kind(j) != "text":
            return super().factorize(j)
        text = self._columns[j]
        if self.n_rows <= _FEW_TEXTS:
            return cells.factorize_cells(cells.objects(text.to_list()))
        # The first rows mostly hold every label, and then the column is hashed only once.
        labels = text.head(_HEAD).drop_nulls().unique().cast(pl.String)
        coded = text.cast(pl.Enum(labels), strict=False)
        if coded.null_count() > text.null_count():
            labels = text.drop_nulls().unique().cast(pl.String)
            coded = text.cast(pl.Enum(labels))
        codes = coded.to_physical().cast(pl.Int32)
        return (codes.fill_null(-1) if codes.null_count() else codes).to_numpy(), labels.to_numpy()

    def missing_mask(self, j: int) -> Array:
        if self._is_plain(j) and (self.is_short or j in self._values or not self._n_nulls[j]):
            return cells.missing_mask(self.values(j))
        return super().missing_mask(j)

    def drop_missing_rows(self, columns: Sequence[int]) -> pl.DataFrame | None:
        if len(columns) == self.n_columns and self._block is not None:
            return None
        selectors = pl.selectors
        chosen = selectors.by_index(list(columns))
        rest = self._own.drop_nulls(chosen if len(columns) < self.n_columns else None)
        totals = [x.sum() for x in map(rest.to_series, columns) if x.dtype.is_float()]
        has_nan = any(map(cells.is_missing, totals))  # faster than a search for NaN
        return rest.drop_nans(chosen & selectors.float()) if has_nan else rest

    def take(self, rows: Array) -> Self:
        return type(self)(self.native[to_host(rows)])

    def copy_rows(self, rows: np.ndarray) -> Self:
        """Rows of text would keep all the table's text alive, so they are written out anew."""
        taken = self.take(rows)
        if self.number_type is not None or all(map(self.is_exact, range(self.n_columns))):
            return taken
        state = taken.saved()[1]
        return type(self)(pl.read_ipc_stream(state)) if isinstance(state, bytes) else taken

    def arrow_text(self, j: int) -> ArrowText | None:
        column = self._columns[j]
        if column.dtype != pl.String or not (is_for_the_op(self.n_rows) and _has_pyarrow()):
            return None
        return ArrowText.of(column)

    def text_column(self, j: int) -> TextColumn | None:
        column = self._columns[j]
        return TextColumn(column, _joined_text) if column.dtype == pl.String else None

    def float_types(self) -> Mapping[int, Hashable]:
        columns, types = enumerate(self._columns), (pl.Float32, pl.Float64)
        return {j: x.dtype for j, x in columns if x.dtype in types and not x.is_nan().any()}

    def column(self, j: int) -> Table:
        return PolarsTable(self._columns[j])

    def from_plain(self, values: np.ndarray, zone: object = None) -> Table:
        if values.dtype == object:
            return PolarsTable(pl.Series(values.tolist()))
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "s":
            values = values.astype(f"{values.dtype.kind}8[ms]")
        column = _with_nulls(values, nan_to_null=True)
        try:
            return PolarsTable(column.dt.convert_time_zone(str(zone)) if zone else column)
        except pl.exceptions.ComputeError:  # such as a bare offset
            return PolarsTable(column.dt.convert_time_zone("UTC"))

    def from_labels(self, labels: np.ndarray, levels: list[str], is_ordered: bool) -> Table:
        dtype = pl.Enum(levels) if is_ordered else pl.Categorical
        return PolarsTable(self.from_plain(labels).native.cast(dtype))

    def from_columns(self, columns: Sequence[Table], names: Sequence[Hashable]) -> pl.DataFrame:
        return self._frame_of({str(k): x.native for k, x in zip(names, columns, strict=True)})

    @property
    def zone(self) -> object:
        return getattr(self.dtype, "time_zone", None)

    def levels(self) -> list[Hashable] | None:
        if self.dtype == pl.Enum:
            return self.dtype.categories.to_list()
        is_coded = self.dtype == pl.Categorical
        return self.native.drop_nulls().unique(maintain_order=True).to_list() if is_coded else None

    def _to_plain(self) -> np.ndarray:
        is_time = self.dtype.is_temporal() and self.dtype != pl.Time
        return self.native.to_numpy() if is_time else cells.objects(self.native.to_list())

    def _label_codes(self) -> np.ndarray:
        column = self.native
        codes = cells.word_codes(column.hash().to_numpy())
        leaders = np.zeros(len(codes), np.uint32)
        leaders[codes] = np.arange(len(codes), dtype=np.uint32)
        if column.eq_missing(column.gather(leaders[codes])).all():  # no two hashes collide
            return codes
        first_row = pl.col("row").first().over("key")
        return column.to_frame("key").with_row_index("row").select(first_row).to_series().to_numpy()

    def reindex(self, rows: np.ndarray) -> Table:
        return PolarsTable(self.native.gather(pl.Series(rows).cast(pl.UInt32, strict=False)))

    def _side_by_side(self, columns: list[pl.Series]) -> pl.DataFrame:
        """Named series, in a fraction of the time that the constructor takes for them."""
        return columns[0].to_frame().hstack(columns[1:]) if columns else pl.DataFrame()

    def _frame_of(self, columns: dict[str, pl.Series | np.ndarray]) -> pl.DataFrame:
        new = pl.Series
        return self._side_by_side(
            [x.alias(name) if isinstance(x, new) else new(name, x) for name, x in columns.items()]
        )

    def _split(
        self, values: np.ndarray, titles: Sequence[str], nulls: Sequence[int] = ()
    ) -> pl.DataFrame:
        """A frame of one array, in which NaN is null for the columns that count any `nulls`.

        Slices of one series cost half as much as new ones.
        """
        n_rows, flat = len(values), values.ravel("F")
        kept = pl.Series(flat)
        nulled = pl.Series(flat, nan_to_null=True) if any(nulls) else kept
        return self._side_by_side(
            [
                (nulled if count else kept).slice(j * n_rows, n_rows).alias(title)
                for j, (title, count) in enumerate(zip_longest(titles, nulls))
            ]
        )

    def like(self, values: Array, names: Sequence[Hashable]) -> pl.DataFrame:
        return self._split(to_host(values), list(map(str, names)))

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> pl.DataFrame:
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
            new[j] = pl.Series(self._titles[j], column, nan_to_null=self._n_nulls[j] > 0)
        return self._side_by_side(list(new.values()))

    def _columns_of(self, part: Part) -> Sequence[Container]:
        return [self._columns[part]] if isinstance(part, int) else super()._columns_of(part)

    def with_numbers(self, j: int, values: Array) -> Part:
        return NativeColumn(_with_nulls(to_host(values)))

    def typed(self, values: Array, origin: np.ndarray) -> Self:
        if self.number_type is None:
            return super().typed(values, origin)
        new = cells.in_type(to_host(values), origin, self.number_type)
        return type(self)(self._split(new, self._titles))

    def concat(self, others: Sequence[Self]) -> pl.DataFrame | pl.Series:
        natives = [self.native.clone(), *(table.native for table in others)]
        if self.is_column:
            return pl.concat(natives, rechunk=False)
        return functools.reduce(pl.DataFrame.vstack, natives)

    def narrowed(self, tolerance: float) -> pl.DataFrame | pl.Series:
        smaller = narrow_each(_narrow_column, self._columns, tolerance)
        return smaller[0] if self.is_column else self._side_by_side(smaller)

    def saved(self) -> tuple[str, object]:
        if pl.Object in self._own.dtypes:
            return super().saved()
        self._own.write_ipc_stream(stream := io.BytesIO())
        return "polars", stream.getvalue()
