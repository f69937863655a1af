import numpy as np

from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store, unflushed


def follow(chunk: Matrix, cuts: Array, table: Array, out: Array) -> Flag:
    xp, columns = chunk.xp, chunk.xp.ascontiguousarray(chunk.cells.T, np.float64)
    places = xp.stack([xp.searchsorted(cuts[j], x, "right") for j, x in enumerate(columns)])
    places += table.shape[1] * xp.arange(len(table))[:, None]
    start, value, slope, on_knot = xp.moveaxis(table.reshape(-1, 4).take(places, axis=0), 2, 0)
    store(xp.where(columns == start, on_knot, value + (columns - start) * slope).T, out)
    return xp.isinf(columns).any() | xp.isinf(out).any()


def clip(chunk: Matrix, bounds: Array, out: Array) -> Flag:
    xp, cells, (low, high) = chunk.xp, chunk.cells, unflushed(bounds)
    store(xp.minimum(xp.maximum(cells, low), high), out)
    return xp.isinf(cells).any() | xp.isinf(out).any()
