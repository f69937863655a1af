"""More than 2**31 cells, which takes a real GPU with 30 GB free."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from cuprep_kernels.runtime import gpu


@pytest.mark.gpu
@pytest.mark.parametrize("order", ["C", "F"])
def test_offsets_are_64_bit(order):
    xp, n_rows = gpu.current().xp, 2**25 + 1
    if gpu.current().free_bytes < 30e9:
        pytest.skip("needs 30 GB of free GPU memory")
    X = xp.zeros((n_rows, 64), np.float32, order)
    X[-1] = 5
    try:
        scaled = cuprep.StandardScaler().fit_transform(X)
        assert_allclose(scaled[-1].get(), np.sqrt(n_rows - 1), rtol=1e-6)
        del scaled
        assert_allclose(cuprep.covariance(X).get(), 25 / n_rows, rtol=1e-5)
        assert_allclose(cuprep.PCA(1).fit_transform(X)[-1].get(), 40, rtol=1e-5)
        assert_allclose(cuprep.chi2_matrix(X).statistic.get(), n_rows)
    finally:
        del X
        xp.get_default_memory_pool().free_all_blocks()
