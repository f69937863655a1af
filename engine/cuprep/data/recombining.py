"""New rows in which some cells are computed, and the others are copied from old rows."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from cuprep.data import as_table
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.on_card import on_card
from cuprep.data.table import NativeColumn, Part, Table
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_backend


def recombined(
    table: Table, values: Array, origin: np.ndarray, donors: Mapping[int, Array]
) -> Table:
    """Rows in the table's column types. Column `j` copies its cells from the rows `donors[j]`.

    The columns with no donors hold `values`, which are relative to `origin`.
    """
    computed = [j for j in range(table.n_columns) if j not in donors]
    if isinstance(table, SparseTable):
        copied = to_backend(table.select(list(donors)).toarray(), values.backend)
        copied = values.xp.take_along_axis(copied, values.xp.stack(list(donors.values()), 1), 0)
        both = table.assemble([values, SparseMatrix.of_dense(copied.astype(values.dtype))])
        new = SparseTable(both).matrix(np.argsort([*computed, *donors]).tolist())
        return table.typed(cast(SparseMatrix, new), origin)
    if table.names is None:
        return _as_array(table, computed, values, origin, donors)
    numbers = as_table(on_card(table.assemble(computed, [table.names[j] for j in computed])))
    parts: dict[int, Part] = {j: place for place, j in enumerate(computed)}
    parts |= {j: NativeColumn(table.take_column(j, rows)) for j, rows in donors.items()}
    in_order = [parts[j] for j in range(table.n_columns)]
    frame = numbers.typed(values, origin).assemble(in_order, table.names)
    if table.library == "pandas":
        frame.columns = table.native.columns  # with its own type and name
    return as_table(on_card(frame))


def _as_array(
    table: Table,
    computed: Sequence[int],
    values: Array,
    origin: np.ndarray,
    donors: Mapping[int, Array],
) -> Table:
    old = table.native
    new = namespace(old).empty((len(values), table.n_columns), old.dtype)
    new[:, computed] = ArrayTable(old[:, computed]).typed(values, origin).native
    for j, rows in donors.items():
        new[:, j] = table.take_column(j, rows)
    return ArrayTable(new)
