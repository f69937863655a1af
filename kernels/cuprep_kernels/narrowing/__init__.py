"""Which narrower floats would lose something of each column, in one pass for all."""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import cpu_helper, shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

# What a column holds, as bits.
FRACTION = 1 << 0  # a finite value that no 64-bit integer equals
ROUNDED_16, ROUNDED_32 = 1 << 1, 1 << 2  # a value that this float type changes
FAR_16, FAR_32 = 1 << 3, 1 << 4  # and by more than the tolerance
ALL = (1 << 5) - 1
SINGLE = FRACTION | ROUNDED_32 | FAR_32  # enough to judge float32, and far quicker to find

_INFINITY = float("inf")
LEAST_NORMAL_32 = 2.0**-126
TWICE_ROUNDED = 1.2e-7  # a cast may round to float32 on its way to float16, which adds 2**-24


@shared
def _error_16(size: float) -> float:
    """Return the error of rounding to float16.

    A normal number is rounded to 11 bits by Veltkamp's split, and a subnormal to steps of 2**-24.
    """
    scaled = size * 4398046511104.0 + size  # by 2**42, which is exact, so fusing changes nothing
    normal, subnormal = scaled - (scaled - size), (size + 268435456.0) - 268435456.0
    error = abs((subnormal if size < 6.103515625e-05 else normal) - size)
    return error if size < 65520.0 else _INFINITY


@shared
def _error_32(size: float) -> float:
    """Return the error of rounding to float32.

    Subnormals count as lost, since CuPy flushes them to zero.
    """
    return size if size < LEAST_NORMAL_32 else abs(np.float64(np.float32(size)) - size)


@cpu_helper  # or the CPU loop would not vectorise; the GPU calls it too
def traits(x: float, tolerance: float) -> int:
    """Return the bits, from `FRACTION` to `FAR_32`, that apply to one float64 value."""
    size = abs(x) if abs(x) < _INFINITY else 0.0
    whole = (size + 4503599627370496.0) - 4503599627370496.0 if size < 4503599627370496.0 else size
    half, single = _error_16(size), _error_32(size)
    return (
        FRACTION * ((whole != size) | (size >= 18446744073709551616.0))
        | ROUNDED_16 * (half > 0)
        | ROUNDED_32 * (single > 0)
        | FAR_16 * (half > max(tolerance - TWICE_ROUNDED, 0.0) * size)
        | FAR_32 * (single > tolerance * size)
    )


@op
def column_traits(
    kernels: ModuleType, X: Matrix, tolerance: float, wanted: int = ALL
) -> np.ndarray:
    """Return the union of the wanted `traits` of each column's cells, on the host."""
    found = reduce_rows(lambda chunk: kernels.partial(chunk, tolerance, wanted), operator.or_, X)
    return to_host(found) & wanted
