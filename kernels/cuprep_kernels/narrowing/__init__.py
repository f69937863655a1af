"""Which narrower types would lose something of each column of floats, in one pass for all."""

import math
import operator
from typing import Any

import numpy as np

from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import cpu_helper, shared
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

# What a column holds, as bits.
FRACTION = 1 << 0  # a finite value that no 64-bit integer equals
SPECIAL = 1 << 1  # NaN, infinity or -0.0
NEGATIVE = 1 << 2
ROUNDED_16, ROUNDED_32 = 1 << 3, 1 << 4  # a value that this float type changes
FAR_16, FAR_32 = 1 << 5, 1 << 6  # and by more than the tolerance
OVER_7, OVER_8, OVER_15, OVER_16, OVER_31, OVER_32 = (1 << k for k in range(7, 13))  # binary digits
ALL = (1 << 13) - 1
SINGLE = FRACTION | ROUNDED_32 | FAR_32  # enough to judge float32, and far quicker to find

_INFINITY = float("inf")


@shared
def _error_16(size: float) -> float:
    """Of rounding to 11 digits by Veltkamp's split, or among subnormals to steps of 2**-24."""
    scaled = size * 4398046511104.0 + size  # by 2**42, which is exact, so fusing changes nothing
    normal, subnormal = scaled - (scaled - size), (size + 268435456.0) - 268435456.0
    error = abs((subnormal if size < 6.103515625e-05 else normal) - size)
    return error if size < 65520.0 else _INFINITY


@shared
def _error_32(size: float) -> float:
    """Subnormals count as lost, since CuPy flushes them to zero."""
    return size if size < 1.1754943508222875e-38 else abs(np.float64(np.float32(size)) - size)


@cpu_helper  # or the CPU loop would not vectorise; the GPU calls it too
def traits(x: float, tolerance: float) -> int:
    """The bits for one float64 value."""
    is_finite = abs(x) < _INFINITY
    size = abs(x) if is_finite else 0.0
    digits = size - 1.0 if x < 0 else size
    whole = (size + 4503599627370496.0) - 4503599627370496.0 if size < 4503599627370496.0 else size
    half, single = _error_16(size), _error_32(size)
    return (
        FRACTION * ((whole != size) | (size >= 18446744073709551616.0))
        | SPECIAL * ((not is_finite) | ((x == 0) & (math.copysign(1.0, x) < 0)))
        | NEGATIVE * (x < 0)
        | ROUNDED_16 * (half > 0)
        | ROUNDED_32 * (single > 0)
        # A cast may round to float32 on its way to float16, which adds up to 2**-24.
        | FAR_16 * (half > max(tolerance - 1.2e-7, 0.0) * size)
        | FAR_32 * (single > tolerance * size)
        | OVER_7 * (digits >= 128.0)
        | OVER_8 * (digits >= 256.0)
        | OVER_15 * (digits >= 32768.0)
        | OVER_16 * (digits >= 65536.0)
        | OVER_31 * (digits >= 2147483648.0)
        | OVER_32 * (digits >= 4294967296.0)
    )


@op
def column_traits(kernels: Any, X: Matrix, tolerance: float, wanted: int = ALL) -> np.ndarray:
    """The union of its cells' wanted `traits` for each column, on the host."""
    found = reduce_rows(lambda chunk: kernels.partial(chunk, tolerance, wanted), operator.or_, X)
    return to_host(found) & wanted
