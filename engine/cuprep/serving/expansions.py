"""The operations that ONNX lacks for float64, in terms of those that it has."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import cheb2poly
from scipy.special import ndtri

from cuprep.data.filling import is_number
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import Node, NoExpressionError, equals, where

_LEAST_TAIL = 1e-8  # whose normal score lies beyond any that a step gives


def _parsed(function: object, cell: Node, exact: Node | str) -> Node:
    if isinstance(exact, str):
        column = next(x.args[1] for x in ex.in_order([cell]) if x.op == "cell")
        raise NoExpressionError(f"{exact} parses the text or dates of column {column!r}")
    return exact


def _search(x: Node, cuts: np.ndarray) -> Node:
    """A binary search, whose steps each read one cut. No number reaches those that pad them."""
    n_steps = max(len(cuts).bit_length(), 1)
    padded, count = np.append(cuts, np.full(2**n_steps - len(cuts), np.nan)), x >= math.nan
    for step in (2**k for k in reversed(range(n_steps))):
        count = count + (x >= Node("take", count + (step - 1), padded)) * step
    return count


def _match(x: Node, labels: np.ndarray, default: int, step: str) -> Node:
    """Of numbers: the last label that is at most x, if it is x."""
    if not all(map(is_number, labels)):
        raise NoExpressionError(f"{step} has labels that are not all text, nor all numbers")
    x, order = ex.number(x), labels.astype(float).argsort()
    count = ex.search(x, rising := labels.astype(float)[order])
    is_found = equals(x, ex.take(count, np.append(np.nan, rising)))
    return where(is_found, ex.take(count, np.append(default, order)), default)


def _score(x: Node, centre: float, residue: float, scale: float, knee: float) -> Node:
    plain = (x - centre - residue) * scale
    if knee == math.inf:
        return plain
    return where(abs(plain) >= knee, Node("sign", plain) * (2 - knee / abs(plain)) * knee, plain)


def _asinh(x: Node) -> Node:
    return Node("sign", x) * Node("log", abs(x) + Node("sqrt", x * x + 1))


def _log1p(x: Node) -> Node:
    """This and `_expm1` divide by what was rounded, which cancels its error (Kahan)."""
    rounded = x + 1
    return where(equals(rounded, 1), x, Node("log", rounded) * x / (rounded - 1))


def _expm1(x: Node) -> Node:
    rounded = Node("exp", x)
    near = where(equals(rounded, 1), x, (rounded - 1) * x / Node("log", rounded))
    return where(abs(x) >= 1, rounded - 1, near)


@cache
def _tail_scores() -> Polynomial:
    """Return a tail's normal score as a function of `log(-log(share))`, to about 1e-12."""
    ends = np.log(-np.log([0.5, _LEAST_TAIL]))
    series = Chebyshev.interpolate(lambda u: -ndtri(np.exp(-np.exp(u))), 16, ends)
    return Polynomial(cheb2poly(series.coef), ends)


def _ndtri(share: Node) -> Node:
    tail, series = ex.clipped(where(share >= 0.5, 1 - share, share), _LEAST_TAIL, 1), _tail_scores()
    offset, scale = series.mapparms()
    u = Node("log", 0 - Node("log", tail)) * scale + offset
    total = u * series.coef[-1]
    for coefficient in series.coef[-2:0:-1]:
        total = (total + coefficient) * u
    return (total + series.coef[0]) * Node("sign", share - 0.5)


EXPANSIONS: dict[str, Callable[..., Node]] = {
    "parsed": _parsed,
    "cleaned": _parsed,
    "contains": lambda found, token: found,  # which is parsed
    "sparse": lambda code: code,
    "unless": lambda flag, x: x,
    "within": lambda x, low, high: (x >= low) * (x <= high),
    "modulo": lambda x, cycle: x - Node("floor", x / cycle) * cycle,
    "search": _search,
    "match": _match,
    "score": _score,
    "asinh": _asinh,
    "log1p": _log1p,
    "expm1": _expm1,
    "ndtri": _ndtri,
}
