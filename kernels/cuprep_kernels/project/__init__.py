"""`(X - centre) @ weights + offset`. Rows are centred before they are multiplied."""

from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.affine import coefficients, folded, line_for, narrowed, tile
from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room


@op
def project(
    kernels: ModuleType,
    X: Matrix,
    centre: ArrayLike,
    weights: np.ndarray,
    offset: np.ndarray | None = None,
) -> Array:
    """Return `(X - centre) @ weights + offset`.

    Raises `NotFiniteError` if any result is NaN or infinite.
    """
    xp, width = X.xp, weights.shape[1]
    n_bytes = X.n_rows * width * X.dtype.itemsize
    where = "cuda" if X.is_on_gpu else "cpu"
    require_room(f"a result of {X.n_rows:,} by {width:,}", n_bytes, where)
    is_fused = offset is None and width and kernels.can_fuse(X, width)
    X, rows = folded(X, centre)
    line = narrowed(xp.asarray(rows), X.dtype) if is_fused else line_for(X, rows, X.dtype)
    weights = xp.asarray(np.ascontiguousarray(weights, X.dtype))
    if is_fused:
        return map_rows(
            lambda chunk, out: kernels.fused(chunk, line, weights, out), X, width, X.dtype
        )

    def fill(chunk: Matrix, out: Array) -> Flag:
        with np.errstate(invalid="ignore", over="ignore"):
            return kernels.multiply(tile(chunk, line, X.dtype), weights, offset, out)

    return map_rows(fill, X, width, X.dtype, tiled=True)


@op
def squared_lengths(
    kernels: ModuleType,
    X: Matrix,
    centre: ArrayLike,
    axes: np.ndarray,
    along: np.ndarray,
    across: float,
) -> Array:
    """Return the squared Mahalanobis lengths of the centred rows.

    `along` has the variance on each of the orthonormal `axes`, and `across` that in every other
    direction.
    """
    xp, line = X.xp, coefficients(X, centre)
    axes = xp.asarray(axes, np.float64)
    per_axis, per_column = xp.asarray(1 / along), xp.full(X.n_columns, 1 / across)

    def fill(chunk: Matrix, out: Array) -> Flag:
        rows = tile(chunk, line, axes.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            scores = rows @ axes
            rows -= scores @ axes.T
            scores *= scores
            rows *= rows
            out[:, 0] = scores @ per_axis + rows @ per_column
        return ~xp.isfinite(out).all()

    return map_rows(fill, X, 1, X.dtype, tiled=True)[:, 0]
