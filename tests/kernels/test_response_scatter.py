import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.scatter.response import response_scatter


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1e4), ("f8", 1e12)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("limit", [None, 20_000])
def test_products_far_from_zero_and_in_chunks(backend, rng, dtype, offset, order, limit):
    X = np.array(rng.normal(size=(500, 5)) + offset, dtype, order=order)
    centred = X.astype("f8") - offset
    centred -= centred.mean(axis=0)
    y = centred @ rng.normal(size=5)
    with cuprep.config_context(memory_limit=limit):
        matrix = Matrix.of(backend.put(X))
        total, cross = response_scatter(matrix, moments(matrix), backend.put(y))
    assert_allclose(total, centred.T @ centred, atol=1e-9)
    assert_allclose(cross, y @ centred, atol=1e-9)
