"""Cross-products of rows, for tables with more columns than rows. All in float64."""

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room, working_bytes
from cuprep_kernels.runtime.transfer import dense

_STRIP_CELLS = {"cpu": 2**19, "cuda": 2**22}


def centred_strips(X: Matrix, summary: Moments) -> Iterator[Array]:
    """Yield the centred table, a few columns at a time."""
    cells = min(max(_STRIP_CELLS[X.backend], X.n_rows**2), working_bytes(X.backend) // 16)
    for columns in spans(X.n_columns, max(1, cells // X.n_rows)):
        strip = dense(X.columns(columns)).astype(np.float64)
        strip -= X.xp.asarray(summary.mean[columns])
        yield strip


@op
def row_scatter(kernels: ModuleType, X: Matrix, summary: Moments) -> Array:
    """Return the products of centred rows. Its eigenvalues are the scatter's."""
    what = f"a matrix of {X.n_rows:,} by {X.n_rows:,} rows"
    require_room(what, 8 * X.n_rows**2, X.backend, copies=4)
    sums = X.xp.zeros((X.n_rows, X.n_rows))
    for strip in centred_strips(X, summary):
        sums += strip @ strip.T
    return sums


@op
def mix_rows(kernels: ModuleType, X: Matrix, summary: Moments, weights: np.ndarray) -> Array:
    """Return `weights @ (X - mean)`."""
    weights = X.xp.asarray(weights)
    return X.xp.concatenate([weights @ strip for strip in centred_strips(X, summary)], axis=1)
