"""A slice of work for the plugin to repeat: every kernel, and every public name in plain form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name
from tests.kernels import workload
from tests.kernels.cuda_kernels import CUDA_MODULES, kernels_in
from tests.virtual_gpu import emulator

ENTRIES = [*PUBLIC, *(Name(name, run, nominal=True) for name, run in OTHER_CALLS.items())]


def test_every_kernel(virtual_gpu, monkeypatch):
    """With as many multiprocessors as a large card, on which the smoke run must reach them too."""
    device = virtual_gpu.xp.cuda.Device
    monkeypatch.setattr(device, "attributes", {**device.attributes, "MultiProcessorCount": 132})
    monkeypatch.setattr(emulator, "launched", set())
    workload.run(np.float32)
    assert {kernel for kernel, _ in emulator.launched} >= kernels_in(*CUDA_MODULES)


@pytest.mark.parametrize(("dtype", "order"), [("float32", "C"), ("float64", "F")])
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
@pytest.mark.parametrize("backend", ["virtual_plain"], indirect=True)
def test_every_public_name(backend, rng, entry, dtype, order):
    X, y = entry.data(rng, dtype=dtype)
    if entry.skips_missing:
        X[::7, 1:3] = np.nan
    X = np.asarray(X, order=order)
    result = entry.run(backend.put(X), backend.put(y))
    with cuprep.config_context(backend="numpy"):
        assert_allclose(backend.get(result), entry.run(X, y), rtol=1e-4, atol=1e-4)
