"""What the searches know of a table's numeric columns."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuprep.data.sources import Source
from cuprep.integration.redundant.chance import orderings
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host
from cuprep_kernels.scatter import scatter
from cuprep_kernels.scatter.pairwise import pairwise_scatter

_REACH = 2  # interquartile ranges beyond a quartile
_FEW_ROWS = 12  # whose quartiles are so unsure that the reach doubles
_MANY = 256  # distinct values, which are evidence enough without their counts
_EXPECTED_TIES = 3
_PICKED_ROWS = 2**14  # which a pass brings from all columns


class Bulk(NamedTuple):
    """The range of a column's ordinary values."""

    low: float
    high: float
    shuffles: float  # the log of the number of their orders
    n_distinct: int
    detail: float  # the log of the number of values that their range holds at their finest step
    is_serial: bool  # whole numbers that never repeat, though so crowded that some should

    def evidence(self, n_terms: int) -> float:
        """What it says that a fit of so many terms matches these values."""
        return max(self.shuffles, (self.n_distinct - 1 - n_terms) * self.detail)


class PairwiseCorrelations(NamedTuple):
    """Host matrices, each entry over the rows in which both columns have a value."""

    counts: np.ndarray
    correlations: np.ndarray  # 0 where either is constant


def pairs_of(X: Matrix, summary: Moments) -> PairwiseCorrelations:
    if (summary.n_values < X.n_rows).any():
        counts, products, squares = map(to_host, pairwise_scatter(X, summary))
    else:
        products, squares = to_host(scatter(X, summary, precise=True)), summary.squares[:, None]
        counts = np.broadcast_to(float(X.n_rows), products.shape)
    scales = np.where((squares > 0) & ~summary.is_constant[:, None], squares, np.inf) ** -0.5
    products *= scales
    products *= scales.T
    return PairwiseCorrelations(counts, products.clip(-1, 1, out=products))


class Columns:
    """X has these `positions` of the source, whose table loads them if it is streamed."""

    def __init__(
        self,
        X: Matrix,
        summary: Moments,
        epsilons: np.ndarray,
        source: Source,
        positions: list[int],
    ) -> None:
        self._source, self._positions = source, positions
        self.X, self.summary, self.epsilons = X, summary, epsilons
        self.pairs = pairs_of(X, summary)
        # Entry (i, j) says that column i has a value wherever column j has one.
        self.covers = self.pairs.counts == summary.n_values
        self._bulks: dict[int, Bulk] = {}

    def some(self, which: Sequence[int] | np.ndarray, rows: Array | None = None) -> Matrix:
        X, which = self.X, np.asarray(which)
        if self._source.is_streamed:
            table, columns = self._source.table, [self._positions[j] for j in which]
            if rows is not None and len(rows) <= _PICKED_ROWS:
                table, rows = self._source.take(rows), None
            X, which = table.matrix(columns, X.origin[which]), np.arange(len(which))
        data = X.data
        if isinstance(data, tuple):
            host_rows = slice(None) if rows is None else to_host(rows)
            data = tuple(data[j][host_rows] for j in which)
        elif rows is not None:
            rows = rows if X.is_on_gpu else to_host(rows)
            data = data[rows[:, None], namespace(data).asarray(which)]
        elif data.flags.c_contiguous:
            data = data.take(namespace(data).asarray(which), axis=1)
        else:
            data = data[:, namespace(data).asarray(which)]
        return replace(X, data=data, origin=X.origin[which], offsets=None)

    def values(self, j: int) -> Array:
        return dense(self.some([j]))[:, 0]

    def bulk(self, j: int, values: Array | None = None) -> Bulk:
        """`values` spares reading the column again."""
        if j not in self._bulks:
            ordered = self.X.xp.sort(self.values(j) if values is None else values)
            self._bulks[j] = _bulk_of(ordered[: int(self.summary.n_values[j])])
        return self._bulks[j]


def _bulk_of(ordered: Array) -> Bulk:
    """The quartiles are of distinct values, so a sentinel stands out however common it is."""
    xp = namespace(ordered)
    distinct = xp.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    low, high, last = float(distinct[0]), float(distinct[-1]), len(distinct) - 1
    is_serial = (
        len(distinct) == len(ordered)
        and len(ordered) ** 2 / 2 >= _EXPECTED_TIES * (high - low + 1)
        and bool((xp.rint(distinct) == distinct).all())
    )
    if last > 1:
        inset = max(last // 4, 1)
        lower, upper = float(distinct[inset]), float(distinct[last - inset])
        doubt = 1 + (_FEW_ROWS / len(ordered)) ** 2
        reach = _REACH * doubt * (upper - lower or min(lower - low, high - upper))
        low, high = max(low, lower - reach), min(high, upper + reach)
    if last >= _MANY:  # half of them lie between the quartiles
        return Bulk(low, high, math.lgamma(last // 2), last // 2, math.log(last // 2), is_serial)
    inside = distinct[(distinct >= low) & (distinct <= high)]
    counts = xp.searchsorted(ordered, inside, "right") - xp.searchsorted(ordered, inside)
    levels, shuffles = to_host(inside).astype(np.float64), orderings(to_host(counts))
    detail = math.log(np.ptp(levels) / np.diff(levels).min() + 1) if shuffles else 0.0
    return Bulk(low, high, shuffles, len(levels), detail, is_serial)
