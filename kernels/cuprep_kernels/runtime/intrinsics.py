"""Single instructions that Numba has no name for. They compile for either processor."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

Operands: TypeAlias = Sequence[ir.Value]
Lowering: TypeAlias = tuple[Signature, Callable[..., ir.Value | None]]
"""An intrinsic takes its arguments' types. It returns a signature and a generator of its code."""


@intrinsic
def fused_multiply_add(
    typing: Context, a: types.Number, b: types.Number, c: types.Number
) -> Lowering | None:
    """Return `a * b + c` with one rounding, so that both processors give the same bits."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        return builder.fma(*args)

    return (a(a, a, a), generate) if isinstance(a, types.Float) else None


@intrinsic
def load_four(typing: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Load four elements from a flat index of a contiguous array, at a 16-byte boundary."""
    four = types.UniTuple(array.dtype, 4)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.VectorType(context.get_data_type(array.dtype), 4)
        vector = builder.load(builder.bitcast(start, kind.as_pointer()), align=16)
        parts = [builder.extract_element(vector, ir.IntType(32)(i)) for i in range(4)]
        return context.make_tuple(builder, four, parts)

    return four(array, types.int64), generate


@intrinsic
def lowest_bit(typing: Context, bits: types.Integer) -> Lowering:
    """Return the position of the lowest bit that is set."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Array,
    array: ir.Value,
    offset: ir.Value,
) -> ir.Value:
    data = context.make_array(kind)(context, builder, array).data
    place = builder.gep(builder.bitcast(data, ir.IntType(8).as_pointer()), [offset])
    return builder.bitcast(place, data.type)


@intrinsic
def peek(typing: Context, array: types.Array, offset: types.Integer) -> Lowering:
    """Return the element `offset` bytes into an array.

    Plain indexing allows for negative indices and multiplies by strides, which on a GPU costs
    more instructions than a pass at the speed of memory has to spare.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        return builder.load(_address(context, builder, array, *args))

    return array.dtype(array, types.int64), generate


@intrinsic
def poke(
    typing: Context, array: types.Array, offset: types.Integer, value: types.Number
) -> Lowering:
    """Store a value `offset` bytes into an array."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]))

    return types.void(array, types.int64, array.dtype), generate


@intrinsic
def load_word(typing: Context, array: types.Array, offset: types.Integer) -> Lowering:
    """Return the eight bytes `offset` bytes into an array. Only a CPU takes any alignment."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        place = _address(context, builder, array, *args)
        return builder.load(builder.bitcast(place, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.int64), generate


@intrinsic
def store_word(
    typing: Context, array: types.Array, offset: types.Integer, word: types.Integer
) -> Lowering:
    """Store eight bytes where `load_word` reads them."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> None:
        place = _address(context, builder, array, *args[:2])
        builder.store(args[2], builder.bitcast(place, ir.IntType(64).as_pointer()), align=1)

    return types.void(array, types.int64, types.uint64), generate
