"""The kernels' arithmetic, for plain forms that must give the same bits."""

from collections.abc import Iterable

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace

_SPLITTER = 2.0**27 + 1


def unflushed(values: Array) -> Array:
    """Return float32 values on a GPU as float64, since CuPy reads their subnormals as zero."""
    if not is_on_gpu(values) or values.dtype != np.float32:
        return values
    xp, bits = namespace(values), values.view(np.int32)
    sizes = bits & (2**31 - 1)
    subnormals = sizes * xp.where(bits < 0, -(2.0**-149), 2.0**-149)
    return xp.where(sizes < 2**23, subnormals, values.astype(np.float64))


def store(values: Array, out: Array) -> None:
    """Write `out[...] = values`, with the float32 subnormals that CuPy would write as zero."""
    if is_on_gpu(out) and out.dtype == np.float32 and values.dtype == np.float64:
        xp, sizes = namespace(out), namespace(out).abs(values)
        bits = xp.rint(xp.fmin(sizes, 2.0**-126) * 2.0**149).astype(np.uint32)
        bits |= xp.signbit(values).astype(np.uint32) << np.uint32(31)
        values = xp.where(sizes < 2.0**-126, bits.view(np.float32), values.astype(np.float32))
    out[...] = values


def _halves(x: Array) -> tuple[Array, Array]:
    """Split numbers into two parts, short enough that any product of two is exact (Veltkamp)."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def _sum_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def multiply_add(a: Array, b: Array, c: Array) -> Array:
    """Return `a * b + c` of float64 arrays with one rounding, short of overflow and underflow.

    The two rounding errors are added up and rounded to odd, after Boldo and Melquiond (2008).
    """
    product, (a_high, a_low) = a * b, _halves(a)
    b_high, b_low = (a_high, a_low) if b is a else _halves(b)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    if not error.any():  # as for whole numbers
        return c + product
    total, lost = _sum_and_error(c, product)
    tail, rest = _sum_and_error(lost, error)
    is_inexact = rest != 0
    truncated = tail.view(np.int64) - (is_inexact & ((rest < 0) != (tail < 0)))
    return total + (truncated | is_inexact).view(np.float64)


def sum_of_squares(gaps: Iterable[Array]) -> Array:
    """Add up the squares in order, as a kernel's loop does."""
    total = None
    for gap in gaps:
        total = gap * gap if total is None else multiply_add(gap, gap, total)
    return total
