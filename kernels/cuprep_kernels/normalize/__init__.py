"""Each row divided by its norm. A row of zeros stays as it is."""

import math
from types import ModuleType
from typing import Literal, TypeAlias

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import for_sparse, op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.sparse import SparseMatrix

Norm: TypeAlias = Literal["l1", "l2", "max"]
L1, L2, MAX = range(3)
ORDERS = {"l1": L1, "l2": L2, "max": MAX}

# A row whose total lies outside these is measured again, times `RESCUE` or divided by it.
LEAST, MOST, RESCUE = 2.0**-960, 2.0**960, 2.0**600


@shared
def with_cell(total: float, x: float, order: int) -> float:
    """Add a cell to a row's total, which is then not finite if the cell is not."""
    size = abs(x)
    if order == MAX:
        return size if (size > total) | (size != size) else total
    return total + (size * size if order == L2 else size)


@shared
def rescue_of(total: float) -> float:
    return RESCUE if total < LEAST else (1 / RESCUE if total > MOST else 1.0)


@shared
def norm_of(total: float, order: int) -> float:
    return 1.0 if total == 0 else (math.sqrt(total) if order == L2 else total)


@op
def normalize(kernels: ModuleType, X: Matrix, norm: Norm) -> Array:
    """Return the rows of a matrix with no origin, at a norm of 1. Sums are float64.

    Raises `NotFiniteError` if any cell is missing or infinite.
    """
    order = ORDERS[norm]
    return map_rows(lambda chunk, out: kernels.fill(chunk, order, out), X, X.n_columns, X.dtype)


@op
def _of_stored(kernels: ModuleType, values: Array, X: SparseMatrix, order: int) -> Array:
    """The values come first, since they choose the form."""
    out = X.xp.empty_like(values)
    if X.size and kernels.fill_stored(X, order, out):
        raise NotFiniteError("the table has missing or infinite values")
    return out


@for_sparse(normalize)
def _(X: SparseMatrix, norm: Norm) -> SparseMatrix:
    return X.holding(_of_stored(X.values, X, ORDERS[norm]))
