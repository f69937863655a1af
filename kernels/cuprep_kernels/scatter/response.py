"""The scatter of a table, and its products with a column that lies elsewhere, from one read."""

from types import ModuleType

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
    kernels: ModuleType, X: Matrix, summary: Moments, y: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Return X's scatter and its products with `y`, about the means, as float64 on the host.

    `y` must be centred, and on X's back end.
    """
    require_room_for_pairs(X)
    line = coefficients(X, summary.mean, offset=-summary.mean_less(summary.mean))

    def partial(rows: slice, chunk: Matrix) -> tuple[Array, Array]:
        centred = tile(chunk, line, np.dtype(np.float64))
        return kernels.gram(centred), y[rows] @ centred

    sums, cross = fold_rows(partial, lambda a, b: (a[0] + b[0], a[1] + b[1]), X, tiled=True)
    return to_host(sums), to_host(cross)
