"""Exact linear combinations: correlations propose them, and every row must confirm them."""

import math
import operator

import numpy as np
from scipy.linalg import blas, lu_factor, lu_solve

from cuprep.algorithms.least_squares import COLLINEAR
from cuprep.integration.redundant.chance import needed_evidence, needed_rows
from cuprep.integration.redundant.columns import Bulk, Columns, pairs_of
from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

_MOST_UNEXPLAINED = 1e-4  # of a column's variance, however coarsely it is rounded
_ROUNDINGS = 2
_SOLVER_ERROR = 1e-10  # of a column's range
_PROBE_ROWS = 256
_PANEL = 64


class Span:
    """The span of a growing set of columns, over rows in which all of them have values.

    This is a Cholesky factorisation that skips columns. It brings a panel of rows up to date at
    once, so a wide table costs matrix products where the sweep operator would cost passes.
    """

    def __init__(self, members: np.ndarray, summary: Moments, correlations: np.ndarray) -> None:
        self.members, self.summary, self.correlations = members, summary, correlations
        self._left, self._factor = correlations.diagonal().copy(), np.zeros(correlations.shape)
        self._basis: list[int] = []
        self._room = summary.n_values[0] - 2  # with one more, the span would hold every column
        self._triangle = np.empty(math.comb(len(members) + 1, 2))  # the basis's factor, packed
        self._panel = correlations[:_PANEL]
        self._n_seen = self._panel_start = self._panel_rank = 0

    def reach(self, j: int, is_kept: np.ndarray) -> int:
        """Take in the kept columns before `j`, and give its place among the members."""
        place = int(self.members.searchsorted(j))
        for k in range(self._n_seen, place):
            if is_kept[self.members[k]] and len(self._basis) < self._room:
                self._add(k)
        self._n_seen = place
        return place

    def unexplained(self, k: int) -> float:
        return max(float(self._left[k]), 0.0)

    def terms(self, k: int) -> tuple[list[int], np.ndarray]:
        """The members whose part in the fit of member `k` is more than its error, and each part."""
        if not (basis := self._basis):
            return [], np.zeros(0)
        weights = blas.dtpsv(len(basis), self._triangle, self._factor[: len(basis), k])
        matters = np.abs(weights) > math.sqrt(self.unexplained(k) + 1e-16)
        return np.array(basis)[matters].tolist(), weights[matters]

    def _add(self, k: int) -> None:
        if (share := self.unexplained(k)) <= COLLINEAR:
            return
        rank = len(self._basis)
        if k >= self._panel_start + len(self._panel):
            done = self._factor[:rank, k:]
            self._panel = self.correlations[k : k + _PANEL, k:] - done[:, :_PANEL].T @ done
            self._panel_start, self._panel_rank = k, rank
        at, recent = k - self._panel_start, self._factor[self._panel_rank : rank, k:]
        row = (self._panel[at, at:] - recent[:, 0] @ recent) / math.sqrt(share)
        self._factor[rank, k:] = row
        self._triangle[math.comb(rank + 1, 2) :][: rank + 1] = self._factor[: rank + 1, k]
        self._left[k:] -= row * row
        self._basis.append(k)


