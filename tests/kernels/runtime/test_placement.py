"""The choice of back end, and the traffic that follows from it."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.runtime import gpu, placement, transfer
from cuprep_kernels.runtime.matrix import Matrix

HEAVY = 1e15


def chosen(X, work):
    with cuprep.config_context(backend="auto"), placement.placed(Matrix.of(X), work) as numbers:
        return numbers.backend


def test_auto_moves_host_data_only_for_heavy_work(virtual_gpu):
    X = np.ones((100, 3))
    assert [chosen(X, 1), chosen(X, HEAVY), chosen(virtual_gpu.put(X), 1)] == [
        "cpu",
        "cuda",
        "cuda",
    ]


def test_light_work_never_starts_cuda(monkeypatch):
    monkeypatch.setattr(gpu, "probe", lambda: pytest.fail("looked for a GPU"))
    assert chosen(np.ones((100, 3)), 1) == "cpu"


def test_no_driver_is_silent_unless_cuda_was_asked_for(monkeypatch):
    monkeypatch.setattr(gpu, "_found", gpu.NoGpu("no NVIDIA driver is installed"))
    assert chosen(np.ones((9, 3)), HEAVY) == "cpu"
    with (
        cuprep.config_context(backend="cuda"),
        pytest.raises(RuntimeError, match="no NVIDIA driver"),
    ):
        cuprep.covariance(np.eye(3))


def test_a_driver_without_cupy_is_mentioned_once(monkeypatch):
    monkeypatch.setattr(gpu, "_found", None)
    monkeypatch.setattr("ctypes.CDLL", lambda name: None)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.warns(RuntimeWarning, match="pip install") as caught:
        assert [chosen(np.ones((9, 3)), HEAVY) for _ in range(2)] == ["cpu", "cpu"]
    assert len(caught) == 1


def test_a_child_forked_after_cuda_started_uses_the_cpu(virtual_gpu):
    gpu._disown_after_fork()
    assert chosen(np.ones((9, 3)), HEAVY) == "cpu"


@pytest.mark.parametrize("estimator", [cuprep.StandardScaler(), cuprep.PCA(2)], ids=str)
def test_one_call_uploads_once_and_gpu_data_stays(virtual_gpu, rng, estimator):
    X = rng.normal(size=(5000, 4))
    estimator.fit_transform(X)
    assert X.nbytes <= virtual_gpu.counts.upload_bytes < 1.1 * X.nbytes
    on_gpu = virtual_gpu.put(X)
    virtual_gpu.counts.reset()
    estimator.fit_transform(on_gpu)
    assert virtual_gpu.counts.upload_bytes + virtual_gpu.counts.download_bytes < 1000


def test_gpu_data_comes_back_to_the_gpu_from_the_cpu_back_end(virtual_gpu):
    with cuprep.config_context(backend="cpu"), cuprep.trace() as calls:
        result = cuprep.StandardScaler().fit_transform(virtual_gpu.put(np.eye(2)))
    assert {call.backend for call in calls} == {"cpu"}
    assert result.get().tolist() == [[1, -1], [-1, 1]]


def test_host_data_larger_than_the_gpu_streams_through_it(virtual_gpu, rng, monkeypatch):
    monkeypatch.setattr("cuprep_kernels.runtime.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr(placement, "upload", lambda X: pytest.fail("uploaded all of it"))
    virtual_gpu.set_free_memory(100_000)
    X = rng.normal(size=(9000, 4))
    assert_allclose(
        cuprep.StandardScaler().fit_transform(X), (X - X.mean(0)) / X.std(0), atol=1e-12
    )


@pytest.mark.parametrize("order", ["C", "F"])
def test_staged_copies_keep_values_and_layout(backend, rng, monkeypatch, order):
    monkeypatch.setattr(transfer, "STAGE_BYTES", 2**16)
    monkeypatch.setattr(transfer, "_TASK_BYTES", 2**13)
    X = np.asarray(rng.normal(size=(30_001, 5)), order=order)
    with placement.placed(Matrix.of(X)) as numbers:
        back = transfer.to_host(numbers.data)
    assert_array_equal(back, X)
    assert back.flags[order]
