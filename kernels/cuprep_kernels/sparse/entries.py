"""The other ops' forms for a sparse matrix. Importing this registers them.

Rows cannot be centred, so a centre is taken off after the products: see `SparseMatrix.shifted`.
"""

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels import affine, assign, fill, moments, order, project, scatter, sparse
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.dispatch import for_sparse
from cuprep_kernels.runtime.matrix import NotFiniteError
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.rounding import store
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.sparse import ordering
from cuprep_kernels.sparse.plain import squared_lengths, totals, wide_values

for_sparse(moments.moments)(sparse.column_moments)
for_sparse(order.order_statistics)(ordering.order_statistics)


def _in_type(values: Array, dtype: np.dtype, allows_nan: bool = False) -> Array:
    xp = namespace(values)
    if values.dtype != dtype:
        store(values, values := xp.empty(values.shape, dtype))
    if xp.isinf(values).any() if allows_nan else not xp.isfinite(values).all():
        raise NotFiniteError(f"the result is too large for {dtype}")
    return values


def _by_column(X: SparseMatrix, values: ArrayLike) -> np.ndarray:
    return np.broadcast_to(values, X.n_columns).astype(np.float64)


def _require_zeros_kept(*shifts: ArrayLike) -> None:
    if any(map(np.any, shifts)):
        raise ValueError("Cannot center sparse matrices: their zeros would all have to be stored")


@for_sparse(affine.affine)
def _(
    X: SparseMatrix,
    centre: ArrayLike,
    scale: ArrayLike = 1.0,
    offset: ArrayLike = 0.0,
    ends: affine.Ends | None = None,
) -> SparseMatrix:
    _require_zeros_kept(centre, np.nan_to_num(offset))
    return sparse.scaled(
        X, _by_column(X, scale), ends if ends and ends.matter_in(X.dtype) else None
    )


@for_sparse(affine.divide)
def _(X: SparseMatrix, centre: ArrayLike, divisor: ArrayLike) -> SparseMatrix:
    _require_zeros_kept(centre)
    quotients = wide_values(X) / X.xp.asarray(_by_column(X, divisor))[X.indices]
    return X.holding(_in_type(quotients, X.dtype, allows_nan=True))


@for_sparse(fill.fill)
def _(X: SparseMatrix, values: np.ndarray) -> SparseMatrix:
    filled, missing = X.values.copy(), X.xp.flatnonzero(X.xp.isnan(X.values))
    filled[missing] = X.xp.asarray(values.astype(X.dtype))[X.indices[missing]]
    return X.holding(_in_type(filled, X.dtype, allows_nan=True))


def _centred_product(
    X: SparseMatrix, centre: ArrayLike, weights: Array, dtype: np.dtype | type = np.float64
) -> Array:
    (X, shift), weights = X.shifted, X.xp.asarray(weights, np.float64)
    return sparse.product(X, weights, X.xp.asarray(shift - centre) @ weights, np.dtype(dtype))


@for_sparse(project.project)
def _(X: SparseMatrix, centre: ArrayLike, weights: np.ndarray) -> Array:
    return _in_type(_centred_product(X, centre, weights, X.dtype), X.dtype)


@for_sparse(scatter.scatter)
def _(X: SparseMatrix, summary: Moments, *, precise: bool = False) -> Array:
    X, shift = X.shifted
    sums, mean = sparse.gram(X), X.xp.asarray(summary.mean_less(shift) * X.n_rows**0.5)
    sums -= mean[:, None] * mean
    X.xp.fill_diagonal(sums, X.xp.asarray(summary.squares))
    return sums


@for_sparse(scatter.rotated_scatter)
def _(X: SparseMatrix, summary: Moments, basis: Array) -> Array:
    sums = X.xp.zeros((basis.shape[1],) * 2)
    for rows in in_blocks(X.n_rows, X.n_columns, X.backend):
        turned = _centred_product(X.rows(rows), summary.mean, basis)
        sums += turned.T @ turned
    return sums


def _squared_distances(X: SparseMatrix, centres: np.ndarray) -> Array:
    X, shift = X.shifted
    points = X.xp.asarray(centres - shift)
    squares = sparse.product(X, -2 * points.T, (points * points).sum(axis=1), points.dtype)
    squares += squared_lengths(X)[:, None]
    return X.xp.maximum(squares, 0, out=squares)


@for_sparse(project.squared_lengths)
def _(
    X: SparseMatrix, centre: np.ndarray, axes: np.ndarray, along: np.ndarray, across: float
) -> Array:
    scores = _centred_product(X, centre, axes) ** 2
    rest = X.xp.maximum(_squared_distances(X, centre[None])[:, 0] - scores.sum(axis=1), 0)
    return _in_type(scores @ X.xp.asarray(1 / along) + rest / across, X.dtype)


@for_sparse(assign.distances)
def _(X: SparseMatrix, centres: np.ndarray) -> Array:
    return _in_type(X.xp.sqrt(_squared_distances(X, centres)), X.dtype)


@for_sparse(assign.squared_distances)
def _(X: SparseMatrix, centres: Array) -> tuple[Array, Flag]:
    squares = _squared_distances(X, to_host(centres)).T
    return squares, ~X.xp.isfinite(squares).all()


def _labelled(X: SparseMatrix, centres: np.ndarray) -> assign.Partial:
    X, shift = X.shifted
    labels, squares = sparse.nearest_centres(X, centres - shift)
    inertia = float(squares.sum())
    assign.require_finite(not inertia < np.inf)
    return assign.Partial([labels], [squares], 0, inertia)


@for_sparse(assign.nearest)
def _(X: SparseMatrix, centres: np.ndarray) -> Array:
    return _labelled(X, centres).labels[0]


@for_sparse(assign.assign)
def _(X: SparseMatrix, centres: np.ndarray, weights: Array | None = None) -> assign.Assignment:
    found, (X, shift), k = _labelled(X, centres), X.shifted, len(centres)
    counts = totals(found.labels[0], X.xp.ones(X.n_rows) if weights is None else weights, k)
    sums, anchors = sparse.group_sums(X, found.labels[0], k, weights), np.tile(shift, (k, 1))
    return assign.Assignment(to_host(counts), anchors, sums, found, None, weights)
