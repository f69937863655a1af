"""Finds every CUDA kernel."""

import importlib
from pathlib import Path

import cuprep_kernels

_FILES = sorted(Path(cuprep_kernels.__file__).parent.glob("*/cuda*.py"))
CUDA_MODULES = [f"cuprep_kernels.{path.parent.name}.{path.stem}" for path in _FILES]


def kernels_in(*module_names):
    from numba.cuda.dispatcher import CUDADispatcher

    return {
        value
        for name in module_names
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, CUDADispatcher) and not value.targetoptions.get("device")
    }


def name_of(kernel):
    return f"{kernel.py_func.__module__.removeprefix('cuprep_kernels.')}.{kernel.__name__}"
