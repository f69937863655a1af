"""The CPU's search among sparse rows. A query scores every row, and measures those left."""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors.candidates import UNDERFLOW, slack
from cuprep_kernels.neighbors.cpu_products import Wanted
from cuprep_kernels.neighbors.exact import (
    MANHATTAN,
    NO_ROW,
    add_row,
    clear,
    distance_of,
    insert,
    score_of,
)
from cuprep_kernels.neighbors.postings import Postings, SparseQueries
from cuprep_kernels.neighbors.walking import add_term
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.sparse.pairing import Parts, next_cells, parts_of

_TASK_PAIRS = 2**21


class _SparseSearch(NamedTuple):
    rows: Parts
    columns: Parts
    sizes: Array
    queries: Parts
    query_sizes: Array
    owners: Array
    slack: float


@cpu_helper
def _score(search: _SparseSearch, query: int, metric: int, scores: Array) -> None:
    (values, columns, starts), (cells, rows, firsts) = search.queries, search.columns
    for row in range(len(scores)):
        scores[row] = search.sizes[row] + search.query_sizes[query]
    for at in range(starts[query], starts[query + 1]):
        x, column = values[at], columns[at]
        for place in range(np.uint64(firsts[column]), np.uint64(firsts[column + 1])):
            y = cells[place]
            term = abs(x) + abs(y) - abs(x - y) if metric == MANHATTAN else 2 * x * y
            scores[np.uint64(rows[place])] -= term


@cpu_helper
def _measure(A: Parts, a: int, B: Parts, b: int, metric: int, sums: Array) -> float:
    i, i_stop, j, j_stop = A[2][a], A[2][a + 1], B[2][b], B[2][b + 1]
    sums[0] = sums[1] = sums[2] = sums[3] = 0.0
    while i < i_stop or j < j_stop:
        column, x, y, i, j = next_cells(A, i, i_stop, B, j, j_stop)
        sums[column & 3] = add_term(x, y, sums[column & 3], metric)
    return distance_of((sums[0] + sums[2]) + (sums[1] + sums[3]), metric)


@cpu_helper
def _bound(search: _SparseSearch, scores: Array, distances: Array, rows: Array) -> float:
    """Return a score that so many rows are within, but for the query's own share of the error."""
    bound = np.inf
    for row in range(len(scores)):
        upper = scores[row] + search.slack * search.sizes[row]
        if upper < bound:
            insert(distances, rows, upper, row)
            bound = distances[-1]
    for place in range(len(rows)):
        distances[place], rows[place] = np.inf, NO_ROW
    return bound


@cpu_kernel
def _search(
    start: int, stop: int, search: _SparseSearch, out: Wanted, scores: Array, sums: Array
) -> None:
    lists, tally, needed, metric = out
    for query in range(start, stop):
        owner, error = search.owners[query], search.slack * search.query_sizes[query] + UNDERFLOW
        _score(search, query, metric, scores)
        if len(tally.radii):
            limit = score_of(tally.radii[owner], metric)
        else:
            distances, rows = lists.distances[owner, :needed], lists.rows[owner, :needed]
            limit = _bound(search, scores, distances, rows) + error
        for row in range(len(scores)):
            if scores[row] - search.slack * search.sizes[row] > limit + error:
                continue
            distance = _measure(search.queries, query, search.rows, row, metric, sums)
            if len(tally.radii):
                add_row(tally, owner, distance, row)
                continue
            insert(lists.distances[owner], lists.rows[owner], distance, row)
            if lists.distances[owner, -1] == 0:  # no later row can enter
                break


def search_postings(index: Postings, queries: SparseQueries, out: Wanted) -> None:
    clear(out.lists, out.tally, queries.ids)
    search = _SparseSearch(
        parts_of(index.own.rows),
        parts_of(index.columns),
        index.own.sizes(out.metric),
        parts_of(queries.rows),
        queries.sizes(out.metric),
        queries.ids,
        slack(queries.rows.n_columns),
    )

    def task(some: slice) -> None:
        _search(some.start, some.stop, search, out, np.empty(len(index.ids)), np.empty(4))

    for_each(task, spans(len(queries.ids), max(1, _TASK_PAIRS // len(index.ids))))
