"""The scatter of a table, and its products with a column that lies elsewhere, from one read."""

import operator
from typing import Any

import numpy as np

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter import require_room_for_pairs


@op
def response_scatter(
    kernels: Any, X: Matrix, summary: Moments, y: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Both are float64, about the means and on the host. `y` is centred, and on X's back end."""
    require_room_for_pairs(X)
    line = coefficients(X, summary.mean)

    def partial(rows: slice, chunk: Matrix) -> Array:
        centred = tile(chunk, line, np.dtype(np.float64))
        return X.xp.concatenate([kernels.gram(centred), (y[rows] @ centred)[None]])

    sums = to_host(fold_rows(partial, operator.iadd, X, tiled=True))
    missed = summary.mean_less(summary.mean) * X.n_rows**0.5
    return sums[:-1] - missed[:, None] * missed, sums[-1]
