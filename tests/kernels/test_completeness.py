"""No op lacks a back end, and no CUDA kernel goes unrun or uncompiled."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import cuprep_kernels
from cuprep_kernels.runtime.dispatch import form_module
from tests.kernels import workload
from tests.kernels.cuda_kernels import CUDA_MODULES, kernels_in

ROOT = Path(cuprep_kernels.__file__).parent
OPS = sorted(
    path.parent.name for path in ROOT.glob("*/__init__.py") if path.parent.name != "runtime"
)
# The parts behind a branch on `is_plain`.
KERNELS_ONLY = {
    "factorize": "code_in_window group_values translate",
    "neighbors": "arrange bound_leaves few_queries",
    "order": "MOST_SLOTS THRIFT",
    "scatter": "can_fuse fixed_scatter fused rotated_in_pairs",
}
PLAIN_ONLY = {"factorize": "code_columns"}
CUDA_ONLY = {"scatter": "fixed_scatter rotated_in_pairs"}
# Workstation cards run float64 at 1/64 rate, so these inner loops must have none.
FLOAT32_ONLY = re.compile(r"_filter")


@pytest.mark.parametrize("name", OPS)
def test_every_op_has_all_its_parts_on_each_back_end(backend, name):
    shared = "".join(
        path.read_text()
        for path in (ROOT / name).glob("*.py")
        if not path.stem.startswith(("cpu", "cuda", "plain"))
    )
    needed = set(re.findall(r"\bkernels\.(\w+)", shared))
    spared = (KERNELS_ONLY if backend.is_plain else PLAIN_ONLY).get(name, "")
    if backend.name == "cpu":
        spared += " " + CUDA_ONLY.get(name, "")
    module = form_module(name, "plain" if backend.is_plain else backend.name)
    assert needed
    assert {part for part in needed if not hasattr(module, part)} == set(spared.split())


def test_only_the_ops_that_libraries_compute_lack_kernels():
    forms = {name: [(ROOT / name / f"{x}.py").exists() for x in ("cpu", "cuda")] for name in OPS}
    lacking = {name: has for name, has in forms.items() if not all(has)}
    assert lacking == {"eigh": [False, False], "sparse": [True, False]}
    assert form_module("eigh", "cpu") is form_module("eigh", "plain")


@functools.cache
def launched_by_the_workload(dtype):
    from tests.virtual_gpu import emulator

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(emulator, "launched", set())
        workload.run(dtype)
        return emulator.launched


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("module_name", CUDA_MODULES)
def test_every_kernel_is_launched_and_compiles_cleanly(virtual_gpu, module_name, dtype):
    from tests.virtual_gpu import compiler

    kernels = kernels_in(module_name)
    launched = [launch for launch in launched_by_the_workload(dtype) if launch[0] in kernels]
    if dtype == np.float32:
        assert kernels == {kernel for kernel, _ in launched}
    problems = [
        f"{kernel.__name__} on sm_{chip} {problem}"
        for kernel, types in launched
        for chip in compiler.chips_for(kernel, types)
        for problem in compiler.compile_kernel(kernel, types, chip).problems(
            allow_f64=not FLOAT32_ONLY.match(kernel.__name__)
        )
    ]
    assert problems == []
