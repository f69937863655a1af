"""What reaches the driver when cuprep launches. The mock refuses code for another card's chip."""

from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest

import cuprep
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.jit import gpu_kernel
from tests.mock_driver.library import AMPERE, HOPPER, watching_launches

pytestmark = pytest.mark.usefixtures("mock_gpu")
cuda = gpu.import_cuda()


def _clear(out):
    out[cuda.grid(1)] = 0


clear = cuda.jit(_clear)


def launch_on(card, kernel=clear):
    with cupy.cuda.Device(card):
        gpu.launch(kernel, 2, 32, cupy.empty(64))


def test_one_kernel_serves_cards_of_two_chips():
    with watching_launches() as launches:
        for card in (AMPERE, HOPPER, AMPERE):
            launch_on(card)
    assert [launch.card for launch in launches] == [AMPERE, HOPPER, AMPERE]
    assert cupy.cuda.Device().id == HOPPER


@pytest.mark.parametrize("card", [HOPPER, AMPERE])
def test_a_thread_that_has_no_context_yet_launches_on_the_card_of_its_data(card):
    def launch():
        with out.device:
            gpu.launch(clear, 2, 32, out)

    with cupy.cuda.Device(card):
        out = cupy.empty(64)
    with watching_launches() as launches, ThreadPoolExecutor(1) as pool:
        pool.submit(launch).result()
    assert [launch.card for launch in launches] == [card]


@pytest.mark.parametrize("card", [HOPPER, AMPERE])
def test_a_launch_goes_to_cupys_current_stream(card):
    with watching_launches() as launches, cupy.cuda.Device(card):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            launch_on(card)
        launch_on(card)
    assert [launch.stream for launch in launches] == [stream.ptr, 0]


@pytest.mark.parametrize("step", [1, 2, -2])
def test_a_view_is_passed_where_it_lies_and_the_host_does_not_wait(step):
    view = cupy.empty(64)[::step]
    cupy.empty(64).data.copy_from_device_async(cupy.empty(64).data, 8)
    queued = cupy.cuda.get_current_stream().record()
    with watching_launches([8] * 7) as launches:
        gpu.launch(clear, 1, 32, view)
    address, length, stride = np.frombuffer(b"".join(launches[0].values[4:]), np.int64)
    assert (address, length, stride) == (view.data.ptr, len(view), 8 * step)
    assert not queued.done


def test_data_on_the_host_or_on_another_card_never_reaches_the_driver():
    with cupy.cuda.Device(AMPERE):
        other = cupy.empty(64)
    with watching_launches() as launches:
        with pytest.raises(TypeError, match="a host array"):
            gpu.launch(clear, 2, 32, np.empty(64))
        with pytest.raises(ValueError, match="on GPU 0 was given data on GPU 1"):
            gpu.launch(clear, 2, 32, other)
    assert launches == []


def test_a_kernel_from_the_cache_serves_both_cards(monkeypatch, tmp_path):
    for config in ("numba.config", "numba.cuda.core.config"):
        monkeypatch.setattr(f"{config}.CACHE_DIR", str(tmp_path))
    first, second = gpu_kernel(_clear), gpu_kernel(_clear)
    with watching_launches() as launches:
        launch_on(HOPPER, first)
        launch_on(HOPPER, second)
        launch_on(AMPERE, second)
    assert [len(kernel.stats.cache_hits) for kernel in (first, second)] == [0, 1]
    assert [launch.card for launch in launches] == [HOPPER, HOPPER, AMPERE]


@pytest.mark.parametrize("is_on_card", [False, True], ids=["host data", "device data"])
def test_a_public_call_runs_from_end_to_end(rng, is_on_card):
    """With NVRTC, and with no stand-in. The result's values mean nothing."""
    X = rng.normal(size=(50, 3)).astype(np.float32)
    with cuprep.config_context(backend="cpu"):
        scaler = cuprep.StandardScaler().fit(X)
    with cupy.cuda.Device(AMPERE):
        X = cupy.asarray(X) if is_on_card else X
    device = None if is_on_card else AMPERE
    with watching_launches() as launches, cuprep.config_context(backend="cuda", device=device):
        result = scaler.transform(X)
    assert {(launch.card, "affine" in launch.name) for launch in launches} == {(AMPERE, True)}
    assert (type(result), result.shape, result.dtype) == (type(X), X.shape, X.dtype)
