"""The rows that a report describes: all of them, or a sample of a table past memory."""

from typing import NamedTuple

import cuprep
from cuprep.data import Table, as_table
from cuprep.data.sources.batches import n_bytes
from cuprep.data.sources.opening import scan_unless_in_memory
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep_kernels.runtime.memory import working_bytes

_COPIES = 4  # of the table, as it is cleaned and measured
_LEAST_ROWS = 10_000


class Loaded(NamedTuple):
    table: Table
    target: Container
    n_all_rows: int  # of X, which are more than the table's if that is a sample


def loaded(X: TableLike, target: ColumnLike | None) -> Loaded:
    """Return X in memory. `target` has a value for each row, if it is given."""
    if (scan := scan_unless_in_memory(X)) is None:
        return Loaded(table := as_table(X), target, table.n_rows)
    if not scan.is_stream:
        scan = scan.for_passes()
        row_bytes = max(n_bytes(scan.head) / scan.schema.n_rows, 1)
        most = max(int(working_bytes("cpu") / _COPIES / row_bytes), _LEAST_ROWS)
        if (n_rows := scan.count()) > most:
            drawn = cuprep.sample(scan, most, y=target, random_state=0)
            rows, target = (drawn, None) if target is None else drawn
            return Loaded(as_table(rows), target, n_rows)
    return Loaded(table := as_table(scan.load()), target, table.n_rows)
