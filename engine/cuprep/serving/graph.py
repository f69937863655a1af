"""Expressions as ONNX nodes. Those of one form run together, on a tensor with a column for each."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cuprep.data.filling import is_number
from cuprep.serving import expressions as ex
from cuprep.serving.expansions import EXPANSIONS
from cuprep.serving.expressions import Node, NoExpressionError

ML, ML_OPSET = "ai.onnx.ml", 2
MISSING_INTEGER = np.iinfo(np.int64).min

_NUMERIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"}
_NUMERIC |= {x: x.title() for x in ("abs", "sign", "floor", "sin", "cos", "log", "exp", "sqrt")}
_FLAGS = {"is_missing": "IsNaN", "equals": "Equal", "at_least": "GreaterOrEqual"}


class Input(NamedTuple):
    """A tensor of shape (n, 1). Text has the type `object`."""

    name: str
    dtype: np.dtype


class OnnxGraph:
    """Gathers nodes and constants. Between its inputs and its result, all numbers are float64."""

    def __init__(self, prefix: str, missing_text: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[Hashable, onnx.TensorProto] = {}
        self._names, self._missing_text = (f"{prefix}{k}" for k in count()), missing_text
        self._inputs: Mapping[int, Input] = {}
        self._places: dict[Node, tuple[str, int]] = {}  # a tensor, and a column of it
        self._widths: dict[str, int] = {}

    def write(
        self, results: Sequence[Node], inputs: Mapping[int, Input], name: str, dtype: np.dtype
    ) -> None:
        """Make the tensor of this name and type, from inputs by position."""
        self._inputs = inputs
        whole = self._cast(self._tensor(results), dtype)
        self.nodes.append(helper.make_node("Identity", [whole], [name]))

    def add(self, op: str, *inputs: str | np.ndarray, note: str = "", **attributes: object) -> str:
        """Add a node, and return its result. A runtime's error quotes the note."""
        given = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name, domain = next(self._names), ML if op == "LabelEncoder" else None
        node = helper.make_node(op, given, [name], name + note, domain=domain, **attributes)
        self.nodes.append(node)
        return name

    def _constant(self, values: np.ndarray) -> str:
        if (key := (values.dtype, values.shape, values.tobytes())) not in self.constants:
            self.constants[key] = numpy_helper.from_array(values, next(self._names))
        return self.constants[key].name

    def _cast(self, x: str, dtype: type | np.dtype = float) -> str:
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _tensor(self, terms: Sequence[ex.Term]) -> str:
        """Return these side by side. Either all are nodes, or none is."""
        if not (nodes := [x for x in terms if isinstance(x, Node)]):
            return self._constant(np.array(terms, np.float64))
        alike: dict[Hashable, list[Node]] = {}
        for node in dict.fromkeys(nodes):
            alike.setdefault(self._form(node), []).append(node)
        for group in alike.values():
            if new := [node for node in group if node not in self._places]:
                new *= 2 if len(new) == 1 and _has_fine_constant(*new) else 1
                tensor = self._made(new)
                self._widths[tensor] = len(new)
                self._places |= {node: (tensor, k) for k, node in enumerate(new)}
        return self._gathered([self._places[node] for node in nodes])

    def _form(self, node: Node) -> Hashable:
        """Return what the nodes that run together have in common."""
        if node.op == "item":
            return node.args[0]
        if node.op == "refused":
            return node.op, node.args[2]
        return node if self._input_of(node) else (node.op, *(type(x) is Node for x in node.args))

    def _gathered(self, places: list[tuple[str, int]]) -> str:
        starts, width = {}, 0
        for tensor in dict.fromkeys(tensor for tensor, _ in places):
            starts[tensor], width = width, width + self._widths[tensor]
        whole = self.add("Concat", *starts, axis=1) if len(starts) > 1 else places[0][0]
        columns = [starts[tensor] + k for tensor, k in places]
        is_whole = columns == list(range(width))
        return whole if is_whole else self.add("Gather", whole, np.array(columns, np.int64), axis=1)

    def _made(self, nodes: list[Node]) -> str:
        op, args = nodes[0].op, list(zip(*(node.args for node in nodes), strict=True))
        if given := self._input_of(nodes[0]):
            return self._read(nodes[0], given)
        if op in EXPANSIONS:
            return self._tensor([EXPANSIONS[op](*node.args) for node in nodes])
        if op in _NUMERIC:
            return self.add(_NUMERIC[op], *map(self._tensor, args))
        if op in _FLAGS:
            return self._cast(self.add(_FLAGS[op], *map(self._tensor, args)))
        if op == "cell":
            return self._floats([self._inputs[j] for j in args[0]])
        if op == "item":
            return self._items(args[0][0], list(args[1]))
        first = self._tensor(args[0])
        match op:
            case "number":
                return self.add("Sub", first, self._tensor(args[1])) if any(args[1]) else first
            case "single":
                return self._cast(self._cast(first, np.float32))
            case "where":
                return self.add("Where", self._cast(first, bool), *map(self._tensor, args[1:]))
            case "take":
                starts = np.cumsum([0, *map(len, args[1][:-1])], dtype=np.int64)
                index = self.add("Add", self._cast(first, np.int64), starts)
                return self.add("Gather", np.concatenate(args[1], dtype=np.float64), index)
            case "refused":  # whose flag is past the end of a table
                flags, note = self._cast(first, np.int64), f": {args[2][0]}"
                zeros = self.add("Gather", np.zeros(1), flags, note=note)
                return self.add("Add", self._tensor(args[1]), zeros)
        raise NotImplementedError(op)

    def _items(self, vector: Node, chosen: list[int]) -> str:
        table, row = vector.args[0], self._tensor(vector.args[1:])
        if vector.op == "product":
            return self.add("MatMul", row, table[:, chosen])
        if vector.op == "largest":
            return self.add("GatherElements", row, self.add("ArgMax", row, axis=1), axis=1)
        rows = self.add("Reshape", row, np.array([-1, 1, table.shape[1]], np.int64))
        gaps = self.add("Sub", rows, table[chosen].astype(np.float64))
        squares = self.add("MatMul", self.add("Mul", gaps, gaps), np.ones(table.shape[1]))
        return self.add("Sqrt", squares)

    # Inputs

    def _floats(self, inputs: list[Input]) -> str:
        is_alike = len({x.dtype for x in inputs}) == 1
        names = [x.name if is_alike else self._cast(x.name) for x in inputs]
        return self._cast(self.add("Concat", *names, axis=1))

    def _input_of(self, node: Node) -> Input | None:
        """Return the text or integers that a node reads, which are no floats to begin with."""
        if node.op in ("number", "match", "is_missing") and (x := node.args[0]).op == "cell":
            return given if (given := self._inputs[x.args[0]]).dtype.kind != "f" else None
        return None

    def _read(self, node: Node, given: Input) -> str:
        is_text, column = given.dtype == object, f"column {node.args[0].args[1]!r}"
        x = given.name if is_text else self._cast(given.name, np.int64)
        marker = self._missing_text if is_text else MISSING_INTEGER
        if node.op == "is_missing":
            return self._positions(x, {marker: 1}, 0)
        if node.op == "match":
            _, labels, default, step = node.args
            places = dict(zip(labels.tolist(), count()))
            if not all(isinstance(x, str) if is_text else is_number(x) for x in places):
                held = "text" if is_text else "numbers"
                raise NoExpressionError(f"{step} has labels for {column} that are not all {held}")
            if marker in places:
                raise NoExpressionError(f"{column} has the label {marker!r}, which marks no value")
            if not is_text:
                places = {int(x): k for x, k in places.items() if x % 1 == 0 and abs(x) < 2**63}
            return self._positions(x, {marker: default} | places, default)
        if is_text:
            raise NoExpressionError(f"{column} holds text, and is read or returned as numbers")
        values = self._cast(self.add("Sub", x, np.array(node.args[1], np.int64)))
        is_absent = self.add("Equal", x, np.array(marker, np.int64))
        return self.add("Where", is_absent, np.array(np.nan), values)

    def _positions(self, x: str, places: Mapping, default: int) -> str:
        kind = "strings" if isinstance(next(iter(places)), str) else "int64s"
        entries = {f"keys_{kind}": list(places), "values_int64s": list(places.values())}
        return self._cast(self.add("LabelEncoder", x, note="", default_int64=default, **entries))


def _has_fine_constant(node: Node) -> bool:
    """onnxruntime's optimiser reads a lone constant as float32, so such a node runs as a pair."""
    with np.errstate(over="ignore"):
        constants = (x for x in node.args if node.op in _NUMERIC and not isinstance(x, Node))
        return any(float(np.float32(x)) != x for x in constants)
