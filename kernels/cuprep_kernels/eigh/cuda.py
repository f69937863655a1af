import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace


def _checked(values: Array, vectors: Array) -> tuple[Array, Array]:
    """Return the result if it is finite. CuPy drops cuSOLVER's status, so nothing else tells."""
    xp = namespace(values)
    if not (xp.isfinite(values).all() and xp.isfinite(vectors).all()):
        raise np.linalg.LinAlgError("the eigensolver did not converge")
    return values, vectors


def largest(matrix: Array, count: int) -> tuple[Array, Array]:
    values, vectors = namespace(matrix).linalg.eigh(matrix)
    return _checked(values[::-1][:count].copy(), vectors.T[::-1][:count].copy())


def right_singular(rows: Array) -> tuple[Array, Array]:
    return _checked(*namespace(rows).linalg.svd(rows, full_matrices=False)[1:])
