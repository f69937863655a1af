"""The scatter's products with a few vectors, where the scatter itself would cost too much."""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host


@op
def scatter_times(
    kernels: ModuleType, X: Matrix, summary: Moments, dtype: np.dtype
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function `vectors @ scatter`, for four host rows. It holds a centred copy of X."""
    xp, centre = X.xp, summary.mean.astype(X.dtype)
    missed = (summary.mean_less(centre) * X.n_rows**0.5).astype(dtype)
    centred = kernels.padded_zeros(X, dtype)
    xp.subtract(dense(X), xp.asarray(centre, dtype), out=centred[: X.n_rows, : X.n_columns])

    def times(vectors: np.ndarray) -> np.ndarray:
        products = to_host(kernels.gram_times(centred, xp.asarray(vectors)))
        return products - (vectors @ missed)[:, None] * missed

    return times
