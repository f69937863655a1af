"""What the kernels of both back ends do with a cell or a row."""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.factorize import OUTSIDE
from cuprep_kernels.random import scramble
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.intrinsics import Lowering, Operands


@intrinsic
def bits_of(typing: Context, x: types.Number) -> Lowering:
    """Return 64 bits that are the same for equal numbers."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        if not isinstance(x, types.Float):
            return context.cast(builder, args[0], x, types.uint64)
        wide = builder.fadd(context.cast(builder, args[0], x, types.float64), ir.DoubleType()(0))
        word = ir.IntType(64)
        is_nan = builder.fcmp_unordered("uno", wide, wide)
        return builder.select(is_nan, word(-1), builder.bitcast(wide, word))

    return types.uint64(x), generate


@shared
def home_slot(row: Array, n_slots: int) -> np.int64:
    """Return the first slot to try for this row, in a hash table whose size is a power of two."""
    state = np.uint64(0)
    for j in range(len(row)):
        state = scramble(state + bits_of(row[j]))
    return np.int64(state & np.uint64(n_slots - 1))


@shared
def are_equal(a: Array, b: Array) -> bool:
    for j in range(len(a)):  # noqa: SIM110 - Numba compiles no generators
        if bits_of(a[j]) != bits_of(b[j]):
            return False
    return True


@shared
def window_code(x: float, base: int) -> np.uint8:
    """Return `x - base` if that is a code in the window, 0 for NaN, or else `OUTSIDE`.

    No branch is needed, so loops vectorise.
    """
    value, low = np.float64(x), np.float64(base)
    gap = value - low
    code = np.int32(gap if (gap >= 1) & (gap < OUTSIDE) else np.float64(OUTSIDE))
    code = code if low + code == value else np.int32(OUTSIDE)
    return np.uint8(code if value == value else np.int32(0))


def empty_slots(rows: Array, n_tables: int = 1) -> Array:
    """Return hash tables, each with room for its equal share of these rows."""
    return namespace(rows).full((n_tables, 2 << (len(rows) // n_tables).bit_length()), -1, np.int32)
