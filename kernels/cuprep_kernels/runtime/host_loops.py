"""Loops in which each step needs the last, so that they have no form in arrays."""

import functools
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from cuprep_kernels.runtime.forms import takes_kernels

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_PATIENCE = 1.0  # seconds in Python, which is about what compiling such a loop takes


def host_loop(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a CPU kernel as Python until compiling it would pay. The bits are the same."""
    spent = 0.0

    @functools.cache
    def compiled() -> Callable[..., Result]:
        from cuprep_kernels.runtime.jit import cpu_kernel

        return cpu_kernel(function)

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        nonlocal spent
        n_cells = max(getattr(each, "size", 0) for each in args)
        is_due = spent > _PATIENCE or compiled.cache_info().currsize
        if takes_kernels("cpu", n_cells, np.inf if is_due else 0.0):
            return compiled()(*args, **kwargs)
        start = time.perf_counter()
        with np.errstate(all="ignore"):
            result = function(*args, **kwargs)
        spent += time.perf_counter() - start
        return result

    return call
