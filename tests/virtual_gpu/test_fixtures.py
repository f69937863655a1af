import numpy as np
import pytest

from cuprep_kernels.runtime import gpu
from tests.virtual_gpu import availability
from tests.virtual_gpu.costs import Costs, measure


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::-2, 1:]])
def test_put_keeps_values_and_layout(backend, rng, view):
    array = view(rng.random((5, 4)))
    placed = backend.put(array)
    assert hasattr(placed, "__cuda_array_interface__") == (backend.name == "cuda")
    assert placed.flags.c_contiguous == array.flags.c_contiguous
    assert placed.flags.f_contiguous == array.flags.f_contiguous
    np.testing.assert_array_equal(backend.get(placed), array)


def test_cuprep_finds_the_virtual_gpu(virtual_gpu):
    assert gpu.current().xp is virtual_gpu.xp
    assert gpu.current().has_tensor_cores
    virtual_gpu.set_compute_capability("75")
    assert not gpu.current().has_tensor_cores
    virtual_gpu.set_free_memory(1000)
    assert gpu.current().free_bytes == 1000


def test_counts_start_at_zero(virtual_gpu):
    virtual_gpu.put(np.zeros(2))
    assert virtual_gpu.counts.upload_bytes == 16


@pytest.mark.parametrize(
    ("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)]
)
def test_only_ci_insists_on_the_virtual_gpu(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(availability, "obstacle", lambda: "no compiler")
    with pytest.raises(outcome, match="no compiler"):
        availability.require()


def test_costs_count_what_grows_with_the_rows(virtual_gpu):
    xp = virtual_gpu.xp

    def prepare(n_rows):
        X = np.ones((n_rows, 4), np.float32)
        return X.nbytes, lambda: (xp.asarray(X).T.reshape(4, -1) + xp.ones((4, 1), "f")).sum().get()

    expected = Costs(launches=0, calls=3, syncs=1, passes=3, bus=1, peak=2, scratch=2)
    assert measure(virtual_gpu, prepare, 100) == expected
