"""LAPACK and cuSOLVER do the work, so this op has no kernels."""

from contextlib import nullcontext

import numpy as np
import scipy.linalg

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.blas import single_threaded_blas

_SMALL = 16  # up to here, the checks around LAPACK take as long as it does


def largest(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues, and their vectors as rows.

    Only the lower half of the matrix is read.
    """
    if is_on_gpu(matrix):
        values, vectors = _checked(*namespace(matrix).linalg.eigh(matrix))
    elif len(matrix) <= _SMALL:
        values, vectors, failed = scipy.linalg.lapack.dsyevd(matrix, lower=True)
        if failed:
            raise np.linalg.LinAlgError("the eigensolver did not converge")
    else:
        # Once woken, BLAS's threads spin for a while, on cores that the next op needs.
        with single_threaded_blas() if len(matrix) <= 256 else nullcontext():
            values, vectors = _last_few(matrix, count) or np.linalg.eigh(matrix)
    return values[::-1][:count].copy(), vectors.T[::-1][:count].copy()


def _last_few(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the `count` largest eigenpairs by bisection, or None if that does not pay or fails.

    Among equal values it can fail, or silently find too few.
    """
    size = len(matrix)
    if count > size // 8:
        return None
    try:
        values, vectors = scipy.linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
    except np.linalg.LinAlgError:
        return None
    return (values, vectors) if len(values) == count else None


def right_singular(rows: Array) -> tuple[Array, Array]:
    found = namespace(rows).linalg.svd(rows, full_matrices=False)[1:]
    return _checked(*found) if is_on_gpu(rows) else found


def _checked(values: Array, vectors: Array) -> tuple[Array, Array]:
    """Return the result if it is finite. CuPy drops cuSOLVER's status, so nothing else tells."""
    xp = namespace(values)
    if not xp.isfinite(values).all() & xp.isfinite(vectors).all():
        raise np.linalg.LinAlgError("the eigensolver did not converge")
    return values, vectors
