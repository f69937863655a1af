"""pyarrow's tables and chunked arrays. The functions also serve pandas' Arrow columns."""

from __future__ import annotations

import io
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.arrow_text import TEXT_TYPES, ArrowText, is_for_the_op
from cuprep.data.adapters.lazy_module import LazyModule
from cuprep.data.adapters.narwhals import NarwhalsTable
from cuprep.data.adapters.text import TextColumn
from cuprep.data.narrowing import code_type, label_ranks, narrow_each, narrowest
from cuprep.data.table import NativeColumn, Part, Table, TimeType
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.transfer import to_host

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    pa = LazyModule("pyarrow")
    pc = LazyModule("pyarrow.compute")

_SPARSE = 32  # rows of a table for each one chosen, from which going batch by batch pays
_INSTEAD_OF_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}

_LONG_CHUNK = 2**12  # rows, which repay a few NumPy calls
_BLOCK = 2**16  # cells, which stay in the cache
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_FACTORS = np.where(_BITS, 1, np.nan)  # for the eight cells of each validity byte


def is_dictionary(dtype: object) -> bool:
    return str(dtype).startswith("dictionary")


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that Arrow's own functions take."""
    column = without_views(column)
    if not is_dictionary(column.type):
        return column
    plain = column.cast(column.type.value_type)
    if pa.types.is_floating(plain.type):  # NaN is no category
        return pc.if_else(plain.is_nan(), None, plain)
    return plain


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Few of Arrow's functions take the views that polars, for one, exports its text as."""
    dtype = column.type
    plain = _INSTEAD_OF_VIEWS.get(str(dtype.value_type if is_dictionary(dtype) else dtype))
    if plain and is_dictionary(dtype):
        plain = pa.dictionary(dtype.index_type, plain, dtype.ordered)
    return column.cast(plain) if plain else column


