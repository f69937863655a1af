"""The filling of a sparse table, in which only a stored cell can be missing."""

from collections.abc import Sequence

import numpy as np

from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.types import Container
from cuprep_kernels.fill import fill
from cuprep_kernels.runtime.sparse import SparseMatrix


def filled_sparse(
    batch: Source,
    columns: Sequence[int],
    values: np.ndarray,
    dropped: Sequence[int],
    indicated: Sequence[int],
) -> Container:
    """Return the filled columns that are kept, and then the indicators."""
    table, chosen = batch.table, unless_all(batch.table, columns)
    result = table.replace_columns(chosen, fill(batch.numbers(chosen), values.astype(np.float64)))
    if dropped:
        result = SparseTable(result).select(np.setdiff1d(range(table.n_columns), dropped).tolist())
    if not indicated:
        return result
    X = table.matrix(indicated)
    assert isinstance(X, SparseMatrix)
    flags = X.where(X.xp.isnan(X.values))
    return table.assemble([result, flags.holding(X.xp.ones(flags.size, X.dtype))])
