"""One column's values, as a sum of polynomials in the columns."""

from types import ModuleType

import numpy as np

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix


@op
def polynomial(
    kernels: ModuleType,
    X: Matrix,
    centre: np.ndarray,
    unit: np.ndarray,
    weights: np.ndarray,
    offset: float,
    target: int,
) -> Array:
    """Return `offset` plus `u**k @ weights[k - 1]` for each k, where `u = (X - centre) / unit`.

    Sums are float64. A row with a missing cell gives its own value in column `target`.
    Raises `NotFiniteError` if a cell or a result is infinite.
    """
    xp, line = X.xp, coefficients(X, centre, 1 / unit)
    factors = xp.asarray(weights)

    def fill(chunk: Matrix, out: Array) -> Flag:
        power = first = tile(chunk, line, line.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            total = first @ factors[0] + offset
            for k in range(1, len(weights)):
                power = power * first
                total += power @ factors[k]
            out[:, 0] = total
        if not len(odd := xp.flatnonzero(~xp.isfinite(out[:, 0]))):
            return False
        own = tile(chunk.columns(slice(target, target + 1)), as_it_is, line.dtype)
        out[odd] = own[odd]
        return xp.isinf(first[odd]).any() | ~xp.isnan(first[odd]).any(axis=1).all()

    as_it_is = xp.asarray(np.array([[0.0], [1.0], [X.origin[target]]]))
    return map_rows(fill, X, 1, X.dtype, tiled=True)
