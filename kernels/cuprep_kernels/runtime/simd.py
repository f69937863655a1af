"""Vector registers for CPU kernels.

Numba vectorises simple loops by itself, but never keeps a tile of sums in registers, which is
what products and distances need to run at the processor's peak. A vector here is two hardware
registers wide, so four of them hide the latency of a multiply-add. Nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = llvmlite.binding.get_host_cpu_features().flatten()
VECTOR_BYTES = 128 if "+avx512f" in _FEATURES else 64

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def n_lanes(dtype: np.dtype) -> int:
    return VECTOR_BYTES // dtype.itemsize


def aligned_zeros(size: int, dtype: np.dtype) -> np.ndarray:
    """Scratch that starts on a cache line, with room for a vector to overrun its end."""
    padded = np.zeros(size + 2 * n_lanes(dtype), dtype)
    return padded[-padded.ctypes.data % 64 // dtype.itemsize :]


def aligned_rows(n_rows: int, length: int, dtype: np.dtype) -> np.ndarray:
    return aligned_zeros(n_rows * length, dtype)[: n_rows * length].reshape(n_rows, length)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")

    @property
    def llvm(self) -> Any:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)

    def call(self, builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        name = f"llvm.{name}.v{self.lanes}f{self.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, name), args, **options
        )


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _emitting(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, args: emit(context, builder, *args)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), Vector(kind.dtype).llvm.as_pointer())


def _repeat(builder: Any, vector: Vector, value: Any) -> Any:
    first = builder.insert_element(vector.llvm(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.lanes)(None))


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """How many of the array's elements fill a vector."""
    return _emitting(types.int64(array), lambda *_: _INT64(Vector(array.dtype).lanes))


@intrinsic
def zeros(typing: Any, array: Any) -> Any:
    vector = Vector(array.dtype)
    return _emitting(vector(array), lambda *_: vector.llvm(None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector that starts at a flat index of a contiguous array."""

    def emit(context: Any, builder: Any, *place: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *place), align=1)

    return _emitting(Vector(array.dtype)(array, types.int64), emit)


@intrinsic
def load_wide(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Up to `count` elements from a flat index, as float64. Other lanes are zero, and unread."""
    wide = Vector(types.float64)

    def emit(context: Any, builder: Any, values: Any, at: Any, n: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(array.dtype), wide.lanes)
        places = ir.VectorType(_INT32, wide.lanes)
        first = builder.insert_element(places(None), builder.trunc(n, _INT32), _INT32(0))
        ends = builder.shuffle_vector(first, first, places(None))
        mask = builder.icmp_signed("<", places(list(range(wide.lanes))), ends)
        start = builder.bitcast(_pointer(context, builder, array, values, at), kind.as_pointer())
        args = start, _INT32(1), mask, kind(None)
        name = f"llvm.masked.load.v{wide.lanes}f{array.dtype.bitwidth}.p0"
        signature = ir.FunctionType(kind, [arg.type for arg in args])
        loaded = builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)
        return loaded if kind == wide.llvm else builder.fpext(loaded, wide.llvm)

    return _emitting(wide(array, types.int64, types.int64), emit)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A float in every lane."""
    vector = Vector(value)
    return _emitting(vector(value), lambda _, builder, x: _repeat(builder, vector, x))


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, values: Any, at: Any, value: Any) -> Any:
        builder.store(value, _pointer(context, builder, array, values, at), align=1)

    return _emitting(types.void(array, types.int64, Vector(array.dtype)), emit)


@intrinsic
def store_narrow(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store a vector of either type in a float32 array."""
    kind = ir.VectorType(ir.FloatType(), vector.lanes)

    def emit(context: Any, builder: Any, values: Any, at: Any, value: Any) -> Any:
        start = builder.bitcast(_pointer(context, builder, array, values, at), kind.as_pointer())
        builder.store(value if value.type == kind else builder.fptrunc(value, kind), start, align=1)

    return _emitting(types.void(array, types.int64, vector), emit)


@intrinsic
def broadcast(typing: Any, array: Any, index: Any) -> Any:
    """The element at a flat index of a contiguous array, in every lane."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, values: Any, at: Any) -> Any:
        data = context.make_array(array)(context, builder, values).data
        return _repeat(builder, vector, builder.load(builder.gep(data, [at])))

    return _emitting(vector(array, types.int64), emit)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fadd(x, y))


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fsub(x, y))


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fmul(x, y))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return _emitting(a(a, a, a), lambda _, builder, *xs: a.call(builder, "fmuladd", a.llvm, *xs))


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _emitting(a(a), lambda _, builder, x: a.call(builder, "fabs", a.llvm, x))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, y), x, y)

    return _emitting(a(a, a), emit)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), x, y)

    return _emitting(a(a, a), emit)


@intrinsic
def where_less(typing: Any, a: Any, b: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `a < b`, and `other` in the rest."""

    def emit(context: Any, builder: Any, x: Any, y: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), *choices)

    return _emitting(a(a, a, a, a), emit)


@intrinsic
def where_number(typing: Any, a: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `a` is not NaN, and `other` in the rest."""

    def emit(context: Any, builder: Any, x: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", x, x), *choices)

    return _emitting(a(a, a, a), emit)


@intrinsic
def transpose(
    typing: Any, source: Any, index: Any, step: Any, out: Any, out_index: Any, out_step: Any
) -> Any:
    """Copy a square block, half a vector wide, between flat indices. Its rows are stored in order.

    Interleaving the upper rows with the lower, log2(side) times over, transposes it.
    """
    side = Vector(source.dtype).lanes // 2
    half = side // 2
    lower = [lane for i in range(half) for lane in (i, side + i)]
    orders = [ir.VectorType(_INT32, side)([lane + h for lane in lower]) for h in (0, half)]

    def emit(context: Any, builder: Any, *args: Any) -> Any:
        row = ir.VectorType(context.get_data_type(source.dtype), side).as_pointer()

        def places(kind: Any, array: Any, first: Any, hop: Any) -> list[Any]:
            starts = (builder.add(first, builder.mul(hop, _INT64(i))) for i in range(side))
            return [
                builder.bitcast(_pointer(context, builder, kind, array, i), row) for i in starts
            ]

        rows = [builder.load(place, align=1) for place in places(source, *args[:3])]
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for values, place in zip(rows, places(out, *args[3:]), strict=True):
            builder.store(values, place, align=1)

    whole = types.int64
    return _emitting(types.void(source, whole, whole, out, whole, whole), emit)


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, x: Any) -> Any:
        scalar = a.llvm.element
        return a.call(builder, "vector.reduce.fadd", scalar, scalar(0), x, fastmath=("reassoc",))

    return _emitting(a.dtype(a), emit)


@intrinsic
def at_most(typing: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which `a <= b`."""

    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", x, y), ir.IntType(a.lanes))
        return builder.zext(bits, _INT64)

    return _emitting(types.int64(a, a), emit)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element's line into the second-level cache. Any index is safe."""

    def emit(context: Any, builder: Any, *place: Any) -> Any:
        address = builder.bitcast(_pointer(context, builder, array, *place), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return _emitting(types.void(array, types.int64), emit)
