"""Powers for CPU loops. A call of the C library's `pow` would keep a loop from vectorising."""

import math

import numpy as np

from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import fused_multiply_add

_FRACTION_BITS, _BIAS = 52, 1023
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LEAST = 2.0**-1022
_ATANH = tuple(2 / math.log(2) / n for n in range(19, 0, -2))
_EXP = tuple(math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1))


@cpu_helper
def _polynomial(terms: tuple, x: float) -> float:
    total = terms[0]
    for n in range(1, len(terms)):
        total = fused_multiply_add(total, x, terms[n])
    return total


@cpu_helper
def power(base: float, exponent: float) -> float:
    """Return `base ** exponent`, for a base from 0 to 1 and a positive exponent.

    A subnormal number counts as zero.
    """
    bits = np.float64(base).view(np.int64)
    whole = (bits - _ROOT_HALF) >> _FRACTION_BITS
    fraction = np.int64(bits - (whole << _FRACTION_BITS)).view(np.float64)
    s = (fraction - 1) / (fraction + 1)
    log = exponent * (np.int32(whole) + s * _polynomial(_ATANH, s * s))
    log = log if log > -_BIAS else -_BIAS
    nearest = np.rint(log)
    scale = np.int64((np.int32(nearest) + _BIAS) << _FRACTION_BITS).view(np.float64)
    result = scale * _polynomial(_EXP, log - nearest)
    return 0.0 if base < _LEAST else result
