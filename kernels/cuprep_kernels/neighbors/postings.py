"""The search among sparse rows, which has an inverted index in place of a tree.

A pair's *score* is its sum of squared (or absolute) differences. That is the two rows' own sums,
less a term for each column in which both have a cell, so the index gives a query's score for every
row. Scores only filter. A pair that is measured gets the very bits that its dense rows would.
"""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.factorize import RowSets, group_rows, require_few_enough, sets_of
from cuprep_kernels.neighbors.candidates import UNDERFLOW, slack
from cuprep_kernels.neighbors.exact import MANHATTAN
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.sparse import SparseMatrix, sparse_library
from cuprep_kernels.sparse.pairing import aligned
from cuprep_kernels.sparse.plain import totals, wide_values


class SparseQueries(NamedTuple):
    """Sparse rows in the one form that the search takes. They stand for `Queries` too."""

    rows: SparseMatrix  # float64, with int64 positions
    ids: Array
    sums: Array  # each row's squares, and its absolute values

    @classmethod
    def of(cls, X: SparseMatrix) -> "SparseQueries":
        rows = _widened(X)
        terms = rows.values * rows.values, X.xp.abs(rows.values)
        sums = X.xp.stack([totals(X.row_of_cell, each, len(X)) for each in terms])
        return cls(rows, X.xp.arange(len(X), dtype=np.int32), sums)

    def subset(self, places: Array) -> "SparseQueries":
        return self.of(self.rows[places])._replace(ids=self.ids[places])

    def sizes(self, metric: int) -> Array:
        """Return each row's score against a row of zeros."""
        return self.sums[int(metric == MANHATTAN)]


class Postings(NamedTuple):
    """Stands for a `Tree`."""

    own: SparseQueries
    columns: SparseMatrix  # the transpose

    @classmethod
    def of(cls, X: SparseMatrix) -> "Postings":
        require_few_enough(len(X))
        own = SparseQueries.of(X)
        return cls(own, _widened(SparseMatrix.of(own.rows.csr.T.tocsr())))

    @property
    def ids(self) -> Array:
        return self.own.ids

    @property
    def backend(self) -> str:
        return self.columns.backend

    @property
    def size(self) -> int:
        return self.columns.size

    @property
    def width(self) -> int:
        """About how many cells a pair of rows stores."""
        return 1 + 2 * self.size // len(self.ids)


def _widened(X: SparseMatrix) -> SparseMatrix:
    indices, indptr = (part.astype(np.int64, copy=False) for part in (X.indices, X.indptr))
    return SparseMatrix(wide_values(X), indices, indptr, X.origin)


def longest_row(X: SparseMatrix) -> int:
    return int(X.xp.diff(X.indptr).max())


def most_terms(index: Postings, queries: SparseMatrix) -> int:
    """Return the most cells of the index that one query reads."""
    lengths = queries.xp.diff(index.columns.indptr)[queries.indices].astype(np.float64)
    return int(totals(queries.row_of_cell, lengths, len(queries)).max())


def score_bounds(
    index: Postings, queries: SparseMatrix, sizes: Array, metric: int
) -> tuple[Array, Array]:
    """Return the lower and the upper bounds of the scores, with a row for each query."""
    xp, both = queries.xp, sizes[:, None] + index.own.sizes(metric)
    scores = both.copy()
    if queries.size and (shared := index.columns[queries.indices]).size:
        x, y = queries.values[shared.row_of_cell], shared.values
        terms = xp.abs(x) + xp.abs(y) - xp.abs(x - y) if metric == MANHATTAN else 2 * x * y
        pairs = queries.row_of_cell[shared.row_of_cell] * both.shape[1] + shared.indices
        scores -= totals(pairs, terms, both.size).reshape(both.shape)
    errors = both * slack(queries.n_columns) + UNDERFLOW
    return scores - errors, scores + errors


def gaps_in_lanes(A: SparseMatrix, B: SparseMatrix) -> Array:
    """Return the differences of paired rows as (step, lane, pair), less the steps that are 0."""
    xp, (cells, (x, y)) = A.xp, aligned(A, B)
    lanes = cells.indices % 4 * len(A) + cells.row_of_cell
    order = xp.argsort(lanes, kind="stable")
    steps = xp.arange(len(order)) - xp.searchsorted(lanes := lanes[order], lanes)
    gaps = xp.zeros((int(steps.max()) + 1 if len(steps) else 1, 4 * len(A)))
    gaps[steps, lanes] = (x - y)[order]
    return gaps.reshape(-1, 4, len(A))


def unit_rows(X: SparseMatrix) -> SparseMatrix:
    """Scale each row to length 1. Rows of zeros get an axis of their own, as dense ones do."""
    xp, values, largest = X.xp, wide_values(X), X.xp.zeros(len(X))
    xp.maximum.at(largest, X.row_of_cell, xp.abs(values))
    values = values / xp.where(largest > 0, largest, 1.0)[X.row_of_cell]
    lengths = xp.sqrt(totals(X.row_of_cell, values * values, len(X)))
    units = X.holding(values / xp.maximum(lengths, 1.0)[X.row_of_cell])
    axis = SparseMatrix.of_dense((largest == 0).astype(np.float64)[:, None])
    return SparseMatrix.of(sparse_library(X.backend).hstack([units.csr, axis.csr], format="csr"))


def equal_rows(X: SparseMatrix) -> RowSets:
    """Group the rows. Those of like length are compared as dense rows of places and values."""
    xp, X = X.xp, X.where(X.values != 0)
    lengths, leaders = xp.diff(X.indptr), xp.empty(len(X), np.int32)
    for bits in range(longest_row(X).bit_length() + 1):
        if len(rows := xp.flatnonzero((lengths >= 2**bits // 2) & (lengths < 2**bits))):
            some, cells = X[rows], xp.zeros((len(rows), 2, 2**bits))
            places = xp.arange(some.size) - some.indptr[some.row_of_cell]
            cells[some.row_of_cell, 0, places] = some.indices
            cells[some.row_of_cell, 1, places] = wide_values(some)
            firsts, codes = group_rows(cells.reshape(len(rows), -1))
            leaders[rows] = rows[firsts][codes]
    return sets_of(leaders)
