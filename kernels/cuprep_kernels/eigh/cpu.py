from contextlib import nullcontext

import numpy as np
import scipy.linalg

from cuprep_kernels.runtime.blas import single_threaded_blas

_SMALL = 16  # up to here, the checks around LAPACK take as long as it does


def largest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` largest eigenvalues, and their vectors as rows.

    Only the lower half of the matrix is read.
    """
    size = len(matrix)
    if size <= _SMALL:
        values, vectors, failed = scipy.linalg.lapack.dsyevd(matrix, lower=True)
        if failed:
            raise np.linalg.LinAlgError("the eigensolver did not converge")
    else:
        # Once woken, BLAS's threads spin for a while, on cores that the next op needs.
        with single_threaded_blas() if size <= 256 else nullcontext():
            values, vectors = _last_few(matrix, count) or np.linalg.eigh(matrix)
    return values[::-1][:count], vectors.T[::-1][:count]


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


def right_singular(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.svd(rows, full_matrices=False)[1:]
