"""Every pair is scored, a block of queries at a time. The tree's order plays no part."""

import functools
import operator
from collections.abc import Iterator

import numpy as np

from cuprep_kernels.neighbors import postings
from cuprep_kernels.neighbors.candidates import (
    Measure,
    ProductFilter,
    measured,
    nearest_within,
    slack,
)
from cuprep_kernels.neighbors.candidates import merge as merge
from cuprep_kernels.neighbors.exact import (
    EUCLIDEAN,
    MANHATTAN,
    TIE,
    Lists,
    Queries,
    RadiusSums,
    score_of,
)
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.rounding import sum_of_squares
from cuprep_kernels.runtime.sparse import SparseMatrix

_Blocks = Iterator[tuple[Array, Array, Array, Measure]]


def home_leaves(boxes: Array, X: Array) -> Array:
    return namespace(X).zeros(len(X), np.int32)


def _distances(gaps: Array, metric: int) -> Array:
    """Return distances from gaps by (step, lane, pair), in four interleaved sums as kernels do."""
    xp = namespace(gaps)
    if metric == MANHATTAN:
        s0, s1, s2, s3 = functools.reduce(operator.add, xp.abs(gaps))
        return (s0 + s2) + (s1 + s3)
    s0, s1, s2, s3 = sum_of_squares(gaps)
    return xp.sqrt((s0 + s2) + (s1 + s3)) if metric == EUCLIDEAN else ((s0 + s2) + (s1 + s3)) / 2


@functools.singledispatch
def _blocks(tree: Tree, queries: Queries, metric: int) -> _Blocks:
    """Yield blocks of queries: their ids, the bounds on their scores, and their exact measure.

    A score is a squared distance, or for `MANHATTAN` the distance.
    """
    xp = namespace(tree.ids)
    rows = tree.rows[xp.argsort(tree.ids)]
    products, n_queries = ProductFilter(rows), len(queries.ids)

    def measure(asking: Array, i: Array, j: Array) -> Array:
        gaps = (asking.take(i, axis=0).astype(np.float64) - rows.take(j, axis=0)).T
        return _distances(xp.ascontiguousarray(gaps).reshape(-1, 4, len(i)), metric)

    with Progress(n_queries) as progress:
        for some in in_blocks(n_queries, len(rows), tree.backend):
            asking, margin = queries.rows[some], slack(rows.shape[1])
            if metric == MANHATTAN:
                columns = zip(asking.T.astype(np.float64), rows.T, strict=True)
                sums = sum(xp.abs(a[:, None] - b) for a, b in columns)
                lower, upper = sums * (1 - margin), sums * (1 + margin)
            else:
                lower, upper = products.bounds(asking)
            yield queries.ids[some], lower, upper, functools.partial(measure, asking)
            progress.reach(some.stop)


def _sparse_blocks(
    index: postings.Postings, queries: postings.SparseQueries, metric: int
) -> _Blocks:
    rows, sizes, backend = index.own.rows, queries.sizes(metric), index.backend
    longest = postings.longest_row(rows) + postings.longest_row(queries.rows)

    def measure(asking: SparseMatrix, i: Array, j: Array) -> Array:
        pieces = in_blocks(len(i), longest, backend)
        gaps = (postings.gaps_in_lanes(asking[i[some]], rows[j[some]]) for some in pieces)
        return rows.xp.concatenate([_distances(each, metric) for each in gaps])

    for some in in_blocks(
        len(sizes), len(rows) + postings.most_terms(index, queries.rows), backend
    ):
        asking = queries.rows.rows(some)
        lower, upper = postings.score_bounds(index, asking, sizes[some], metric)
        yield queries.ids[some], lower, upper, functools.partial(measure, asking)


_blocks.register(postings.Postings, _sparse_blocks)


def fill_lists(tree: Tree, queries: Queries, lists: Lists, needed: int, metric: int) -> None:
    width, length = tree.width, lists.rows.shape[1]
    for ids, lower, upper, measure in _blocks(tree, queries, metric):
        found = nearest_within(lower, upper, measure, width, length, needed)
        lists.distances[ids], lists.rows[ids] = found


def _terms(tally: RadiusSums, radii: Array, distances: Array, rows: Array) -> tuple[Array, Array]:
    """Return what each pair adds to its query's two sums."""
    xp, is_within = namespace(rows), distances <= radii * TIE
    rows = xp.where(is_within, rows, 0)
    weights = tally.weights[rows] * is_within
    return weights, weights * xp.where(is_within, xp.maximum(distances, tally.floors[rows]), 0.0)


def fill_tally(tree: Tree, queries: Queries, tally: RadiusSums, metric: int) -> None:
    xp = namespace(tree.ids)
    for ids, lower, _, measure in _blocks(tree, queries, metric):
        radii = tally.radii[ids]
        limits = score_of(radii, metric)
        i, rows, distances = measured(lower <= limits[:, None], measure, tree.width)
        for sums, terms in zip(tally.sums, _terms(tally, radii[i], distances, rows), strict=True):
            sums[ids] += xp.bincount(i, terms, len(ids)) if len(i) else 0.0
        if len(tally.starts):
            is_within = distances <= radii[i] * TIE
            _list(tally, ids, i[is_within], distances[is_within], rows[is_within])


def _list(tally: RadiusSums, ids: Array, queries: Array, distances: Array, rows: Array) -> None:
    """Write pairs, which come query by query, as far as each query has room."""
    xp, owners = namespace(ids), ids[queries]
    places = tally.starts[owners] + xp.arange(len(rows)) - xp.searchsorted(queries, queries)
    fits = xp.flatnonzero(places < tally.starts[owners + 1])
    tally.distances[places[fits]], tally.rows[places[fits]] = distances[fits], rows[fits]


def add_lists(tally: RadiusSums, lists: Lists) -> None:
    for some in in_blocks(len(lists.rows), lists.rows.shape[1], backend_of(lists.rows)):
        both = _terms(tally, tally.radii[some, None], lists.distances[some], lists.rows[some])
        tally.sums[:, some] += namespace(lists.rows).stack(both).sum(axis=2)


def k_distances(lists: Lists, counts: Array, needed: int, k: int) -> Array:
    """Return each query's `k_distance`."""
    xp, (distances, rows) = namespace(counts), lists
    totals = counts[rows[:, : k + 1]].cumsum(axis=1)
    is_enough = (distances[:, 0] == 0) & (totals[:, 0] >= needed)
    wanted = xp.where(is_enough, totals[:, 0] + k, needed)
    places = xp.minimum((totals < wanted[:, None]).sum(axis=1), totals.shape[1] - 1)
    return distances[xp.arange(len(rows)), places]
