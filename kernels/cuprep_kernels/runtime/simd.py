"""Vector registers for CPU kernels.

Numba vectorises simple loops by itself, but never keeps a tile of sums in registers, which is
what products and distances need to run at the processor's peak. A vector here is two hardware
registers wide, so four of them hide the latency of a multiply-add. Nothing checks bounds.
"""

from collections.abc import Callable

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

from cuprep_kernels.runtime.intrinsics import Lowering

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = llvmlite.binding.get_host_cpu_features().flatten()
VECTOR_BYTES = 128 if "+avx512f" in _FEATURES else 64

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def n_lanes(dtype: np.dtype) -> int:
    return VECTOR_BYTES // dtype.itemsize


def aligned_zeros(size: int, dtype: np.dtype) -> np.ndarray:
    """Return scratch that starts on a cache line, with room for a vector to overrun its end."""
    padded = np.zeros(size + 2 * n_lanes(dtype), dtype)
    return padded[-padded.ctypes.data % 64 // dtype.itemsize :]


def aligned_rows(n_rows: int, length: int, dtype: np.dtype) -> np.ndarray:
    return aligned_zeros(n_rows * length, dtype)[: n_rows * length].reshape(n_rows, length)


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.lanes = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")

    @property
    def llvm(self) -> ir.VectorType:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)

    def call(
        self, builder: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value, **options: object
    ) -> ir.Value:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        name = f"llvm.{name}.v{self.lanes}f{self.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, name), args, **options
        )


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _emitting(signature: Signature, emit: Callable[..., ir.Value | None]) -> Lowering:
    return signature, lambda context, builder, _, args: emit(context, builder, *args)


def _pointer(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), Vector(kind.dtype).llvm.as_pointer())


def _repeat(builder: ir.IRBuilder, vector: Vector, value: ir.Value) -> ir.Value:
    first = builder.insert_element(vector.llvm(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.lanes)(None))


@intrinsic
def lanes(typing: Context, array: types.Array) -> Lowering:
    """Return how many of the array's elements fill a vector."""
    return _emitting(types.int64(array), lambda *_: _INT64(Vector(array.dtype).lanes))


@intrinsic
def zeros(typing: Context, array: types.Array) -> Lowering:
    vector = Vector(array.dtype)
    return _emitting(vector(array), lambda *_: vector.llvm(None))


@intrinsic
def load(typing: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Return the vector that starts at a flat index of a contiguous array."""

    def emit(context: BaseContext, builder: ir.IRBuilder, *place: ir.Value) -> ir.Value:
        return builder.load(_pointer(context, builder, array, *place), align=1)

    return _emitting(Vector(array.dtype)(array, types.int64), emit)


@intrinsic
def load_wide(
    typing: Context, array: types.Array, index: types.Integer, count: types.Integer
) -> Lowering:
    """Load up to `count` elements from a flat index, as float64.

    Other lanes are zero, and unread.
    """
    wide = Vector(types.float64)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, values: ir.Value, at: ir.Value, n: ir.Value
    ) -> ir.Value:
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
def splat(typing: Context, value: types.Float) -> Lowering:
    """Return a vector with the same float in every lane."""
    vector = Vector(value)
    return _emitting(vector(value), lambda _, builder, x: _repeat(builder, vector, x))


@intrinsic
def store(typing: Context, array: types.Array, index: types.Integer, vector: Vector) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, values: ir.Value, at: ir.Value, value: ir.Value
    ) -> None:
        builder.store(value, _pointer(context, builder, array, values, at), align=1)

    return _emitting(types.void(array, types.int64, Vector(array.dtype)), emit)


@intrinsic
def store_narrow(
    typing: Context, array: types.Array, index: types.Integer, vector: Vector
) -> Lowering:
    """Store a vector of either type in a float32 array."""
    kind = ir.VectorType(ir.FloatType(), vector.lanes)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, values: ir.Value, at: ir.Value, value: ir.Value
    ) -> None:
        start = builder.bitcast(_pointer(context, builder, array, values, at), kind.as_pointer())
        builder.store(value if value.type == kind else builder.fptrunc(value, kind), start, align=1)

    return _emitting(types.void(array, types.int64, vector), emit)


@intrinsic
def broadcast(typing: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Return a vector with the element at a flat index of a contiguous array in every lane."""
    vector = Vector(array.dtype)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, values: ir.Value, at: ir.Value
    ) -> ir.Value:
        data = context.make_array(array)(context, builder, values).data
        return _repeat(builder, vector, builder.load(builder.gep(data, [at])))

    return _emitting(vector(array, types.int64), emit)


