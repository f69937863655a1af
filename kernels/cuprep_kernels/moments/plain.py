import numpy as np

from cuprep_kernels.moments import COUNT, HIGH, LOW, N_FIELDS, OFFSET, SHIFT, SQUARES
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


def partial(chunk: Matrix) -> Array:
    xp, columns = chunk.xp, chunk.xp.ascontiguousarray(chunk.cells.T)
    fields = xp.empty((N_FIELDS, chunk.n_columns))
    fields[COUNT], fields[SHIFT] = chunk.n_rows, columns[:, 0]
    fields[LOW], fields[HIGH] = columns.min(axis=1), columns.max(axis=1)
    if xp.isnan(fields[LOW]).any():
        missing = xp.isnan(columns)
        first = columns[xp.arange(len(columns)), missing.argmin(axis=1)]
        fields[COUNT] -= missing.sum(axis=1)
        columns = xp.where(missing, xp.where(fields[COUNT] > 0, first, 0)[:, None], columns)
        fields[SHIFT] = columns[:, 0]
        fields[LOW] = xp.where(fields[COUNT] > 0, columns.min(axis=1), np.inf)
        fields[HIGH] = xp.where(fields[COUNT] > 0, columns.max(axis=1), -np.inf)
    gaps = columns - fields[SHIFT, :, None]  # which is 0 for a missing cell
    total = gaps.sum(axis=1)
    fields[OFFSET] = total / xp.maximum(fields[COUNT], 1)
    gaps *= gaps
    fields[SQUARES] = xp.maximum(gaps.sum(axis=1) - fields[OFFSET] * total, 0)
    return fields


def total_distance(chunk: Matrix, mean: Array) -> Array:
    xp, columns = chunk.xp, chunk.xp.ascontiguousarray(chunk.cells.T)
    shift, offset, unit = mean[:, :, None]
    gaps = xp.where(xp.isnan(columns), 0.0, (columns - shift) - offset)
    scaled = gaps * unit
    return xp.where(unit != 0, scaled * scaled * scaled, xp.abs(gaps)).sum(axis=1)
