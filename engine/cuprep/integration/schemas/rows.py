"""A fixed sample of rows, at a cost that does not grow with the table."""

import sys
from typing import Any

import numpy as np

from cuprep.data import Table, as_table
from cuprep.data.adapters import arrow
from cuprep_kernels.runtime.transfer import to_host

_ROWS = 2**12


def sampled(table: Table) -> Table:
    """On the host: the same rows on every run, drawn from all over the table."""
    if table.n_rows > _ROWS:
        rows = np.random.default_rng(0).choice(table.n_rows, _ROWS, replace=False, shuffle=False)
        table = _taken(table, np.sort(rows))
    return table if table.gpu_data is None else as_table(to_host(table.gpu_data))


def _taken(table: Table, rows: np.ndarray) -> Table:
    """Arrow's own `take` would first join all the chunks of a text column."""
    frame = table.native
    if table.library == "pyarrow":
        columns = [_from_chunks(column, rows) for column in frame.columns]
        return as_table(sys.modules["pyarrow"].table(columns, names=frame.column_names))
    if table.library != "pandas" or table.block() is not None:
        return table.take(rows)
    pandas = sys.modules["pandas"]
    arrays = [
        type(array)(_from_chunks(array.__arrow_array__(), rows))
        if isinstance(array, pandas.arrays.ArrowExtensionArray)
        else array.take(rows)
        for array in (series.array for _, series in frame.items())
    ]
    return as_table(pandas.DataFrame(dict(enumerate(arrays))))


def _from_chunks(column: Any, rows: np.ndarray) -> Any:
    column = arrow.without_views(column)
    starts = np.cumsum([0, *map(len, column.chunks)])
    parts = np.split(rows, rows.searchsorted(starts[1:]))
    pieces = zip(column.chunks, parts, starts, strict=False)
    taken = [chunk.take(part - start) for chunk, part, start in pieces if len(part)]
    return sys.modules["pyarrow"].chunked_array(taken, column.type)
