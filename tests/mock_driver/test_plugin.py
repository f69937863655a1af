"""The plugin notices when the virtual GPU and the real libraries part ways."""

import numpy as np
import pytest

from cuprep_kernels.runtime import gpu
from tests.mock_driver.plugin import findings
from tests.virtual_gpu import layouts, strict_cupy

cuda = gpu.import_cuda()


@cuda.jit
def fill(out, value):
    out[0] = value


def take_difference():
    return findings.differences.popitem()[1]


def test_another_layout(monkeypatch):
    monkeypatch.setattr(layouts, "arranged", lambda result, *_: result)
    strict_cupy.ones((2, 3)).T + 1
    assert take_difference().split("\n") == [
        "  virtual: float64[2, F] of (3, 2)",
        "  real:    float64[2, C] of (3, 2)",
    ]


def test_a_call_that_only_cupy_refuses():
    strict_cupy.ones(3).astype(np.longdouble)
    assert "real:    ValueError: Unsupported dtype" in take_difference()


@pytest.mark.parametrize(
    "spoil",
    [lambda out, value: (out[1:], value), lambda out, value: (out, value + 1)],
    ids=["array", "scalar"],
)
def test_a_launcher_that_passes_other_arguments(virtual_gpu, monkeypatch, spoil):
    launch = gpu._launch
    gpu.launch(fill, 1, 1, strict_cupy.empty(3), 1.0)
    assert not findings.differences
    monkeypatch.setattr(gpu, "_launch", lambda *given: launch(*given[:3], *spoil(*given[3:])))
    gpu.launch(fill, 1, 1, strict_cupy.empty(3), 1.0)
    assert take_difference()
