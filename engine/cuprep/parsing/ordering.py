"""Columns that are not of a numeric type, and yet hold quantities: times, and amounts as text."""

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import is_time
from cuprep.parsing.cells import Cells
from cuprep.parsing.conventions import Given
from cuprep.parsing.errors import Terms
from cuprep.parsing.formats import find_format
from cuprep.parsing.kinds import FEW, levels_from
from cuprep_kernels.runtime.arrays import Array, backend_of
from cuprep_kernels.runtime.transfer import to_backend


def quantity_codes(table: Table, j: int, codes: Array, labels: np.ndarray) -> Array | None:
    """Return a coded column's codes in the order of its quantities, or None if it is nominal.

    A few numbers that repeat lose nothing as labels, so they are not read.
    """
    if not len(labels):
        return None
    if table.kind(j) == "other":
        return codes if is_time(type(labels[0])) else None
    if table.kind(j) != "text" or len(labels) <= min(FEW, table.n_rows / 2):
        return None
    as_text = f"categorical={[table.key(j)]}"
    cells = Cells(table, j, Terms(table.label(j), as_text, "first run ValueCleaner with", ""))
    if not cells.is_text.any() or (found := find_format(cells, None, Given())) is None:
        return None
    return to_backend(levels_from(cells.typed.codes, found[1].values).codes, backend_of(codes))
