"""How kernels are compiled, for either processor. Importing this imports Numba."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable

from cuprep_kernels.runtime.cache import cached
from cuprep_kernels.runtime.compiler import register_shared_by
from cuprep_kernels.runtime.gpu import import_cuda
from cuprep_kernels.runtime.progress import compiling

if TYPE_CHECKING:
    from numba.cuda.dispatcher import CUDADispatcher

register_shared_by(lambda function, inline: register_jitable(forceinline=inline)(function))

cpu_step: Callable[[Callable[..., object]], Any] = numba.njit(inline="always")
"""A large part that one kernel calls once. Unlike a helper, it is not compiled by itself first."""


def _announced(kernel: Dispatcher) -> Dispatcher:
    """Time the kernel's compiling, which lies between a miss in its cache and the saving."""
    cache = vars(kernel)["_cache"]
    load, save = cache.load_overload, cache.save_overload

    def load_overload(*key: object) -> object:
        if (found := load(*key)) is None:
            compiling.start()
        return found

    def save_overload(*entry: object) -> None:
        compiling.stop()
        save(*entry)

    cache.load_overload, cache.save_overload = load_overload, save_overload
    return kernel


def cpu_kernel(function: Callable[..., object]) -> Dispatcher:
    """Compile a serial loop that the pool runs without the GIL.

    It cannot allocate, so its array views cost no reference counting.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return _announced(cached(numba.njit(**options)(function)))


def gpu_kernel(function: Callable[..., object]) -> "CUDADispatcher":
    return _announced(cached(import_cuda().jit(function)))


def gpu_helper(function: Callable[..., object]) -> "CUDADispatcher":
    return import_cuda().jit(device=True)(function)
