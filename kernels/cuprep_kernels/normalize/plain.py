import numpy as np

from cuprep_kernels.normalize import L1, L2, LEAST, MOST, RESCUE
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store


def _totals(cells: Array, order: int) -> Array:
    xp = namespace(cells)
    if order == L2:
        return xp.einsum("ij,ij->i", cells, cells)
    return xp.einsum("ij->i", xp.abs(cells)) if order == L1 else xp.abs(cells).max(axis=1)


def fill(chunk: Matrix, order: int, out: Array) -> Flag:
    xp, cells = chunk.xp, chunk.cells.astype(np.float64, copy=False)
    totals, failed = _totals(cells, order), False
    if not (totals.min() >= LEAST and totals.max() <= MOST):
        rescues = xp.where(totals < LEAST, RESCUE, xp.where(totals > MOST, 1 / RESCUE, 1.0))
        cells = cells * rescues[:, None]
        totals, failed = _totals(cells, order), ~xp.isfinite(cells).all()
        totals[totals == 0] = 1.0
    store(cells / (xp.sqrt(totals) if order == L2 else totals)[:, None], out)
    return failed
