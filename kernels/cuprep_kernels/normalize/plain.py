from collections.abc import Callable

import numpy as np

from cuprep_kernels.normalize import L2, LEAST, MAX, MOST, RESCUE
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.plain import wide_values


def _divide(cells: Array, measure: Callable[[Array], Array], order: int, out: Array) -> Flag:
    """`measure` gives the total of each cell's row."""
    xp, totals, failed = namespace(cells), measure(cells), False
    if not (totals.min() >= LEAST and totals.max() <= MOST):
        cells = cells * xp.where(totals < LEAST, RESCUE, xp.where(totals > MOST, 1 / RESCUE, 1.0))
        totals, failed = measure(cells), ~xp.isfinite(cells).all()
        totals[totals == 0] = 1.0
    store(cells / (xp.sqrt(totals) if order == L2 else totals), out)
    return failed


def fill(chunk: Matrix, order: int, out: Array) -> Flag:
    xp = chunk.xp

    def measure(cells: Array) -> Array:
        if order == L2:
            return xp.einsum("ij,ij->i", cells, cells)[:, None]
        return (xp.max if order == MAX else xp.sum)(xp.abs(cells), axis=1, keepdims=True)

    return _divide(chunk.cells.astype(np.float64, copy=False), measure, order, out)


def fill_stored(X: SparseMatrix, order: int, out: Array) -> Flag:
    xp = X.xp

    def measure(cells: Array) -> Array:
        totals, terms = xp.zeros(X.n_rows), cells * cells if order == L2 else xp.abs(cells)
        (xp.maximum if order == MAX else xp.add).at(totals, X.row_of_cell, terms)
        return totals[X.row_of_cell]

    return _divide(wide_values(X), measure, order, out) | xp.isnan(X.values).any()
