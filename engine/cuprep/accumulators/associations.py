"""How each column by itself goes with a target: its totals in classes, or products with amounts."""

import operator
from typing import NamedTuple

import numpy as np

from cuprep.accumulators.driver import Statistic
from cuprep.accumulators.target_sums import amounts_of, coded_classes
from cuprep.data.labels import union_labels
from cuprep.data.selection import aligned_column
from cuprep.data.sources import Source
from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.grouped import Grouping, counts_of, group_totals
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.sparse import group_sums


class ByClass(NamedTuple):
    """`totals` has a row for each class, and is relative to the origin of `moments`."""

    moments: Moments
    labels: np.ndarray  # sorted
    counts: np.ndarray
    totals: np.ndarray

    def merge(self, other: "ByClass") -> "ByClass":
        both = self.moments.merge(other.moments)
        labels, places = union_labels(self.labels, other.labels)
        _require_class_room(len(labels), width := len(both.origin))
        counts, totals = np.zeros(len(labels), np.int64), np.zeros((len(labels), width))
        for part, rows in zip((self, other), places, strict=True):
            counts[rows] += part.counts
            totals[rows] += part.totals + np.outer(part.counts, part.moments.origin - both.origin)
        return ByClass(both, labels, counts, totals)


class ClassTotals(Statistic[ByClass, ByClass]):
    """Each distinct value of y is a class. Missing cells, text and infinity are refused."""

    def collect(self, source: Source) -> ByClass:
        return source.reduce(self._update, ByClass.merge)

    def _update(self, batch: Source) -> ByClass:
        X, summary = batch.numbers(), batch.summary()
        with coded_classes(aligned_column(batch.table, batch.y, "y")) as (codes, labels):
            codes, n_classes = (
                to_backend(codes.astype(np.int32, copy=False), X.backend),
                len(labels),
            )
        _require_class_room(n_classes, X.n_columns)
        if isinstance(X, SparseMatrix):
            totals = group_sums(X, codes, n_classes)
            return ByClass(summary, labels, to_host(counts_of(codes, n_classes)), totals)
        counts, totals = group_totals(X, Grouping(codes, n_classes))
        return ByClass(summary, labels, counts[:, 0].astype(np.int64), totals)

    def result(self, state: ByClass) -> ByClass:
        return state


class WithAmounts(NamedTuple):
    moments: Moments
    of_y: Moments
    products: np.ndarray  # of each column with y, about their means

    def merge(self, other: "WithAmounts") -> "WithAmounts":
        n_ours, n_theirs = self.of_y.n_values, other.of_y.n_values
        between = _step(self.moments, other.moments) * _step(self.of_y, other.of_y)
        products = (
            self.products + other.products + between * (n_ours * n_theirs / (n_ours + n_theirs))
        )
        return WithAmounts(self.moments.merge(other.moments), self.of_y.merge(other.of_y), products)


class TargetProducts(Statistic[WithAmounts, WithAmounts]):
    """Missing cells, text and infinity are refused."""

    def collect(self, source: Source) -> WithAmounts:
        return source.reduce(self._update, WithAmounts.merge)

    def _update(self, batch: Source) -> WithAmounts:
        X, summary = batch.numbers(), batch.summary()
        y = to_backend(amounts_of(aligned_column(batch.table, batch.y, "y")), X.backend)
        of_y = moments(Matrix.of(y[:, None]))
        centred = (y - float(of_y.shift[0])) - float(of_y.offset[0])
        return WithAmounts(summary, of_y, _products(X, summary, centred))

    def result(self, state: WithAmounts) -> WithAmounts:
        return state


def _products(X: Matrix, summary: Moments, y: Array) -> np.ndarray:
    """Since `y` is centred, any value near a column's mean serves as its centre."""
    if isinstance(X, SparseMatrix):
        return group_sums(X.shifted[0], X.xp.zeros(X.n_rows, np.int32), 1, y)[0]
    line = coefficients(X, summary.mean)

    def partial(rows: slice, chunk: Matrix) -> Array:
        return y[rows] @ tile(chunk, line, np.dtype(np.float64))

    return to_host(fold_rows(partial, operator.add, X, tiled=True))


def _step(a: Moments, b: Moments) -> np.ndarray:
    """Return the difference of the means, without first rounding either."""
    return ((b.origin - a.origin) + (b.shift - a.shift)) + (b.offset - a.offset)


def _require_class_room(n_classes: int, n_columns: int) -> None:
    require_room(f"the totals of {n_classes:,} classes", 8 * n_classes * n_columns, copies=6)
