"""Exact linear combinations: correlations propose them, and every row must confirm them."""

import math
import operator

import numpy as np
from scipy import linalg

from cuprep.integration.redundant.chance import SPARE_ROWS
from cuprep.integration.redundant.columns import Columns, pairs_of
from cuprep.regression import COLLINEAR
from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

_MOST_UNEXPLAINED = 1e-4  # of a column's variance, however coarsely it is rounded
_ROUNDINGS = 4
_SOLVER_ERROR = 1e-10  # of a column's range
_PROBE_ROWS = 256
_PANEL = 96


class Span:
    """The span of a growing set of columns, over rows in which all of them have values.

    This is a Cholesky factorisation that skips columns. Its updates wait until they fill a
    panel, so a wide table costs matrix products where the sweep operator would cost passes.
    """

    def __init__(self, members: np.ndarray, summary: Moments, correlations: np.ndarray) -> None:
        self.members, self.summary, self.correlations = members, summary, correlations
        self._left, self._factor = correlations.copy(), np.zeros(correlations.shape)
        self._basis: list[int] = []
        self._room = summary.n_values[0] - 1 - SPARE_ROWS
        self._n_seen = self._n_applied = 0

    def reach(self, j: int, is_kept: np.ndarray) -> int:
        """Take in the kept columns before `j`, and give its place among the members."""
        place = int(self.members.searchsorted(j))
        for k in range(self._n_seen, place):
            if is_kept[self.members[k]] and len(self._basis) < self._room:
                self._add(k)
        self._n_seen = place
        return place

    def unexplained(self, k: int) -> float:
        waiting = self._factor[self._n_applied : len(self._basis), k]
        return max(float(self._left[k, k] - waiting @ waiting), 0.0)

    def terms(self, k: int) -> list[int]:
        """The members whose part in the fit of member `k` is more than its error."""
        if not (basis := self._basis):
            return []
        factor = self._factor[: len(basis)]
        weights = linalg.solve_triangular(factor[:, basis], factor[:, k], check_finite=False)
        error = math.sqrt(self.unexplained(k) + 1e-16)
        return np.array(basis)[np.abs(weights) > error].tolist()

    def _add(self, k: int) -> None:
        if (share := self.unexplained(k)) <= COLLINEAR:
            return
        rank = len(self._basis)
        waiting = self._factor[self._n_applied : rank, k:]
        self._factor[rank, k:] = (self._left[k, k:] - waiting[:, 0] @ waiting) / math.sqrt(share)
        self._basis.append(k)
        if len(waiting) + 1 == _PANEL:
            panel = self._factor[self._n_applied : rank + 1, k:]
            self._left[k:, k:] -= panel.T @ panel
            self._n_applied = rank + 1


class Combinations:
    """Asked about columns in their order. Those with the same gaps share a `Span`."""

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
        span = self._span(j)
        place = span.reach(j, is_kept)
        if span.unexplained(place) > _MOST_UNEXPLAINED or not (terms := span.terms(place)):
            return []
        return span.members[terms].tolist() if self._is_exact(span, terms, place) else []

    def _is_ruled_out_early(self, j: int, is_kept: np.ndarray) -> bool:
        """Whether the first rows of a column with gaps spare it a pass over the whole table."""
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
            if (rows := self._rows(j)) is None:
                summary = Moments._make(field[members] for field in columns.summary)
                correlations = columns.pairs.correlations[np.ix_(members, members)]
            else:
                X = columns.some(members, rows[:n_rows])
                summary = moments(X)
                correlations = pairs_of(X, summary).correlations
            self._spans[last, n_rows] = Span(members, summary, correlations)
        return self._spans[last, n_rows]

    def _is_exact(self, span: Span, terms: list[int], target: int) -> bool:
        columns, places = self._columns, [*terms, target]
        which, summary = span.members[places], Moments._make(f[places] for f in span.summary)
        spreads = np.sqrt(summary.squares)
        inner = span.correlations[np.ix_(terms, terms)]
        weights = np.append(np.linalg.solve(inner, span.correlations[terms, target]), -1) / spreads

        # No row is read unless rounding could account for all that the fit leaves.
        rounding = _ROUNDINGS * columns.epsilons[which]
        sizes = np.abs(summary.mean) * np.sqrt(summary.n_values) + spreads
        noise = 4 * np.abs(weights) @ (rounding * sizes + math.sqrt(COLLINEAR) * spreads)
        if span.unexplained(target) > noise**2:
            return False
        j = int(which[-1])
        if columns.bulk(j).evidence < columns.needed_evidence + (len(terms) - 1) * math.log(2):
            return False

        X = columns.some(which, self._rows(j))
        xp, line = X.xp, coefficients(X, summary.mean)

        def gradient(chunk: Matrix) -> Array:
            centred = tile(chunk, line, np.dtype(np.float64))
            return (centred @ xp.asarray(weights)) @ centred

        # The normal equations square the condition number, and one step on the rows undoes that.
        missed = to_host(reduce_rows(gradient, operator.iadd, X, tiled=True)) / spreads
        weights[:-1] -= np.linalg.solve(inner, missed[:-1]) / spreads[:-1]

        # The allowance comes from a row's own values and the bulk, so an outlier widens no other's.
        low, high = np.array([columns.bulk(i)[:2] for i in which.tolist()]).T
        floor = np.abs(weights) @ (rounding * np.maximum(high, -low) + _SOLVER_ERROR * (high - low))

        def has_misfit(chunk: Matrix) -> bool:
            centred = tile(chunk, line, np.dtype(np.float64))
            allowed = xp.abs(centred) @ xp.asarray(np.abs(weights) * rounding) + float(floor)
            return bool((xp.abs(centred @ xp.asarray(weights)) > allowed).any())

        return not reduce_rows(has_misfit, operator.or_, X, tiled=True)