@intrinsic
def add(typing: Context, a: Vector, b: Vector) -> Lowering:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fadd(x, y))


@intrinsic
def subtract(typing: Context, a: Vector, b: Vector) -> Lowering:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fsub(x, y))


@intrinsic
def multiply(typing: Context, a: Vector, b: Vector) -> Lowering:
    return _emitting(a(a, a), lambda _, builder, x, y: builder.fmul(x, y))


@intrinsic
def multiply_add(typing: Context, a: Vector, b: Vector, c: Vector) -> Lowering:
    return _emitting(a(a, a, a), lambda _, builder, *xs: a.call(builder, "fmuladd", a.llvm, *xs))


@intrinsic
def absolute(typing: Context, a: Vector) -> Lowering:
    return _emitting(a(a), lambda _, builder, x: a.call(builder, "fabs", a.llvm, x))


@intrinsic
def maximum(typing: Context, a: Vector, b: Vector) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", x, y), x, y)

    return _emitting(a(a, a), emit)


@intrinsic
def minimum(typing: Context, a: Vector, b: Vector) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", x, y), x, y)

    return _emitting(a(a, a), emit)


@intrinsic
def where_less(typing: Context, a: Vector, b: Vector, chosen: Vector, other: Vector) -> Lowering:
    """Return `chosen` in the lanes where `a < b`, and `other` in the rest."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, x: ir.Value, y: ir.Value, *choices: ir.Value
    ) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", x, y), *choices)

    return _emitting(a(a, a, a, a), emit)


@intrinsic
def where_number(typing: Context, a: Vector, chosen: Vector, other: Vector) -> Lowering:
    """Return `chosen` in the lanes where `a` is not NaN, and `other` in the rest."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, x: ir.Value, *choices: ir.Value
    ) -> ir.Value:
        return builder.select(builder.fcmp_ordered("ord", x, x), *choices)

    return _emitting(a(a, a, a), emit)


@intrinsic
def transpose(
    typing: Context,
    source: types.Array,
    index: types.Integer,
    step: types.Integer,
    out: types.Array,
    out_index: types.Integer,
    out_step: types.Integer,
) -> Lowering:
    """Copy a square block, half a vector wide, between flat indices. Its rows are stored in order.

    Interleaving the upper rows with the lower, log2(side) times over, transposes it.
    """
    side = Vector(source.dtype).lanes // 2
    half = side // 2
    lower = [lane for i in range(half) for lane in (i, side + i)]
    orders = [ir.VectorType(_INT32, side)([lane + h for lane in lower]) for h in (0, half)]

    def emit(context: BaseContext, builder: ir.IRBuilder, *args: ir.Value) -> None:
        row = ir.VectorType(context.get_data_type(source.dtype), side).as_pointer()

        def places(
            kind: types.Array, array: ir.Value, first: ir.Value, hop: ir.Value
        ) -> list[ir.Value]:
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
def total(typing: Context, a: Vector) -> Lowering:
    """Return the sum of the lanes."""

    def emit(context: BaseContext, builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        scalar = a.llvm.element
        return a.call(builder, "vector.reduce.fadd", scalar, scalar(0), x, fastmath=("reassoc",))

    return _emitting(a.dtype(a), emit)


@intrinsic
def at_most(typing: Context, a: Vector, b: Vector) -> Lowering:
    """Return an integer with a bit set for each lane in which `a <= b`."""

    def emit(context: BaseContext, builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered("<=", x, y), ir.IntType(a.lanes))
        return builder.zext(bits, _INT64)

    return _emitting(types.int64(a, a), emit)


@intrinsic
def prefetch(typing: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Start to bring an element's line into the second-level cache. Any index is safe."""

    def emit(context: BaseContext, builder: ir.IRBuilder, *place: ir.Value) -> None:
        address = builder.bitcast(_pointer(context, builder, array, *place), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return _emitting(types.void(array, types.int64), emit)
