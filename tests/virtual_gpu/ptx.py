"""Intrinsics for the tests of the emulator and the compiler."""

from llvmlite import ir
from numba import float32, types, uint32
from numba.extending import intrinsic

_I32, _F32 = ir.IntType(32), ir.FloatType()


def _inline(builder, returns, text, constraints, operands, side_effect=False):
    kind = ir.FunctionType(returns, [operand.type for operand in operands])
    return builder.call(ir.InlineAsm(kind, text, constraints, side_effect), operands)


def make_mma(shape, dtype, side_effect=True):
    opcode = f"mma.sync.aligned.{shape}.row.col.f32.{dtype}.{dtype}.f32"
    text = opcode + " {$0,$1,$2,$3}, {$4,$5,$6,$7}, {$8,$9}, {$10,$11,$12,$13};"
    constraints = ",".join(["=f"] * 4 + ["r"] * 6 + ["f"] * 4)
    sums = types.UniTuple(float32, 4)

    def generate(context, builder, signature, args):
        operands = [builder.extract_value(arg, i) for arg in args for i in range(len(arg.type))]
        returns = ir.LiteralStructType([_F32] * 4)
        result = _inline(builder, returns, text, constraints, operands, side_effect)
        parts = [builder.extract_value(result, i) for i in range(4)]
        return context.make_tuple(builder, sums, parts)

    @intrinsic
    def mma(typing, a, b, c):
        return sums(types.UniTuple(uint32, 4), types.UniTuple(uint32, 2), sums), generate

    return mma


@intrinsic
def to_halves(typing, upper, lower):
    def generate(context, builder, signature, args):
        return _inline(builder, _I32, "cvt.rn.f16x2.f32 $0, $1, $2;", "=r,f,f", args)

    return uint32(float32, float32), generate


@intrinsic
def to_tf32(typing, x):
    def generate(context, builder, signature, args):
        return _inline(builder, _I32, "cvt.rna.tf32.f32 $0, $1;", "=r,f", args)

    return uint32(float32), generate


@intrinsic
def copy_four(typing, target, i, source, j):
    """`target[i : i + 4] = source[j : j + 4]`, as one 16-byte load and one store."""

    def generate(context, builder, signature, args):
        def address(position):
            array = context.make_array(signature.args[position])(context, builder, args[position])
            element = builder.gep(array.data, [args[position + 1]])
            return builder.bitcast(element, ir.VectorType(_I32, 4).as_pointer())

        builder.store(builder.load(address(2), align=16), address(0), align=16)

    return types.void(target, types.intp, source, types.intp), generate
