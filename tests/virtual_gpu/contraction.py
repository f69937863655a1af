"""Fuses products with the sums and differences that use them, which then round once.

NVVM does that to a sum whose product has no other use, and lets the assembler do it to the rest.
Here it is done wherever both lie in one basic block. Of two products, the left one is fused.
"""

import re

_NAME = r'%(?:"[^"]*"|[\w.$-]+)'
_OPERAND = rf"{_NAME}|[\w.+-]+"
_ARITHMETIC = re.compile(
    rf" +(?P<result>{_NAME}) = f(?P<operation>mul|add|sub) (?:\w+ )*?(?P<kind>float|double) "
    rf"(?P<left>{_OPERAND}), (?P<right>{_OPERAND})"
)
_FMA = {"float": "@llvm.fma.f32", "double": "@llvm.fma.f64"}


def fused(text):
    """Rewrite a module of LLVM IR."""
    lines, products = [], {}
    for line in text.splitlines():
        if not line.startswith(" "):  # a label, or the edge of a function
            products = {}
        elif found := _ARITHMETIC.match(line):
            if found["operation"] == "mul":
                products[found["result"]] = found["left"], found["right"]
            elif found["left"] in products or found["right"] in products:
                line = _as_fma(found, products, spare=f"%negated.{len(lines)}")
        lines.append(line)
    for kind, name in _FMA.items():
        if f"declare {kind} {name}(" not in text:
            lines.append(f"declare {kind} {name}({kind}, {kind}, {kind})")
    return "\n".join([*lines, ""])


def _as_fma(found, products, spare):
    kind, left, right = found["kind"], found["left"], found["right"]
    if left in products:
        operands, subtracted = [*products[left], right], 2
    else:
        operands, subtracted = [*products[right], left], 0
    negation = ""
    if found["operation"] == "sub":
        negation, operands[subtracted] = f"  {spare} = fneg {kind} {operands[subtracted]}\n", spare
    typed = ", ".join(f"{kind} {operand}" for operand in operands)
    return f"{negation}  {found['result']} = call {kind} {_FMA[kind]}({typed})"
