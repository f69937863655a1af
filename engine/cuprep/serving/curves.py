"""The instructions that bend, clip or rescale numbers, as expressions."""

import math

import numpy as np

from cuprep.plan.curves import Clip, Curve, Normalize, Power
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import Node, clipped, equals, where
from cuprep.serving.lowering import Row, RowNumbers, lower
from cuprep_kernels.bucketize import rounded_up
from cuprep_kernels.curve import FARTHEST_SCORE, on_curve

_NO_POWER = 1e-20  # which gives the log, as 0 does


@lower.register
def _(curve: Curve, given: RowNumbers, row: Row) -> list[Node]:
    if any(node.op == "sparse" for node in ex.in_order(row.columns)):
        raise ex.NoExpressionError(
            "after a step with a sparse result, it may leave zeros as they are"
        )
    columns = ((curve.knots - given.origin) + curve.residues).T
    results = [
        _on_lines(x, own, curve.shares) for x, own in zip(given.values, columns, strict=True)
    ]
    if not curve.is_normal:
        return results
    return [clipped(Node("ndtri", x), -FARTHEST_SCORE, FARTHEST_SCORE) for x in results]


def _on_lines(x: Node, knots: np.ndarray, shares: np.ndarray) -> Node:
    """Each table has an entry for each number of knots that a cell can reach."""
    on_knot, n_below, gaps = shares.copy(), knots.searchsorted(knots), np.diff(knots)
    for k in np.flatnonzero(gaps == 0) + 1:
        on_knot[k] = on_curve(knots[k], n_below[k], k + 1, knots, shares)
    n_reached = ex.search(x if gaps.all() else ex.exact(x), knots)
    start, level, tied = (ex.take(n_reached, np.r_[t[0], t]) for t in (knots, shares, on_knot))
    gap = ex.take(n_reached, np.r_[1, np.where(gaps > 0, gaps, 1), 1])
    rise = ex.take(n_reached, np.r_[0, np.diff(shares), 0])
    return where(equals(x, start), tied, level + (x - start) / gap * rise)


@lower.register
def _(step: Power, given: RowNumbers, row: Row) -> list[Node]:
    """The log of a ratio that is not positive raises, and so leaves its row to a batch."""
    fields = [
        (root - given.origin, centre - given.origin, 1 / (centre - root), power + _NO_POWER, *rest)
        for root, centre, power, *rest in step.branches
    ]
    results = []
    for (x, origin), *own in zip(given.each(given.origin), *map(np.transpose, fields), strict=True):
        is_upper = x >= -origin
        chosen = [where(is_upper, *pair) for pair in zip(*own, strict=True)] if own[1:] else own[0]
        root, centre, per_unit, power, gain, offset = chosen
        ratio = (x - root) * per_unit
        logs = where(ratio >= 0.5, Node("log1p", (x - centre) * per_unit), Node("log", ratio))
        y = Node("expm1", logs * power) / power * gain + offset
        results.append(ex.unless(abs(y) >= math.inf, y))
    return results


@lower.register
def _(step: Clip, given: RowNumbers, row: Row) -> list[Node]:
    dtype = np.dtype(np.float32 if all(x.is_single for x in given.values) else np.float64)
    bounds = rounded_up(step.lower, dtype), -rounded_up(-step.upper, dtype)
    return [clipped(x + origin, *ends) for x, origin, *ends in given.each(given.origin, *bounds)]


@lower.register
def _(step: Normalize, given: RowNumbers, row: Row) -> list[Node]:
    """The row is first brought to a largest size of 1, so that no square is out of range."""

    def over(values: list[Node], norm: Node) -> list[Node]:
        divisor = where(equals(norm, 0), 1, norm)
        return [x / divisor for x in values]

    values = given.about(0.0, 0.0)
    values = over(values, *ex.items(Node("largest", None, *map(abs, values)), 1))
    if step.norm == "max":
        return values
    order = 1 if step.norm == "l1" else 2
    (total,) = ex.product([abs(x) ** order for x in values], np.ones((len(values), 1)))
    return over(values, total ** (1 / order))
