"""Many quantiles of columns whose cells have weights, by the averaged inverse of their total."""

import numpy as np

from cuprep_kernels.order.definitions import interpolate
from cuprep_kernels.order.weighted import values_around
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.by_column import map_batches
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.columns import cells_by_column


def weighted_quantiles(X: Matrix, weights: Array, shares: np.ndarray) -> np.ndarray:
    """Return a row for each share. A column with no value of any weight gets NaN."""

    def of_batch(columns: list[int], batch: Array) -> list[np.ndarray]:
        return [_of_column(values, weights, shares) for values in batch]

    return np.transpose(map_batches(of_batch, X, range(X.n_columns)))


def sparse_quantiles(
    X: SparseMatrix, weights: Array | None, shares: np.ndarray, counts_zeros: bool
) -> np.ndarray:
    """Return the same. A column's cells that are not stored count as one heavy 0, or not at all."""
    xp, found = X.xp, np.zeros((X.n_columns, len(shares)))
    weights = xp.ones(X.n_rows) if weights is None else weights
    total, n_counted = weights.sum(), int((weights > 0).sum())
    for j, places in enumerate(cells_by_column(X)):
        if len(places):
            values, own = X.values[places], weights[X.row_of_cell[places]]
            if counts_zeros and int((own > 0).sum()) < n_counted:
                values = xp.concatenate([values, xp.zeros(1, X.dtype)])
                own = xp.concatenate([own, (total - own.sum())[None]])
            found[j] = _of_column(values, own, shares) if own.any() else 0.0
    return found.T


def _of_column(values: Array, weights: Array, shares: np.ndarray) -> np.ndarray:
    counted = (values == values) & (weights > 0)
    values, weights = values[counted], weights[counted]
    if not len(values):
        return np.full(len(shares), np.nan)
    sides = values_around(values, weights, shares * float(weights.sum()), float(values[0]))
    return interpolate(sides[0], sides[1], np.array(0.5))
