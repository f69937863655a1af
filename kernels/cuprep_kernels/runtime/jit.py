"""How kernels are compiled, for either processor."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from cuprep_kernels.runtime.gpu import import_cuda

shared: Callable[[Callable[..., Any]], Any] = register_jitable
"""Scalar logic that kernels of both back ends call, and that plain Python can run too."""


def _cached(jit: Any, function: Callable[..., Any], **options: Any) -> Any:
    try:
        return jit(cache=True, **options)(function)
    except RuntimeError:  # no folder that the cache could be written to
        return jit(**options)(function)


def cpu_kernel(function: Callable[..., Any]) -> Any:
    """A serial loop that the pool runs without the GIL.

    It cannot allocate, so its array views cost no reference counting.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return _cached(numba.njit, function, **options)


def gpu_kernel(function: Callable[..., Any]) -> Any:
    return _cached(import_cuda().jit, function)


def gpu_helper(function: Callable[..., Any]) -> Any:
    return import_cuda().jit(device=True)(function)


@intrinsic
def fused_multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, so that both processors give the same bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args)

    return (a(a, a, a), generate) if isinstance(a, types.Float) else None


@intrinsic
def load_four(typing: Any, array: Any, index: Any) -> Any:
    """Four elements from a flat index of a contiguous array, at a 16-byte boundary."""
    four = types.UniTuple(array.dtype, 4)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.VectorType(context.get_data_type(array.dtype), 4)
        vector = builder.load(builder.bitcast(start, kind.as_pointer()), align=16)
        parts = [builder.extract_element(vector, ir.IntType(32)(i)) for i in range(4)]
        return context.make_tuple(builder, four, parts)

    return four(array, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate
