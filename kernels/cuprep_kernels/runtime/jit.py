"""How kernels are compiled, for either processor."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable

from cuprep_kernels.runtime.cache import cached
from cuprep_kernels.runtime.gpu import import_cuda

if TYPE_CHECKING:
    from numba.cuda.dispatcher import CUDADispatcher

shared: Callable[[Callable[..., object]], Any] = register_jitable
"""Scalar logic that kernels of both back ends call, and that plain Python can run too."""


cpu_helper: Callable[[Callable[..., object]], Any] = register_jitable(forceinline=True)
"""Part of a CPU kernel. A real call would copy every field of every array that it passes."""


cpu_step: Callable[[Callable[..., object]], Any] = numba.njit(inline="always")
"""A large part that one kernel calls once. Unlike a helper, it is not compiled by itself first."""


def cpu_kernel(function: Callable[..., object]) -> Dispatcher:
    """Compile a serial loop that the pool runs without the GIL.

    It cannot allocate, so its array views cost no reference counting.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cached(numba.njit(**options)(function))


def gpu_kernel(function: Callable[..., object]) -> "CUDADispatcher":
    return cached(import_cuda().jit(function))


def gpu_helper(function: Callable[..., object]) -> "CUDADispatcher":
    return import_cuda().jit(device=True)(function)
