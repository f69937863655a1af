"""What cuprep makes of the cards that the real CuPy reports."""

import os

import cupy
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from cuprep_kernels.runtime import gpu, memory, placement
from tests.gpu_check import smoke
from tests.mock_driver.library import AMPERE, HOPPER, VOLTA, failing_to_start


def test_the_probe_finds_cupy_and_the_compiler(mock_gpu, capsys):
    assert (mock_gpu.xp, mock_gpu.no_compiler) == (cupy, None)
    cuprep.show_config()
    printed = capsys.readouterr().out
    assert "0: Mock Hopper, 1: Mock Ampere, 2: Mock Volta" in printed
    assert not any(line.startswith(" ") for line in printed.splitlines())


@pytest.mark.parametrize(("card", "n_multiprocessors"), [(HOPPER, 132), (AMPERE, 28)])
def test_each_card_gives_its_own_figures(mock_gpu, card, n_multiprocessors):
    assert gpu.usable(card) is mock_gpu
    assert gpu.why_no_kernels(card) is None
    with cupy.cuda.Device(card):
        assert (mock_gpu.n_multiprocessors, mock_gpu.has_tensor_cores) == (n_multiprocessors, True)


def test_the_old_card_and_a_missing_one_are_refused(mock_gpu):
    assert gpu.usable(VOLTA).reason.startswith("GPU 2 is sm_70, for which CUDA 13 does not compile")
    assert gpu.usable(3).reason == "there is no GPU 3"
    with cupy.cuda.Device(VOLTA), pytest.raises(cupy.cuda.compiler.CompileException, match="arch"):
        cupy.empty(3) + 1


def test_data_on_the_old_card_is_computed_on_the_cpu(mock_gpu, rng):
    X = rng.normal(size=(20, 3))
    with cupy.cuda.Device(VOLTA):
        on_card = cupy.asarray(X)
    placement._warn_once.cache_clear()
    with pytest.warns(RuntimeWarning, match="runs on the CPU, because GPU 2 is sm_70"):
        result = cuprep.StandardScaler().fit_transform(on_card)
    assert result.device.id == VOLTA
    assert_allclose(result.get(), (X - X.mean(axis=0)) / X.std(axis=0))


@pytest.mark.parametrize(
    ("error", "reason", "fixable"),
    [(100, "this process can see no CUDA device", False), (35, "CuPy does not work with", True)],
    ids=["no device", "old driver"],
)
def test_a_driver_that_does_not_start_is_explained(error, reason, fixable):
    with failing_to_start(error):
        found = gpu._connect()
    assert (found.reason[: len(reason)], found.fixable) == (reason, fixable)


def test_free_memory_counts_the_pool_and_its_limit(mock_gpu):
    pool, before = cupy.get_default_memory_pool(), mock_gpu.free_bytes
    held = cupy.empty(2**30, np.uint8)
    assert mock_gpu.free_bytes == before - held.nbytes
    del held
    assert mock_gpu.free_bytes == before
    pool.free_all_blocks()
    pool.set_limit(pool.used_bytes() + 2**20)
    try:
        assert mock_gpu.free_bytes == 2**20
        assert [memory.fits_on_gpu(n_bytes) for n_bytes in (2**10, 2**19)] == [True, False]
    finally:
        pool.set_limit(0)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_has_no_gpu(mock_gpu):
    if not (child := os.fork()):
        os._exit(0 if "forked" in getattr(gpu.probe(), "reason", "") else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_sanitizers_arrays_end_where_their_allocations_do(mock_gpu):
    with smoke.unpooled(cupy):
        assert cupy.empty(3, np.uint8).data.mem.size == 3
    assert cupy.empty(3, np.uint8).data.mem.size == 512
