"""Matrices in each layout that kernels read."""

from contextlib import contextmanager

import numpy as np
import pytest

from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.placement import placed

LAYOUTS = {
    "rows": lambda backend, X: backend.put(X),
    "fortran": lambda backend, X: backend.put(np.asfortranarray(X)),
    "strided": lambda backend, X: backend.put(np.repeat(X, 2, axis=1)[:, ::2]),
    "columns": lambda backend, X: tuple(column.copy() for column in X.T),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS)
each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])
# One cell, narrower than a vector, ragged at every tile's edge, and wider than any tile.
each_shape = pytest.mark.parametrize(
    "shape", [(1, 1), (2500, 1), (1031, 3), (1100, 37), (260, 64), (70, 200)], ids=str
)


@contextmanager
def matrix(backend, X, layout="rows"):
    with placed(Matrix.of(LAYOUTS[layout](backend, X))) as result:
        assert result.backend == backend.name
        yield result
