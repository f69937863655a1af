"""Tensor-core products for Numba-CUDA kernels, on sm_80 and later.

A whole warp computes `a @ b + c` for a 16-row `a` and an 8-column `b`. With `g = lane // 4` and
`t = lane % 4`, a thread holds these parts, where a 32-bit word is one tf32 or two float16:

    a: words t of rows g and g + 8, then words t + 4 of the same rows
    b: words t and t + 4 of column g
    c: columns 2t and 2t + 1 of row g, then of row g + 8
"""

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.runtime.intrinsics import Lowering, Operands

_SUMS = types.UniTuple(types.float32, 4)
_OPERANDS = types.UniTuple(types.uint32, 4), types.UniTuple(types.uint32, 2), _SUMS


def _instruction(shape: str, kind: str) -> Lowering:
    text = (
        f"mma.sync.aligned.{shape}.row.col.f32.{kind}.{kind}.f32 "
        "{$0,$1,$2,$3}, {$4,$5,$6,$7}, {$8,$9}, {$10,$11,$12,$13};"
    )

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        words = [builder.extract_value(part, i) for part in args for i in range(part.type.count)]
        result = ir.LiteralStructType([ir.FloatType()] * 4)
        function = ir.FunctionType(result, [word.type for word in words])
        assembly = ir.InlineAsm(function, text, "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f", side_effect=True)
        sums = builder.call(assembly, words, attrs=("convergent",))
        return context.make_tuple(
            builder, _SUMS, [builder.extract_value(sums, i) for i in range(4)]
        )

    return _SUMS(*_OPERANDS), generate


@intrinsic
def multiply_float16(
    typing: Context, a: types.UniTuple, b: types.UniTuple, c: types.UniTuple
) -> Lowering:
    return _instruction("m16n8k16", "f16")


@intrinsic
def multiply_tf32(
    typing: Context, a: types.UniTuple, b: types.UniTuple, c: types.UniTuple
) -> Lowering:
    return _instruction("m16n8k8", "tf32")


@intrinsic
def split_tf32(typing: Context, x: types.Float) -> Lowering:
    """Split a float32 into two tf32 words: its leading 11 bits, rounded, and the remainder."""
    pair = types.UniTuple(types.uint32, 2)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        word = ir.IntType(32)
        high = builder.and_(
            builder.add(builder.bitcast(args[0], word), word(2**12)), word(-(2**13))
        )
        low = builder.fsub(args[0], builder.bitcast(high, ir.FloatType()))
        return context.make_tuple(builder, pair, [high, builder.bitcast(low, word)])

    return pair(types.float32), generate
