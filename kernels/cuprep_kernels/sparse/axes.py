"""The first principal axes of a wide sparse matrix, by ARPACK on its products with vectors."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from cuprep_kernels.eigh import fix_signs
from cuprep_kernels.eigh.krylov import UNCOMMON_SEED
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse import gram_times


def leading_axes(X: SparseMatrix, summary: Moments, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return what `eigh` would for the scatter, which is never formed."""
    X, shift = X.shifted
    mean, width = summary.mean_less(shift) * X.n_rows**0.5, X.n_columns
    times = LinearOperator(
        (width, width), lambda v: gram_times(X, v) - mean * (mean @ v), dtype="f8"
    )
    start = np.random.default_rng(UNCOMMON_SEED).standard_normal(width)
    with single_threaded_blas():
        squares, vectors = eigsh(times, count, which="LA", v0=start)
    return np.maximum(squares[::-1], 0), fix_signs(vectors.T[::-1])
