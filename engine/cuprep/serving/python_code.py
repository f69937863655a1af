"""Expressions as one Python function of a row's cells.

Its source has only the templates below and numbered names. Every constant, and so each of the
user's labels and values, is in its globals.
"""

import bisect
import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
from scipy.special import ndtri

from cuprep.data.label_index import index_of
from cuprep.data.records import UnusualRowError, as_row, plain
from cuprep.serving.expressions import Node, in_order, operands
from cuprep_kernels.features import score

_LARGEST = 1e30  # beyond which a result may overflow, which is for a batch to say
_MATH = "sin", "cos", "asinh", "log", "log1p", "expm1"
_SINGLE = struct.Struct("f")

_IS_USUAL = f"type({{0}}) is float and {-_LARGEST} < {{0}} < {_LARGEST}"
_NUMBER_IN = f"if not ({_IS_USUAL}): {{0}} = checked({{0}})"
_CELL_IN = f"if not (type({{0}}) is str or {_IS_USUAL}): {{0}} = checked({{0}})"
_AS_IT_IS = "{0} if type({0}) is float else number({0}, 0)"
_TEMPLATES = {
    "number": "{0} - {1} if type({0}) is float else number({0}, {1})",
    "single": "unpack(pack({0}))[0]",
    "sparse": "{0}",
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "power": "{0} ** {1}",
    "modulo": "{0} % {1}",
    "floor": "{0} // 1",
    **{name: f"{name}({{0}})" for name in ("abs", *_MATH)},
    "ndtri": "float(ndtri({0}))",
    "score": "score({0}, {1}, {2}, {3}, {4})",
    "is_missing": "{0} != {0}",
    "is_no_number": "type({0}) is not float and not isinstance({0}, int)",
    "equals": "{0} == {1}",
    "at_least": "{0} >= {1}",
    "within": "{1} <= {0} <= {2}",
    "contains": "{1} in {0}",
    **dict.fromkeys(["where", "filled"], "{1} if {0} else {2}"),
    **dict.fromkeys(["unless", "refused"], "leave() if {0} else {1}"),
    **dict.fromkeys(["take", "chosen"], "{1}[{0}]"),
    **dict.fromkeys(["parsed", "cleaned"], "{0}({1})"),
    "match": "{1}({0}, {2})",
    "search": "bisect({1}, {0})",
    "product": "dot([{rest}], {0}).tolist()",
    "distances": "norm({0} - [{rest}], axis=1).tolist()",
    "largest": "[max([{rest}])]",
    "item": "{0}[{1}]",
}


class Program(NamedTuple):
    """The function that gives a row's result, and the columns whose cells it takes."""

    function: Callable[..., np.ndarray]
    columns: list[int]


def program(results: Sequence[Node]) -> Program:
    """Return the program, which raises for any row that it leaves to a batch."""
    scope: dict = dict(_FUNCTIONS)
    names: dict[Node, str] = {}

    def name(value: object) -> str:
        if isinstance(value, Node):
            return names.setdefault(value, f"v{len(names)}")
        scope[key := f"c{len(scope)}"] = value
        return key

    written, flags = _split(results)
    nodes = list(in_order([*written.values(), *flags], _needs))
    inputs = [node for node in nodes if node.op == "cell"]
    numeric = {node.args[0] for node in nodes if node.op == "number"}
    lines = [f"def row({', '.join(map(name, inputs))}):"]
    lines += [(_NUMBER_IN if x in numeric else _CELL_IN).format(name(x)) for x in inputs]
    for node in (node for node in nodes if node.op != "cell"):
        args = list(map(name, _arguments(node)))
        template = _AS_IT_IS if node.op == "number" and not node.args[1] else _TEMPLATES[node.op]
        lines.append(f"{name(node)} = {template.format(*args, rest=', '.join(args[1:]))}")
    values, width = ", ".join(map(name, written.values())), len(results)
    if any(node.is_cell for node in written.values()):
        lines += [f"cells = as_row([{values}])", f"out = zeros({width}, cells.dtype)"]
        lines += [f"out[{name(np.array(list(written)))}] = cells"]
    else:
        layout = struct.Struct("".join("d" if k in written else "8x" for k in range(width)))
        lines += [f"out = zeros({width})", f"{name(layout.pack_into)}(out, 0, {values})"]
    for code, places in flags.items():
        lines.append(f"if (place := {name(places.get)}({name(code)})) is not None: out[place] = 1")
    exec(compile("\n ".join([*lines, "return out"]), "<transform_one>", "exec"), scope)
    return Program(scope["row"], [node.args[0] for node in inputs])


def _split(results: Sequence[Node]) -> tuple[dict[int, Node], dict[Node, dict[float, int]]]:
    """Return the results by place, but for indicators: of those, each value's place by its code."""
    written: dict[int, Node] = {}
    flags: dict[Node, dict[float, int]] = {}
    for place, node in enumerate(results):
        if node.op == "equals" and node.args[1] not in flags.get(node.args[0], ()):
            flags.setdefault(node.args[0], {})[node.args[1]] = place
        else:
            written[place] = node
    return written, flags


def _needs(node: Node) -> list[Node]:
    return [node.args[1]] if node.op == "parsed" else operands(node)


def _arguments(node: Node) -> Sequence[object]:
    """Return a node's arguments in the forms that Python reads soonest."""
    match node.op, node.args:
        case "match", (x, labels, default, _):
            return x, index_of(labels).places.get, default
        case "take" | "search", (x, table):
            return x, memoryview(table)
        case "parsed", (function, x, _):
            return function, x
    return node.args


def _leave() -> NoReturn:
    raise UnusualRowError


def _checked(cell: object) -> object:
    if cell is None or type(cell) is int:
        return math.nan if cell is None else cell
    cell = plain(cell)
    return _leave() if isinstance(cell, float) and abs(cell) >= _LARGEST else cell


def _number(cell: object, origin: int) -> float:
    return float(cell - origin) if isinstance(cell, int) and abs(cell) < _LARGEST else _leave()


_FUNCTIONS: dict[str, Callable] = {
    **{name: getattr(math, name) for name in _MATH},
    **{x.__name__: x for x in (np.zeros, np.dot, np.linalg.norm, ndtri, score, as_row)},
    **{x.__name__.lstrip("_"): x for x in (_leave, _checked, _number)},
    "bisect": bisect.bisect_right,
    "pack": _SINGLE.pack,
    "unpack": _SINGLE.unpack,
}
