"""Sums and products of a sparse matrix, in time and memory that follow its stored cells.

`entries.py` makes the sparse forms of the other ops from these.
"""

import operator
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

import numpy as np

from cuprep_kernels.affine import Ends
from cuprep_kernels.moments import N_FIELDS, Moments, merge_fields
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import NotFiniteError
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host

Result = TypeVar("Result")

# After the fields of `moments`: a column's stored cells, NaN included, and their rows' weight.
N_STORED, STORED_WEIGHT = N_FIELDS, N_FIELDS + 1

_TASK_CELLS = {"cpu": 2**19, "cuda": 2**27}
_CELLS_A_SUM = 16  # that a task reads for each one of its result, so that merging costs little


def _fold(
    task: Callable[[slice, SparseMatrix], Result],
    merge: Callable[[Result, Result], Result],
    X: SparseMatrix,
    n_sums: int = 0,
) -> Result:
    """Merge `task(rows, chunk)` over chunks whose borders depend on the table alone."""
    pieces = X.row_spans(max(_TASK_CELLS[X.backend], _CELLS_A_SUM * n_sums))
    at_once = len(pieces) if X.backend == "cpu" else 1
    return fold(lambda rows: task(rows, X.rows(rows)), merge, pieces, at_once)


def _part(weights: Array | None, rows: slice) -> Array | None:
    return None if weights is None else weights[rows]


@op
def column_moments(kernels: ModuleType, X: SparseMatrix, weights: Array | None = None) -> Moments:
    """Return the moments of the stored values, merged with those of each column's other cells."""

    def merge(a: Array, b: Array) -> Array:
        return X.xp.concatenate([merge_fields(a, b), a[N_FIELDS:] + b[N_FIELDS:]])

    def task(rows: slice, chunk: SparseMatrix) -> Array:
        return kernels.partial(chunk, _part(weights, rows))

    stored, zeros = to_host(_fold(task, merge, X, X.n_columns)), np.zeros(X.n_columns)
    n_rows, total = X.n_rows, float(X.n_rows)
    if weights is not None:
        n_rows, total = int((weights > 0).sum()), float(weights.sum())
    is_full = stored[N_STORED] == n_rows  # which the weights' sums would only tell up to rounding
    n_zeros = np.where(is_full, 0.0, np.maximum(total - stored[STORED_WEIGHT], 0))
    low = np.where(is_full, np.inf, 0.0)
    unstored = np.array([n_zeros, zeros, zeros, zeros, low, 0.0 - low])
    return Moments._make([*merge_fields(unstored, stored), X.origin])


@op
def scaled(
    kernels: ModuleType, X: SparseMatrix, factors: np.ndarray, ends: Ends | None = None
) -> SparseMatrix:
    """Multiply each column by its factor. Raises `NotFiniteError` if any result is infinite."""
    out, line = X.xp.empty_like(X.values), X.xp.asarray(factors)

    def task(rows: slice, chunk: SparseMatrix) -> bool:
        start = int(X.indptr[rows.start])
        return bool(kernels.scale(chunk, line, ends, out[start : start + chunk.size]))

    if _fold(task, operator.or_, X):
        raise NotFiniteError(f"the result is too large for {X.dtype}")
    return X.holding(out)


@op
def product(
    kernels: ModuleType, X: SparseMatrix, weights: Array, offset: Array, dtype: np.dtype
) -> Array:
    """Return `X @ weights + offset`, computed in float64."""
    shape = X.n_rows, weights.shape[1]
    n_bytes = shape[0] * shape[1] * dtype.itemsize
    require_room("a result of {:,} by {:,}".format(*shape), n_bytes, X.backend)
    out, weights = X.xp.empty(shape, dtype), X.xp.ascontiguousarray(weights, np.float64)
    _fold(lambda rows, chunk: kernels.multiply(chunk, weights, offset, out[rows]), _ignore, X)
    return out


def _ignore(a: None, b: None) -> None:
    return None


@op
def gram_times(kernels: ModuleType, X: SparseMatrix, vector: np.ndarray) -> np.ndarray:
    """Return `X.T @ (X @ vector)` on the host, in one pass."""
    line = X.xp.asarray(vector)
    sums = _fold(lambda _, chunk: kernels.gram_times(chunk, line), operator.iadd, X, X.n_columns)
    return to_host(sums)


@op
def gram(kernels: ModuleType, X: SparseMatrix) -> Array:
    """Return `X.T @ X` as a dense float64 matrix."""
    return _fold(lambda _, chunk: kernels.gram(chunk), operator.iadd, X, X.n_columns**2 // 16)


@op
def nearest_centres(
    kernels: ModuleType, X: SparseMatrix, centres: np.ndarray
) -> tuple[Array, Array]:
    """Return each row's nearest centre and its squared distance, from float64 products."""
    columns, lengths = X.xp.asarray(centres.T.copy()), X.xp.asarray(np.square(centres).sum(axis=1))
    labels, squares = X.xp.empty(X.n_rows, np.int32), X.xp.empty(X.n_rows)

    def task(rows: slice, chunk: SparseMatrix) -> None:
        kernels.label(chunk, columns, lengths, labels[rows], squares[rows])

    _fold(task, _ignore, X)
    return labels, squares


@op
def group_sums(
    kernels: ModuleType, X: SparseMatrix, groups: Array, n_groups: int, weights: Array | None = None
) -> np.ndarray:
    """Return the float64 sum of each group's rows on the host. Groups count from 0."""
    shape = n_groups, X.n_columns
    require_room("{:,} sums of {:,} columns".format(*shape), 8 * n_groups * shape[1], copies=4)

    def task(rows: slice, chunk: SparseMatrix) -> Array:
        return kernels.group_sums(chunk, groups[rows], n_groups, _part(weights, rows))

    return to_host(_fold(task, operator.iadd, X, n_groups * X.n_columns))
