"""What one row's result is made of: a few operations on single cells and numbers.

A *cell* is as the row gave it, with NaN if it is missing. All else is a number or a flag.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from cuprep.data import cells
from cuprep.data.categories import UNKNOWN, positions_among

NAN = math.nan
_CELLS = {"cell", "cleaned", "filled", "chosen"}
_INEXACT = {
    "log",
    "log1p",
    "expm1",
    "ndtri",
    "asinh",
    "sin",
    "cos",
    "power",
    "product",
    "distances",
}
_SETTLED = {"search", "match", "single"}  # whose results a last bit hardly ever changes


class NoExpressionError(ValueError):
    """Says that a step, or a part of it, can only run on a batch."""


class Node:
    """An operation and its arguments. The back ends list the operations."""

    __slots__ = "args", "op"
    __array_ufunc__ = None  # so that NumPy's numbers leave arithmetic to the methods below

    def __init__(self, op: str, *args: object) -> None:
        self.op = op
        self.args: tuple = tuple(x.item() if isinstance(x, np.floating) else x for x in args)

    def __add__(self, other: "Term") -> "Node":
        return Node("add", self, other) if other else self

    def __sub__(self, other: "Term") -> "Node":
        return Node("subtract", self, other) if other else self

    def __mul__(self, other: "Term") -> "Node":
        return Node("multiply", self, other) if other != 1 else self

    def __truediv__(self, other: "Term") -> "Node":
        return Node("divide", self, other) if other != 1 else self

    def __rsub__(self, other: float) -> "Node":
        return Node("subtract", other, self)

    def __rtruediv__(self, other: float) -> "Node":
        return Node("divide", other, self)

    def __pow__(self, other: float) -> "Node":
        return Node("power", self, other) if other != 1 else self

    def __abs__(self) -> "Node":
        return Node("abs", self)

    def __ge__(self, other: "Term") -> "Node":
        return Node("at_least", self, other)

    def __le__(self, other: "Term") -> "Node":
        return Node("at_least", other, self)

    @property
    def is_cell(self) -> bool:
        return self.op in _CELLS

    @property
    def is_single(self) -> bool:
        """Whether a batch would hold it in a column of float32."""
        return self.op == "single"


Term: TypeAlias = Node | float


def cell(position: int, key: Hashable, is_single: bool = False) -> Node:
    """Return a cell of the row."""
    given = Node("cell", position, key)
    return single(number(given)) if is_single else given


def single(x: Node, is_wanted: bool = True) -> Node:
    """Round to float32 as a batch does, which may put a number on the other side of a cut."""
    return Node("single", x) if is_wanted else x


def is_missing(x: Node) -> Node:
    return _read(x, lambda x: Node("is_missing", x), cells.is_missing)


def equals(x: Node, value: Term) -> Node:
    return Node("equals", x, value)


def where(flag: Node, yes: Term, no: Term) -> Node:
    """Both sides are always computed, so neither may fail."""
    return Node("where", flag, yes, no)


def clipped(x: Node, low: float, high: float) -> Node:
    return where(x <= low, low, where(x >= high, high, x))


def take(index: Node, entries: np.ndarray | Sequence[float]) -> Node:
    """Positions that it gives stay integers, so that they can be the next index."""
    table = np.asarray(entries)
    return Node("take", index, table.astype(np.int64 if table.dtype.kind in "iu" else np.float64))


def search(x: Node, cuts: np.ndarray) -> Node:
    """Return how many of the rising cuts are at most x. NaN gives any count that a number could."""
    return Node("search", x, np.ascontiguousarray(cuts, np.float64))


def exact(x: Node) -> Node:
    """Return x, to be compared with values that rows held in `fit`, if it is sure to equal them."""
    for node in in_order([x], lambda x: [] if x.op in _INEXACT | _SETTLED else operands(x)):
        if node.op in _INEXACT:
            raise NoExpressionError(
                "it looks for ties among computed numbers, whose last digits would round otherwise"
            )
    return x


def items(vector: Node, width: int) -> list[Node]:
    return [Node("item", vector, k) for k in range(width)]


def product(row: Sequence[Node], weights: np.ndarray) -> list[Node]:
    return items(Node("product", np.array(weights, np.float64), *row), weights.shape[1])


def unless(flag: Node, x: Node) -> Node:
    """Return x, but leave a flagged row to a batch, for its error or warning. ONNX goes on."""
    return Node("unless", flag, x)


def refused(flag: Node, x: Node, reason: str) -> Node:
    """Return `unless`, in a form that stops ONNX too."""
    return Node("refused", flag, x, reason)


def number(x: Node, origin: int = 0) -> Node:
    """Return a cell as a number, less an origin that is taken from an integer exactly."""

    if x.op == "filled" and x.args[0].op == "unless":  # its refusal of text would only be repeated
        x = Node("filled", x.args[0].args[1], *x.args[1:])

    def of_constant(value: object) -> float:
        if not isinstance(value, int | float):
            raise NoExpressionError(f"a column is filled with {value!r}, which is no number")
        return float(value - origin)

    return _read(x, lambda x: Node("number", x, origin) if x.is_cell else x - origin, of_constant)


def match(x: Node, labels: np.ndarray, default: int, step: str) -> Node:
    """Return a cell's position among labels, which no missing cell is."""

    def of_constant(value: object) -> int:
        (position,) = positions_among(cells.objects([value]), labels, is_fitted=True).tolist()
        return default if position == UNKNOWN else position

    def of_node(x: Node) -> Node:
        position = Node("match", exact(x), labels, default, step)
        if cells.kind_of_cells(labels[:1]) != "other":
            return position
        return unless(equals(position, default), position)  # a time has many types

    return _read(x, of_node, of_constant)


def _read(x: Node, of_node: Callable[[Node], Node], of_constant: Callable[[object], float]) -> Node:
    """Read a cell's fills now, so that only the row's own cells are left to read."""
    if x.op == "chosen":
        index, choices = x.args
        return take(index, list(map(of_constant, choices)))
    if x.op != "filled":
        return of_node(x)
    flag, fill, own = x.args
    fill = _read(fill, of_node, of_constant) if isinstance(fill, Node) else of_constant(fill)
    return where(flag, fill, _read(own, of_node, of_constant))


def operands(node: Node) -> list[Node]:
    return [x for x in node.args if isinstance(x, Node)]


def in_order(
    results: Iterable[Node], needs: Callable[[Node], list[Node]] = operands
) -> Iterator[Node]:
    """Yield each node that the results need, once, and after those that it needs."""
    seen: set[Node] = set()
    stack = [(node, False) for node in results][::-1]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((x, False) for x in reversed(needs(node)))]
