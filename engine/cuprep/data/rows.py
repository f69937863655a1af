"""Rows of a table, for steps that pick some and read no cell."""

from cuprep.data import Table, as_rows
from cuprep_kernels.runtime.memory import require_room


def sliced(table: Table, rows: slice) -> Table:
    """Return consecutive rows, with no copy."""
    if rows.stop - rows.start == table.n_rows:
        return table
    return as_rows(getattr(table.native, "iloc", table.native)[rows])


def require_room_for(what: str, n_rows: int, table: Table, index_bytes: int) -> None:
    """Refuse to take more rows than fit in memory, each beside `index_bytes` of positions."""
    if table.is_sparse:
        row_bytes = (4 + table.dtype.itemsize) * table.native.nnz // table.n_rows
    else:
        row_bytes = table.n_columns * (table.native.itemsize if table.names is None else 4)
    n_bytes = n_rows * (index_bytes + row_bytes)
    require_room(f"{what} of {n_rows:,} rows", n_bytes, "cpu" if table.gpu_data is None else "cuda")
