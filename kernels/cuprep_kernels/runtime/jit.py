"""How kernels are compiled, for either processor."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from cuprep_kernels.runtime.cache import cached
from cuprep_kernels.runtime.gpu import import_cuda

shared: Callable[[Callable[..., Any]], Any] = register_jitable
"""Scalar logic that kernels of both back ends call, and that plain Python can run too."""


cpu_helper: Callable[[Callable[..., Any]], Any] = register_jitable(forceinline=True)
"""Part of a CPU kernel. A real call would copy every field of every array that it passes."""


cpu_step: Callable[[Callable[..., Any]], Any] = numba.njit(inline="always")
"""A large part that one kernel calls once. Unlike a helper, it is not compiled by itself first."""


def cpu_kernel(function: Callable[..., Any]) -> Any:
    """A serial loop that the pool runs without the GIL.

    It cannot allocate, so its array views cost no reference counting.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cached(numba.njit(**options)(function))


def gpu_kernel(function: Callable[..., Any]) -> Any:
    return cached(import_cuda().jit(function))


def gpu_helper(function: Callable[..., Any]) -> Any:
    return import_cuda().jit(device=True)(function)