def _with_nan(column: pa.ChunkedArray, dtype: np.dtype) -> np.ndarray:
    """Return numbers as floats. Arrow's own conversion branches at each null, and is far slower."""
    out, start = np.empty(len(column), dtype), 0
    factors, held = _FACTORS.astype(dtype), column.type.to_pandas_dtype()
    for chunk in filter(len, column.chunks):
        validity, data = chunk.buffers()
        values = np.frombuffer(data, held, chunk.offset + len(chunk))[chunk.offset :]
        for rows in spans(len(chunk), _BLOCK):
            own, factor = values[rows], factors[-1, :1]
            if chunk.null_count:
                first, skipped = divmod(chunk.offset + rows.start, 8)
                bytes_ = np.frombuffer(validity, np.uint8)[first : first + len(own) // 8 + 2]
                factor = factors.take(bytes_, axis=0).ravel()[skipped : skipped + len(own)]
            with np.errstate(invalid="ignore"):  # a null may hide any bits
                np.multiply(own, factor, out=out[start + rows.start : start + rows.stop])
        start += len(chunk)
    return out


def _taken(table: pa.Table | pa.RecordBatch, rows: np.ndarray) -> pa.Table | pa.RecordBatch:
    """Rows of a table or a batch, in their own types."""
    columns = [without_views(column).take(rows).cast(column.type) for column in table.columns]
    return table.from_arrays(columns, schema=table.schema)


def _are_few(rows: np.ndarray, n_rows: int) -> bool:
    """Whether these are positions from the start, and few of the table's."""
    is_few = rows.dtype.kind == "i" and 0 < len(rows) * _SPARSE <= n_rows
    return is_few and 0 <= rows.min() <= rows.max() < n_rows


def _from_batches(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Return a few rows of a table, whose own `take` would first join all its chunks."""
    batches = table.to_batches()
    if len(batches) == 1:
        return _taken(table, rows)
    starts = np.cumsum([0, *map(len, batches)])
    distinct, places = np.unique(rows, return_inverse=True)
    groups = np.split(distinct, np.searchsorted(distinct, starts[1:-1]))
    pieces = [_taken(batches[k], x - starts[k]) for k, x in enumerate(groups) if len(x)]
    return _taken(table.from_batches(pieces, table.schema), places)


def factorize(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    encoded = column.dictionary_encode().combine_chunks()
    labels = encoded.dictionary.to_numpy(zero_copy_only=False)
    return encoded.indices.fill_null(-1).to_numpy(), labels


def time_type(dtype: pa.DataType) -> TimeType | None:
    if str(dtype).startswith("timestamp"):
        return "zoned" if dtype.tz else "naive"
    return "date" if str(dtype).startswith("date") else None


def declared_order(column: pa.ChunkedArray) -> list[Hashable] | None:
    if not getattr(column.type, "ordered", False):
        return None
    return list(without_views(column).combine_chunks().dictionary.to_numpy(zero_copy_only=False))


def _ordered_dictionary(labels: Sequence[str | None], order: Sequence[str]) -> pa.ChunkedArray:
    """Text as an ordered dictionary."""
    places = {label: i for i, label in enumerate(order)}
    indices = pa.array([None if x is None else places[x] for x in labels], "int32")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, order, ordered=True)])


def with_labels(column: pa.ChunkedArray, where: np.ndarray, labels: np.ndarray) -> pa.ChunkedArray:
    """The column in its own type, with new values in some rows. A dictionary grows at its end."""
    plain = decoded(column)
    if "string" in str(plain.type):
        labels = cells.as_text(labels)
    new = pa.array(labels, from_pandas=True)
    new = pa.nulls(len(new), plain.type) if new.null_count == len(new) else new.cast(plain.type)
    both = pa.chunked_array([*plain.chunks, new])
    result = both.take(cells.spliced(where, len(labels)))
    if not is_dictionary(column.type):
        return result.cast(column.type)
    old = without_views(column).combine_chunks().dictionary
    known = pa.concat_arrays([old, new]).drop_null().unique()
    indices = pc.index_in(result, known).combine_chunks()
    if len(known) < 2 ** (column.type.index_type.bit_width - 1):
        indices = indices.cast(column.type.index_type)
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(indices, known, ordered=column.type.ordered)]
    )


def narrow_column(column: pa.ChunkedArray, tolerance: float) -> pa.ChunkedArray:
    """Return the column in its smallest form, or itself if it has none."""
    dtype = column.type
    if pa.types.is_dictionary(dtype):
        n_labels = sum(len(chunk.dictionary) for chunk in column.chunks)  # so that they can merge
        codes = pa.from_numpy_dtype(code_type(n_labels + 1))
        smaller = column.cast(pa.dictionary(codes, dtype.value_type, dtype.ordered))
    elif str(dtype) in TEXT_TYPES:
        smaller = _dictionary(column)
    elif pa.types.is_integer(dtype) or str(dtype) in ("float", "double"):
        values = (column.fill_null(0) if column.null_count else column).to_numpy()
        narrow = pa.from_numpy_dtype(narrowest(values, tolerance, has_half=False))
        smaller = column.cast(narrow, safe=False)
    else:
        return column
    return smaller if _n_bytes(smaller) < _n_bytes(column) else column


def _n_bytes(column: pa.ChunkedArray) -> int:
    try:
        return column.nbytes
    except TypeError:  # pyarrow 18 cannot tell which bytes a view uses
        return column.get_total_buffer_size()


def _dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    encoded = decoded(column).dictionary_encode()
    labels = encoded.chunks[-1].dictionary
    if not 0 < len(labels) < len(column) - column.null_count:
        return column
    order = pc.sort_indices(labels)
    ranks = pa.array(label_ranks(order.to_numpy(), code_type(len(order) + 1)))
    codes = ranks.take(pa.concat_arrays([chunk.indices for chunk in encoded.chunks]))
    coded = pa.DictionaryArray.from_arrays(codes, labels.take(order), safe=False)
    return pa.chunked_array([coded])


def _joined_text(column: pa.ChunkedArray) -> bytes:
    listed = pa.LargeListArray.from_arrays([0, len(column)], column.combine_chunks())
    return pc.binary_join(listed, pa.scalar("\0", column.type))[0].as_buffer().to_pybytes()


class ArrowTable(NarwhalsTable):
    library = "pyarrow"
    builds_columns = True

    def __init__(self, data: pa.Table | pa.ChunkedArray) -> None:
        self.native, self.is_column = data, isinstance(data, pa.ChunkedArray)
        self._titles = [""] if self.is_column else data.column_names
        self.shape, self.names = (len(data), len(self._titles)), list(self._titles)
        self._values = {}

    @cached_property
    def _columns(self) -> list[pa.ChunkedArray]:
        return [self.native] if self.is_column else self.native.columns

    @cached_property
    def _series(self) -> list[nw.Series]:
        pairs = zip(map(decoded, self._columns), self._titles, strict=True)
        return [nw.from_native(column, series_only=True).alias(title) for column, title in pairs]

    @cached_property
    def _dtypes(self) -> list[nw.dtypes.DType]:
        """A dictionary holds categories, whatever its labels are."""
        return [
            nw.Categorical() if is_dictionary(column.type) and x.dtype != nw.Unknown else x.dtype
            for x, column in zip(self._series, self._columns, strict=True)
        ]

    def dtype_of(self, j: int) -> np.dtype:
        if self._dtypes[j].is_float() and self._n_nulls[j] < self.n_rows:
            return np.dtype(self._columns[j].type.to_pandas_dtype())
        return super().dtype_of(j)

    def _floats(self, j: int) -> np.ndarray:
        column = self._columns[j]
        if self.n_rows < column.num_chunks * _LONG_CHUNK:
            return column.to_numpy()
        return _with_nan(
            column, np.dtype("f8" if self._dtypes[j].is_integer() else self.dtype_of(j))
        )

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        if text := self.arrow_text(j):
            return text.factorize()
        if self.kind(j) != "text":
            return super().factorize(j)
        return factorize(self._series[j].to_native())

    def arrow_text(self, j: int) -> ArrowText | None:
        is_text = is_for_the_op(self.n_rows) and str(self._columns[j].type) in TEXT_TYPES
        return ArrowText(self._columns[j]) if is_text else None

    def declared_order(self, j: int) -> list[Hashable] | None:
        return declared_order(self._columns[j])

    def take(self, rows: Array) -> Self:
        rows = to_host(rows)
        table = pa.table([self.native], names=[""]) if self.is_column else self.native
        taken = (_from_batches if _are_few(rows, self.n_rows) else _taken)(table, rows)
        return type(self)(taken.column(0) if self.is_column else taken)

    def text_column(self, j: int) -> TextColumn | None:
        is_text = str(self._columns[j].type) in TEXT_TYPES
        return TextColumn(self._columns[j].cast("large_string"), _joined_text) if is_text else None

    def column(self, j: int) -> Table:
        return ArrowTable(without_views(self._columns[j]))

    def from_plain(self, values: np.ndarray, zone: object = None) -> Table:
        column = pa.array(np.ma.getdata(values), mask=cells.missing_mask(values))
        if zone:
            column = column.cast(pa.timestamp(column.type.unit, zone))
        return ArrowTable(pa.chunked_array([column]))

    def from_labels(self, labels: np.ndarray, levels: list[str], is_ordered: bool) -> Table:
        if is_ordered:
            return ArrowTable(_ordered_dictionary(labels.tolist(), levels))
        return ArrowTable(self.from_plain(labels).native.dictionary_encode())

    def from_columns(self, columns: Sequence[Table], names: Sequence[Hashable]) -> pa.Table:
        return pa.table([column.native for column in columns], names=list(names))

    @property
    def dtype(self) -> pa.DataType:
        return self.native.type

    @property
    def zone(self) -> object:
        return getattr(self.dtype, "tz", None)

    def levels(self) -> list[Hashable] | None:
        is_coded = is_dictionary(self.dtype)
        return self.native.combine_chunks().dictionary.to_pylist() if is_coded else None

    def _to_plain(self) -> np.ndarray:
        is_time = str(self.dtype).startswith(("timestamp", "date", "duration"))
        return self.native.to_numpy() if is_time else cells.objects(self.native.to_pylist())

    def _label_codes(self) -> np.ndarray:
        return factorize(decoded(self.native))[0]

    def equal_cells(self, other: Table) -> np.ndarray:
        if pa.types.is_nested(self.dtype):
            return self._to_plain() == other._to_plain()
        return pc.equal(decoded(self.native), decoded(other.native)).to_numpy()

    def reindex(self, rows: np.ndarray) -> Table:
        return ArrowTable(self.native.take(pa.array(rows, mask=rows < 0)))

    def replace_columns(self, columns: Sequence[int] | None, values: Array) -> pa.Table:
        """Arrow's metadata would tell pandas to read the new columns in their old types."""
        return super().replace_columns(columns, values).replace_schema_metadata()

    def _ordered(self, labels: list[str | None], order: Sequence[str]) -> nw.Series:
        return nw.from_native(_ordered_dictionary(labels, order), series_only=True)

    def with_numbers(self, j: int, values: Array) -> Part:
        values = to_host(values)
        missing = values.mask if np.ma.is_masked(values) else None
        return NativeColumn(pa.chunked_array([pa.array(np.ma.getdata(values), mask=missing)]))

    def with_labels(self, j: int, where: np.ndarray, labels: np.ndarray) -> Part:
        return NativeColumn(with_labels(self._columns[j], where, labels))

    def concat(self, others: Sequence[Self]) -> pa.Table | pa.ChunkedArray:
        if not self.is_column:
            return super().concat(others)
        chunks = [chunk for column in (self, *others) for chunk in column.native.chunks]
        return pa.chunked_array(chunks, self.dtype)

    def narrowed(self, tolerance: float) -> pa.Table | pa.ChunkedArray:
        smaller = narrow_each(narrow_column, self._columns, tolerance)
        if self.is_column:
            return smaller[0]
        schema = self.native.schema
        fields = [field.with_type(new.type) for field, new in zip(schema, smaller, strict=True)]
        return pa.table(smaller, schema=pa.schema(fields, schema.metadata))

    def saved(self) -> tuple[str, object]:
        with pa.ipc.new_stream(stream := io.BytesIO(), self.native.schema) as writer:
            writer.write_table(self.native)
        return "pyarrow", stream.getvalue()
