"""Rows that outlive their chunks: copied out, put together, and saved as plain state."""

import importlib
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cuprep.data import Table, as_table
from cuprep.data.libraries import LIBRARIES, Library, as_objects
from cuprep.data.reconciling import ClashError, Column, becomes_text, loosened, meeting, reconciled
from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import backend_of
from cuprep_kernels.runtime.transfer import to_backend, to_host


def copied(table: Table, rows: np.ndarray) -> Table:
    """Rows in memory of their own, since a reader may fill one buffer again and again."""
    taken = table.take(rows)
    if table.library == "pandas" and len(rows) == table.n_rows:  # pandas would share them
        return as_table(taken.native.copy())
    if table.library == "numpy" and table.gpu_data is None:  # and forget a list that they were in
        return as_table(taken.native)
    if table.library == "polars" and not _are_numbers(table):
        return restored(*saved(taken))  # or its rows would keep all the chunk's text alive
    return taken


def _are_numbers(table: Table) -> bool:
    return table.number_type is not None or all(map(table.is_exact, range(table.n_columns)))


def are_alike(tables: Sequence[Table]) -> bool:
    """Whether all their columns have one type of number, so that none must be reconciled."""
    types = {table.number_type for table in tables}
    return len(types) == 1 and None not in types


def stacked(tables: Sequence[Table]) -> Table:
    """Tables of one library and the same columns, in types that hold all their values."""
    first, natives = tables[0], [table.native for table in tables]
    if len(tables) == 1:
        return first
    if first.library not in LIBRARIES:
        return as_table(first.concat(tables[1:]))
    library = LIBRARIES[first.library]()
    if first.library == "numpy" and len({native.dtype for native in natives}) == 1:
        if any(map(np.ma.isMaskedArray, natives)):
            return as_table(np.ma.concatenate(list(map(to_host, natives))))
        beside = [as_table(to_backend(x, backend_of(first.native))) for x in natives[1:]]
        return as_table(first.concat(beside))
    if are_alike(tables) or _share_schema(tables, library):
        whole = first.concat(tables[1:])
    else:
        columns = [_stacked_column(tables, j, library) for j in range(first.n_columns)]
        whole = library.frame(columns, first.names or ())
    if first.library == "pandas":
        whole.index = first.native.index.append([native.index for native in natives[1:]])
        whole.columns = first.native.columns
    return as_table(first.array(whole) if first.gpu_data is not None else whole)


def _share_schema(tables: Sequence[Table], library: Library) -> bool:
    schema = library.schema(tables[0])
    return schema is not None and all(library.schema(table) == schema for table in tables[1:])


def _stacked_column(tables: Sequence[Table], j: int, library: Library) -> Any:
    columns = [Column(library.column(table, j), library) for table in tables]
    try:
        if becomes_text(columns):
            raise ClashError(meeting(columns))
        alike = reconciled(columns, library)
    except ClashError as error:
        alike = loosened(columns, library, tables[0].label(j))
        if not library.holds_objects:
            warn(f"{tables[0].label(j)} is kept as text, as its chunks differ: {error}")
    return library.joined([column.native for column in alike])


def saved(table: Table) -> tuple[str, Any]:
    """Arguments for `restored`. What has no exact plain form stays as it is."""
    native, stream = table.native, io.BytesIO()
    if table.library == "numpy":
        return "native", to_host(native)
    if table.library == "pandas":
        columns = [_saved_values(series) for _, series in native.items()]
        return "pandas", (columns, _saved_index(native.index), _saved_index(native.columns))
    if table.library == "polars" and sys.modules["polars"].Object not in native.dtypes:
        native.write_ipc_stream(stream)
    elif table.library == "pyarrow":
        with importlib.import_module("pyarrow.ipc").new_stream(stream, native.schema) as writer:
            writer.write_table(native)
    else:
        return "native", native
    return table.library, stream.getvalue()


def restored(form: str, state: Any) -> Table:
    if form == "polars":
        return as_table(importlib.import_module("polars").read_ipc_stream(io.BytesIO(state)))
    if form == "pyarrow":
        return as_table(importlib.import_module("pyarrow.ipc").open_stream(state).read_all())
    if form == "native":
        return as_table(state)
    columns, index, labels = state
    frame = _pandas().concat([_restored_values(*column) for column in columns], axis=1)
    frame.index, frame.columns = _restored_index(index), _restored_index(labels)
    return as_table(frame)


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _saved_values(values: Any) -> tuple[Any, Any]:
    """A pandas series or index, as cells and a description of their type."""
    dtype, array = values.dtype, values.array
    if isinstance(dtype, np.dtype):
        return values.to_numpy(), dtype
    if dtype == "category":
        return array.codes, (_saved_values(dtype.categories), dtype.ordered)
    if getattr(dtype, "tz", None):
        plain = array.tz_convert(None).to_numpy()
    else:
        plain = as_objects(array.to_numpy(object), np.asarray(array.isna()))
    with suppress(TypeError, ValueError, NotImplementedError):
        again = _restored_values(plain, str(dtype))
        if again.dtype == dtype and again.array.equals(array):
            return plain, str(dtype)
    return array, dtype


def _restored_values(cells: Any, dtype: Any) -> Any:
    pandas = _pandas()
    if isinstance(dtype, tuple):
        labels, is_ordered = _restored_values(*dtype[0]), dtype[1]
        return pandas.Series(pandas.Categorical.from_codes(cells, labels, is_ordered))
    if isinstance(dtype, str) and cells.dtype.kind == "M":
        return pandas.Series(cells).dt.tz_localize("UTC").astype(dtype)
    return pandas.Series(cells, dtype=dtype)


def _saved_index(index: Any) -> list[tuple[Any, Any]]:
    return [(name, _saved_values(index.get_level_values(k))) for k, name in enumerate(index.names)]


def _restored_index(levels: list[tuple[Any, Any]]) -> Any:
    pandas = _pandas()
    parts = [pandas.Index(_restored_values(*values), name=name) for name, values in levels]
    return parts[0] if len(parts) == 1 else pandas.MultiIndex.from_arrays(parts)
