"""Logarithms and exponentials of float64 as series, which vectorise as the C library's do not.

Each is within a few roundings of the true value.
"""

import functools
import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import Lowering, Operands, fused_multiply_add

_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
_ROUNDER = 1.5 * 2.0**52  # a sum with it is a whole number, which its low bits hold
_ATANH = tuple(2 / k for k in range(21, 0, -2))
_EXPM1 = tuple(1 / math.factorial(k) for k in range(13, 0, -1))


@intrinsic
def polynomial(typing: Context, coefficients: types.UniTuple, x: types.Float) -> Lowering:
    """Follow Horner's rule with no loop, which would keep the caller's from vectorising."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        terms = cgutils.unpack_tuple(builder, args[0])
        return functools.reduce(lambda total, term: builder.fma(total, args[1], term), terms)

    return x(coefficients, x), generate


@cpu_helper
def log(x: float, x_less_one: float) -> float:
    """Return the log of a finite x > 0. Near 1 it reads `x_less_one`, which has more digits."""
    is_subnormal = x < 2.0**-1022
    bits = np.float64(x * 2.0**64 if is_subnormal else x).view(np.int64)
    shift = (bits - _ROOT_HALF) >> 52
    exponent = np.float64(np.int32(shift)) - (64.0 if is_subnormal else 0.0)
    gap = np.int64(bits - (shift << 52)).view(np.float64) - 1.0 if exponent else x_less_one
    ratio = gap / (2.0 + gap)
    return fused_multiply_add(exponent, _LN2, ratio * polynomial(_ATANH, ratio * ratio))


@cpu_helper
def expm1(x: float) -> float:
    """Return `exp(x) - 1`. It is infinite from 709.4 on, which is slightly early."""
    x = min(max(x, -700.0), 710.0)
    rounded = fused_multiply_add(x, 1 / _LN2, _ROUNDER)
    halvings = _ROUNDER - rounded
    rest = fused_multiply_add(halvings, _LN2_REST, fused_multiply_add(halvings, _LN2, x))
    scale = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    result = fused_multiply_add(scale, rest * polynomial(_EXPM1, rest), scale - 1.0)
    return result if scale < np.inf else scale
