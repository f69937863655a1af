import numpy as np

from cuprep_kernels.moments import N_FIELDS
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix

_LONG_ROW = 32  # columns


def _columns(chunk: Matrix) -> Array:
    """Return a row for each column. NumPy is slow to go down a table of short rows."""
    columns = chunk.cells.T
    return columns if len(columns) >= _LONG_ROW else chunk.xp.ascontiguousarray(columns)


def partial(chunk: Matrix) -> Array:
    xp, columns = chunk.xp, _columns(chunk)
    count, shift, offset, squares, low, high = fields = xp.empty((N_FIELDS, len(columns)))
    count[:], shift[:], is_whole = chunk.n_rows, columns[:, 0], True
    if (missing := xp.isnan(columns)).any():  # each counts as its column's first value, and adds 0
        count -= missing.sum(axis=1, dtype=np.int32)
        late, is_whole = xp.flatnonzero(missing[:, 0]), False
        shift[late] = xp.where(count[late] > 0, columns[late, missing[late].argmin(axis=1)], 0)
        columns = xp.where(missing, shift.astype(columns.dtype)[:, None], columns)
    low[:], high[:] = columns.min(axis=1), columns.max(axis=1)
    if not is_whole:
        low[count == 0], high[count == 0] = np.inf, -np.inf
    gaps = columns - shift[:, None]
    total = xp.einsum("ij->i", gaps)
    offset[:] = total / xp.maximum(count, 1)
    squares[:] = xp.maximum(xp.einsum("ij,ij->i", gaps, gaps) - offset * total, 0)
    return fields


def weighted(chunk: Matrix, weights: Array) -> Array:
    xp, columns = chunk.xp, _columns(chunk).astype(np.float64)
    counts = xp.where(columns == columns, weights, 0.0)
    count, is_counted = counts.sum(axis=1), counts > 0
    shift = xp.where(count > 0, columns[xp.arange(len(columns)), counts.argmax(axis=1)], 0.0)
    gaps = xp.where(is_counted, columns - shift[:, None], 0.0)
    offset = xp.einsum("ij,ij->i", counts, gaps) / xp.where(count > 0, count, 1.0)
    squares = xp.einsum("ij,ij->i", counts, xp.square(gaps - offset[:, None]))
    low = xp.where(is_counted, columns, np.inf).min(axis=1)
    high = xp.where(is_counted, columns, -np.inf).max(axis=1)
    return xp.stack([count, shift, offset, squares, low, high])


def total_distance(chunk: Matrix, mean: Array) -> Array:
    xp, columns, (shift, offset, unit) = chunk.xp, _columns(chunk), mean[:3, :, None]
    gaps = xp.where(xp.isnan(columns), 0.0, (columns - shift) - offset)
    scaled = gaps * unit
    return xp.where(unit != 0, scaled * scaled * scaled, xp.abs(gaps)).sum(axis=1)
