"""More than 2**31 cells.

This takes a real GPU with 30 GB free, or CUPREP_TEST_HUGE=1 and 18 GB of memory on the host.
"""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.transfer import to_host

N_ROWS = 2**25 + 1


def check_scalers(X):
    """On zeros whose last row is 5."""
    scaler = cuprep.MinMaxScaler()
    assert_array_equal(to_host(scaler.fit_transform(X)[-1]), 1)
    assert_array_equal(scaler.data_max_, 5)
    assert_allclose(cuprep.MeanAbsDevScaler().fit(X).scale_, 10 / N_ROWS, rtol=1e-6)
    robust = cuprep.RobustScaler(quantile_range=(25, 100 - 25 / (N_ROWS - 1))).fit(X)
    assert_allclose(robust.scale_, 3.75, rtol=1e-6)


@pytest.mark.skipif(os.environ.get("CUPREP_TEST_HUGE") != "1", reason="set CUPREP_TEST_HUGE=1")
@pytest.mark.parametrize("order", ["C", "F"])
def test_offsets_are_64_bit_on_the_cpu(order):
    X = np.zeros((N_ROWS, 64), np.float32, order)
    X[-1] = 5
    with cuprep.config_context(backend="cpu"):
        check_scalers(X)


@pytest.mark.gpu
@pytest.mark.parametrize("order", ["C", "F"])
def test_offsets_are_64_bit(order):
    xp, n_rows = gpu.current().xp, N_ROWS
    if gpu.current().free_bytes < 30e9:
        pytest.skip("needs 30 GB of free GPU memory")
    X = xp.zeros((n_rows, 64), np.float32, order)
    X[-1] = 5
    try:
        scaled = cuprep.StandardScaler().fit_transform(X)
        assert_allclose(scaled[-1].get(), np.sqrt(n_rows - 1), rtol=1e-6)
        del scaled
        check_scalers(X)
        assert_allclose(cuprep.covariance(X).get(), 25 / n_rows, rtol=1e-5)
        assert_allclose(cuprep.PCA(1).fit_transform(X)[-1].get(), 40, rtol=1e-5)
        assert_allclose(cuprep.chi2_matrix(X).statistic.get(), n_rows)
    finally:
        del X
        xp.get_default_memory_pool().free_all_blocks()
