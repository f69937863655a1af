"""What narwhals does not offer for Arrow columns. Only a caller's Arrow data leads here."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cuprep.data import cells
from cuprep.data.table import TimeType

_INSTEAD_OF_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}


def is_dictionary(dtype: Any) -> bool:
    return str(dtype).startswith("dictionary")


def decoded(column: Any) -> Any:
    """The column in a type that Arrow's own functions take."""
    column = without_views(column)
    if not is_dictionary(column.type):
        return column
    plain = column.cast(column.type.value_type)
    if sys.modules["pyarrow"].types.is_floating(plain.type):  # NaN is no category
        return sys.modules["pyarrow.compute"].if_else(plain.is_nan(), None, plain)
    return plain


def without_views(column: Any) -> Any:
    """Few of Arrow's functions take the views that polars, for one, exports its text as."""
    dtype = column.type
    plain = _INSTEAD_OF_VIEWS.get(str(dtype.value_type if is_dictionary(dtype) else dtype))
    if plain and is_dictionary(dtype):
        plain = sys.modules["pyarrow"].dictionary(dtype.index_type, plain, dtype.ordered)
    return column.cast(plain) if plain else column


def taken(table: Any, rows: np.ndarray) -> Any:
    """Rows of a table or a batch, in their own types."""
    columns = [without_views(column).take(rows).cast(column.type) for column in table.columns]
    return table.from_arrays(columns, schema=table.schema)


def factorize(column: Any) -> tuple[np.ndarray, np.ndarray]:
    encoded = column.dictionary_encode().combine_chunks()
    labels = encoded.dictionary.to_numpy(zero_copy_only=False)
    return encoded.indices.fill_null(-1).to_numpy(), labels


def time_type(dtype: Any) -> TimeType | None:
    if str(dtype).startswith("timestamp"):
        return "zoned" if dtype.tz else "naive"
    return "date" if str(dtype).startswith("date") else None


def declared_order(column: Any) -> list[Any] | None:
    if not getattr(column.type, "ordered", False):
        return None
    return list(without_views(column).combine_chunks().dictionary.to_numpy(zero_copy_only=False))


def ordered(labels: Sequence[str | None], order: Sequence[str]) -> Any:
    """Text as an ordered dictionary."""
    pyarrow, places = sys.modules["pyarrow"], {label: i for i, label in enumerate(order)}
    indices = pyarrow.array([None if x is None else places[x] for x in labels], "int32")
    return pyarrow.chunked_array(
        [pyarrow.DictionaryArray.from_arrays(indices, order, ordered=True)]
    )


def with_labels(column: Any, where: np.ndarray, labels: np.ndarray) -> Any:
    """The column in its own type, with new values in some rows. A dictionary grows at its end."""
    pyarrow, plain = sys.modules["pyarrow"], decoded(column)
    if "string" in str(plain.type):
        labels = cells.as_text(labels)
    new = pyarrow.array(labels, from_pandas=True)
    new = (
        pyarrow.nulls(len(new), plain.type) if new.null_count == len(new) else new.cast(plain.type)
    )
    both = pyarrow.chunked_array([*plain.chunks, new])
    result = both.take(cells.spliced(where, len(labels)))
    if not is_dictionary(column.type):
        return result.cast(column.type)
    old = without_views(column).combine_chunks().dictionary
    known = pyarrow.concat_arrays([old, new]).drop_null().unique()
    indices = sys.modules["pyarrow.compute"].index_in(result, known).combine_chunks()
    if len(known) < 2 ** (column.type.index_type.bit_width - 1):
        indices = indices.cast(column.type.index_type)
    return pyarrow.chunked_array(
        [pyarrow.DictionaryArray.from_arrays(indices, known, ordered=column.type.ordered)]
    )
