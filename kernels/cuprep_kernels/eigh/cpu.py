from contextlib import nullcontext

import numpy as np
import scipy.linalg

from cuprep_kernels.runtime.blas import single_threaded_blas


def largest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = len(matrix)
    # Once woken, BLAS's threads spin for a while, on cores that the next op needs.
    with single_threaded_blas() if 16 < size <= 256 else nullcontext():
        if count <= size // 8:
            values, vectors = scipy.linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
        else:
            values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors.T[::-1][:count]


def right_singular(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.svd(rows, full_matrices=False)[1:]
