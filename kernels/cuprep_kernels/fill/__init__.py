"""Replaces NaN by a value for each column, or for each group and column; and counts it."""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.chunks import map_cells, map_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_host, upload

_TASK_CELLS = {"cpu": 2**19, "cuda": 2**28}


def _in_type(X: Matrix, values: np.ndarray) -> Array:
    with np.errstate(over="ignore"):  # which is reported if a missing cell takes such a value
        return X.xp.asarray(np.array(values, X.dtype, order=X.order))


@op
def fill(kernels: ModuleType, X: Matrix, values: np.ndarray) -> Array:
    """Return X with each NaN replaced by its column's value.

    Raises `NotFiniteError` if any result is infinite.
    """
    line = _in_type(X, values)
    return map_cells(lambda chunk, columns, out: kernels.fill(chunk, line[columns], out), X)


@op
def fill_by_group(kernels: ModuleType, X: Matrix, values: np.ndarray, groups: Array) -> Array:
    """Replace the NaNs of row `i` from `values[groups[i]]`. `groups` is on X's back end."""
    values, groups = _in_type(X, values), groups.astype(np.int32, copy=False)
    out = (X.xp if X.is_on_gpu else np).empty(X.shape, X.dtype, X.order)

    def task(rows: slice) -> bool:
        chunk = X.rows(rows)
        if X.backend == "cpu" or X.is_on_gpu:
            return bool(kernels.fill_by_group(chunk.ready(), values, groups[rows], out[rows]))
        piece = X.xp.empty(chunk.shape, X.dtype, X.order)
        failed = kernels.fill_by_group(X.holding(upload(chunk)), values, groups[rows], piece)
        out[rows] = to_host(piece)
        return bool(failed)

    cells = min(_TASK_CELLS[X.backend], working_bytes(X.backend) // 32)
    pieces = spans(X.n_rows, max(1, cells // X.n_columns))
    if fold(task, operator.or_, pieces, len(pieces) if X.backend == "cpu" else 1):
        raise NotFiniteError(f"the result is too large for {out.dtype}")
    return out


@op
def missing_per_row(kernels: ModuleType, X: Matrix) -> Array:
    """Return the number of NaNs in each row, on the device of X's data."""
    counts = map_rows(
        lambda chunk, out: kernels.count(chunk, out[:, 0]) or False, X, 1, np.dtype(np.int32)
    )
    return counts[:, 0]