class Combinations:
    """Asked about columns in their order. Those missing in the same rows share a `Span`."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._spans: dict[tuple[int, int | None], Span] = {}
        same_gaps = columns.covers & columns.covers.T
        self._last_alike = len(same_gaps) - 1 - same_gaps[:, ::-1].argmax(axis=1)

    def terms_of(self, j: int, is_kept: np.ndarray) -> list[int]:
        """The kept columns of which column `j` is a combination, if there are any."""
        terms = self._search(j, is_kept) if (self._columns.covers[:, j] & is_kept).any() else []
        for key in [key for key in self._spans if key[0] <= j]:
            del self._spans[key]
        return terms

    def _search(self, j: int, is_kept: np.ndarray) -> list[int]:
        if self._is_ruled_out_early(j, is_kept):
            return []
        if terms := self._terms_in(self._span(j), j, is_kept):
            return terms
        # A table with few rows has kept columns that the span had no room for.
        columns = self._columns
        strengths = np.abs(columns.pairs.correlations[j]) * (columns.covers[:, j] & is_kept)
        if 1 - strengths.max() ** 2 > _MOST_UNEXPLAINED:
            return []
        return self._terms_in(self._span_of(np.array([strengths.argmax(), j]), j), j, is_kept)

    def _terms_in(self, span: Span, j: int, is_kept: np.ndarray) -> list[int]:
        place = span.reach(j, is_kept)
        if span.unexplained(place) > _MOST_UNEXPLAINED:
            return []
        terms, weights = span.terms(place)
        if not terms or span.summary.n_values[0] < needed_rows(len(terms)):
            return []
        needed = needed_evidence(int(is_kept.sum()) + 1, len(terms))
        if self._columns.bulk(j).evidence(len(terms)) < needed:
            return []
        return span.members[terms].tolist() if self._is_exact(span, terms, weights, place) else []

    def _is_ruled_out_early(self, j: int, is_kept: np.ndarray) -> bool:
        """Whether the first rows of an incomplete column spare it a pass over the whole table."""
        summary = self._columns.summary
        n_rows = _PROBE_ROWS + 2 * int(self._columns.covers[:, j].sum())
        if not n_rows < summary.n_values[j] < self._columns.X.n_rows:
            return False
        probe = self._span(j, n_rows)
        place = probe.reach(j, is_kept)
        left = probe.unexplained(place) * probe.summary.squares[place] / n_rows
        return bool(left > 100 * _MOST_UNEXPLAINED * summary.squares[j] / summary.n_values[j])

    def _rows(self, j: int) -> Array | None:
        columns = self._columns
        if columns.summary.n_values[j] == columns.X.n_rows:
            return None
        return columns.X.xp.flatnonzero(~columns.X.xp.isnan(columns.values(j)))

    def _span(self, j: int, n_rows: int | None = None) -> Span:
        columns, last = self._columns, int(self._last_alike[j])
        if (last, n_rows) not in self._spans:
            members = np.flatnonzero(columns.covers[: last + 1, j])
            self._spans[last, n_rows] = self._span_of(members, j, n_rows)
        return self._spans[last, n_rows]

    def _span_of(self, members: np.ndarray, j: int, n_rows: int | None = None) -> Span:
        """Over the rows in which column `j` has a value, or the first of them."""
        columns, rows = self._columns, self._rows(j)
        if rows is None:
            summary = Moments._make(field[members] for field in columns.summary)
            correlations = columns.pairs.correlations
            is_all = len(members) == len(correlations)
            return Span(
                members, summary, correlations if is_all else correlations[np.ix_(members, members)]
            )
        X = columns.some(members, rows[:n_rows])
        summary = moments(X)
        return Span(members, summary, pairs_of(X, summary).correlations)

    def _is_exact(self, span: Span, terms: list[int], weights: np.ndarray, target: int) -> bool:
        columns, places = self._columns, [*terms, target]
        which, summary = span.members[places], Moments._make(f[places] for f in span.summary)
        spreads, rounding = np.sqrt(summary.squares), _ROUNDINGS * columns.epsilons[which]

        # No row is read unless rounding could account for all that the fit leaves.
        sizes = np.abs(summary.mean) * np.sqrt(summary.n_values) / spreads + 1
        noise = 4 * np.append(np.abs(weights), 1) @ (rounding * sizes + math.sqrt(COLLINEAR))
        if span.unexplained(target) > noise**2:
            return False

        inner = lu_factor(span.correlations[np.ix_(terms, terms)], check_finite=False)
        weights = np.append(lu_solve(inner, span.correlations[terms, target]), -1) / spreads
        X = columns.some(which, self._rows(int(which[-1])))
        # The normal equations square the condition number, and one step on the rows undoes that.
        missed = _gradient(X, summary.mean, weights) / spreads
        weights[:-1] -= lu_solve(inner, missed[:-1]) / spreads[:-1]
        return _is_level(X, weights, rounding, [columns.bulk(i) for i in which.tolist()])


def _gradient(X: Matrix, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's product with the residual `(X - mean) @ weights`."""
    line, weights = coefficients(X, mean), X.xp.asarray(weights)

    def partial(chunk: Matrix) -> Array:
        centred = tile(chunk, line, np.dtype(np.float64))
        return (centred @ weights) @ centred

    return to_host(reduce_rows(partial, operator.iadd, X, tiled=True))


def _is_level(X: Matrix, weights: np.ndarray, rounding: np.ndarray, bulks: list[Bulk]) -> bool:
    """Whether one constant lies within every row's rounding of `X @ weights`.

    Rows are measured from the bulk, not the mean, so an outlier widens no other row's allowance.
    """
    xp, (low, high) = X.xp, np.array([(bulk.low, bulk.high) for bulk in bulks]).T
    line = coefficients(X, low)
    floor = np.abs(weights) @ (rounding * np.maximum(high, -low) + _SOLVER_ERROR * (high - low))
    slopes, weights = xp.asarray(np.abs(weights) * (rounding + _SOLVER_ERROR)), xp.asarray(weights)

    def partial(chunk: Matrix) -> Array:
        centred = tile(chunk, line, np.dtype(np.float64))
        sums, allowed = centred @ weights, xp.abs(centred) @ slopes
        return np.array([float((sums - allowed).max()), float((-sums - allowed).max())])

    ends: Array = reduce_rows(partial, np.maximum, X, tiled=True)
    return bool(ends.sum() <= 2 * floor)
