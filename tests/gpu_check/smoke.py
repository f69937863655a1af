"""The tests of the smoke stage and of the sanitizer's. A plain run of pytest leaves them out."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from cuprep.cli import check
from cuprep_kernels.runtime import gpu
from tests.kernels import workload
from tests.kernels.cuda_kernels import name_of

pytestmark = pytest.mark.parametrize(
    "backend",
    [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("gpu", "virtual")],
    indirect=True,
)


def run_part(backend, part, monkeypatch, record_property):
    launched = set()

    def launch(kernel, *arguments):
        launched.add(name_of(kernel))
        backend.launch(kernel, *arguments)
        gpu.synchronize()  # so that an error is raised at the kernel that caused it

    monkeypatch.setattr(gpu, "_found", replace(gpu.current(), launch=launch))
    try:
        workload.run(np.float32, [part])
    finally:
        record_property("kernels", sorted(launched))
    assert launched, gpu.why_no_kernels()


@pytest.mark.parametrize("part", workload.PARTS)
def test_launches(backend, part, monkeypatch, record_property):
    run_part(backend, part, monkeypatch, record_property)


def unpooled(cupy):
    """In CuPy's pool, an access past one array lands in the next, and no sanitizer sees it."""
    cuda = cupy.cuda
    return cuda.using_allocator(lambda size: cuda.MemoryPointer(cuda.Memory(size), 0))


@pytest.mark.parametrize("part", workload.PARTS)
def test_unpooled(backend, part, monkeypatch, record_property):
    with nullcontext() if backend.emulated else unpooled(backend.xp):
        run_part(backend, part, monkeypatch, record_property)


@pytest.mark.parametrize("op", check.CASES)
def test_agrees(backend, op):
    agrees, remark = check._verdict(op, check.CASES[op])
    assert agrees, remark
