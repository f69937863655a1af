"""Exact nearest rows, k-distances, and sums over the rows within a radius.

Memory is O(n k), however many rows tie. All arrays are finite and C-ordered. Rows and their
queries may both be a `SparseMatrix` instead.
"""

from types import ModuleType
from typing import NamedTuple, cast

import numpy as np

from cuprep_kernels.neighbors.copies import without_surplus_copies
from cuprep_kernels.neighbors.exact import (
    COSINE,
    EUCLIDEAN,
    MANHATTAN,
    TIE,
    Lists,
    Queries,
    new_tally,
)
from cuprep_kernels.neighbors.postings import Postings, SparseQueries, unit_rows
from cuprep_kernels.neighbors.tree import LEAF, Tree, grow, padded
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.dispatch import costly_op, for_sparse, op, sooner
from cuprep_kernels.runtime.matrix import NotFiniteError
from cuprep_kernels.runtime.memory import in_blocks, is_within_limit, require_room
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.sparse import SparseMatrix

METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE}

SPARE = 3  # places past the k-th, so that a few ties need no second search
_MOST_ROOM = 12  # times that, where ties are the rule
_LEAST_SIZE = 1e-135
_LEAST_DISTANCE = 1e-150  # where all rows are equal, densities are equal and finite


class RowIndex(NamedTuple):
    """A tree of rows, less the copies of a row that come too late to be in any list."""

    tree: Tree
    kept: Array | None  # the rows in the tree, or None for all
    stand_ins: Array | None  # for every row, the place among those of an equal one

    @property
    def backend(self) -> str:
        return self.tree.backend

    @property
    def size(self) -> int:
        return self.tree.size


class Neighborhoods(NamedTuple):
    """For each query, every row within its k-distance."""

    radii: Array
    lists: Lists
    overflow: Queries | None  # the queries with more ties than their lists hold
    metric: int


def search_work(n_points: int, width: int) -> float:
    """Estimate the multiply-adds for each cell of the queries.

    In few columns, the tree skips most rows.
    """
    return min(n_points / 2, 300 * 1.6 ** min(width, 64)) + 60_000 / width


def embed(X: Array, origin: np.ndarray, metric: int, *, are_queries: bool = False) -> Array:
    """Check rows that are relative to `origin`, and return them as the search takes them.

    For the cosine, they are scaled to length 1.
    """
    xp, cells = namespace(X), X.values if isinstance(X, SparseMatrix) else X
    size = max(-float(cells.min()), float(cells.max())) if cells.size else 0.0
    if not size < 1 / _LEAST_SIZE or (0 < size < _LEAST_SIZE and not are_queries):
        raise NotFiniteError(
            f"values of size {size:.0e} cannot be squared in float64: rescale them"
        )
    if metric != COSINE:
        return X
    if isinstance(X, SparseMatrix):
        return unit_rows(X)
    units, origin = xp.empty((len(X), X.shape[1] + 1)), xp.asarray(origin)
    for some in in_blocks(len(X), X.shape[1], backend_of(X)):
        rows, out = X[some] + origin, units[some]
        largest = xp.abs(rows).max(axis=1, keepdims=True)
        # Rows of zeros get an axis of their own, at right angles to every other row.
        out[:, :-1], out[:, -1:] = rows / xp.where(largest > 0, largest, 1.0), largest == 0
        out /= xp.sqrt((out * out).sum(axis=1, keepdims=True))
    return units


def seconds_to_search(n_points: int, n_queries: int, length: int, width: int) -> float:
    """Estimate the time of the plain form, which scores every pair and measures the listed ones."""
    return n_queries * (7e-9 * n_points + 1e-8 * length * width)


@costly_op(lambda X, n_queries=None: seconds_to_search(len(X), n_queries or len(X), 0, 0))
def build_tree(kernels: ModuleType, X: Array, n_queries: int | None = None) -> Tree:
    """Return a k-d tree of X's rows.

    Given the number of queries that it will ever have, the tree may be left flat. The plain form
    has no use for any other.
    """
    is_few = is_plain() or (n_queries is not None and n_queries <= kernels.few_queries(X.shape[1]))
    return grow(kernels, X, is_few)


for_sparse(build_tree)(lambda X, n_queries=None: Postings.of(X))


def _as_queries(kernels: ModuleType, tree: Tree, X: Array | None) -> Queries:
    if isinstance(tree, Postings):
        return cast(Queries, tree.own if X is None else SparseQueries.of(X))
    xp = namespace(tree.ids)
    if X is None:
        return Queries(tree.rows, tree.ids, xp.arange(len(tree.ids), dtype=np.int32) // LEAF)
    homes = kernels.home_leaves(tree.boxes, X)
    order = xp.argsort(homes).astype(np.int32)
    return Queries(padded(X, order), order, homes[order])


def empty_lists(tree: Tree, n_queries: int, length: int) -> Lists:
    xp, shape = namespace(tree.ids), (n_queries, length)
    what = f"a list of {length:,} neighbours for each of {n_queries:,} rows"
    require_room(what, 12 * n_queries * length, tree.backend, copies=2)
    return Lists(xp.empty(shape), xp.empty(shape, np.int32))


def _search(
    kernels: ModuleType, tree: Tree, queries: Queries, length: int, needed: int, metric: int
) -> Lists:
    lists = empty_lists(tree, len(queries.ids), length)
    seconds = seconds_to_search(len(tree.ids), len(queries.ids), needed, tree.width)
    sooner(kernels, seconds).fill_lists(tree, queries, lists, needed, metric)
    return lists


def _seconds_for(n_points: int, queries: Array | None) -> float:
    return seconds_to_search(n_points, n_points if queries is None else len(queries), 0, 0)


@costly_op(lambda X, longest, n_queries=None: seconds_to_search(len(X), n_queries or len(X), 0, 0))
def build_index(
    kernels: ModuleType, X: Array, longest: int, n_queries: int | None = None
) -> RowIndex:
    """Return an index for lists of up to `longest` rows, in which a row counts itself."""
    kept, stand_ins = without_surplus_copies(X, longest)
    return RowIndex(build_tree(X if kept is None else X[kept], n_queries), kept, stand_ins)


@costly_op(lambda index, queries, *_: _seconds_for(len(index.tree.ids), queries))
def nearest_in(
    kernels: ModuleType, index: RowIndex, queries: Array | None, k: int, metric: int
) -> Lists:
    """Return the `k` rows nearest to each query, or with no queries, to each other row."""
    (tree, kept, stand_ins), length = index, k + (queries is None)
    lists = _search(kernels, tree, _as_queries(kernels, tree, queries), length, length, metric)
    if queries is None:
        return others_in(lists, kept, stand_ins)
    return lists if kept is None else Lists(lists.distances, kept[lists.rows])


@costly_op(lambda X, queries, k, metric: _seconds_for(len(X), queries))
def nearest(kernels: ModuleType, X: Array, queries: Array | None, k: int, metric: int) -> Lists:
    """Return `nearest_in` for rows that are searched only once."""
    index = build_index(X, k + (queries is None), len(X if queries is None else queries))
    return nearest_in(index, queries, k, metric)


for_sparse(build_index)(lambda X, *_: RowIndex(build_tree(X), None, None))
for_sparse(nearest)(lambda X, *search: nearest_in(build_index(X, len(X)), *search))


def others_in(lists: Lists, kept: Array | None, stand_ins: Array | None) -> Lists:
    """Return each row's nearest others, from the lists of the `kept` rows among themselves."""
    if kept is not None:
        lists = Lists(lists.distances[stand_ins], kept[lists.rows][stand_ins])
    return without_selves(lists, namespace(lists.rows).arange(len(lists.rows)))


def without_selves(lists: Lists, own: Array) -> Lists:
    """Remove each query from its own list, given the queries' row numbers in `own`."""
    xp, (distances, rows) = namespace(own), lists
    # A row's own place holds distance 0, as do all before it.
    past_itself = xp.cumsum(rows[:, :-1] == own[:, None], axis=1) > 0
    return Lists(distances[:, 1:], xp.where(past_itself, rows[:, 1:], rows[:, :-1]))


def _room_for_ties(kernels: ModuleType, tree: Tree, queries: Queries, k: int, metric: int) -> int:
    """Return the lists' length, which grows if a sample shows that ties would often fill them."""
    n_queries, length, most = len(queries.ids), k + SPARE, _MOST_ROOM * (k + SPARE)
    if tree.backend != "cpu" or n_queries < 16 * LEAF or 2 * most > len(tree.ids):
        return length
    places = np.arange(LEAF, dtype=np.int32)
    sample = queries.subset(places + n_queries // 2)._replace(ids=places)
    lists = _search(kernels, tree, sample, most, k + 1, metric)
    sizes = (lists.distances <= lists.distances[:, [k]] * TIE).sum(axis=1)
    if 4 * (sizes >= length).sum() < LEAF or not is_within_limit(12 * n_queries * most, "cpu"):
        return length
    return min(2 * int(sizes.max()), most)


@costly_op(lambda tree, counts, X, k, metric: _seconds_for(len(counts), X))
def neighborhoods(
    kernels: ModuleType, tree: Tree, counts: Array, X: Array | None, k: int, metric: int
) -> Neighborhoods:
    """Return the rows within each query's k-distance.

    The tree's rows are distinct, and each stands for `counts` equal ones. With no X, the queries
    are those rows. Each is then in its own neighbourhood, but does not count towards its own k.
    """
    xp, n_points = namespace(counts), len(tree.ids)
    queries = _as_queries(kernels, tree, X)
    length = min(_room_for_ties(kernels, tree, queries, k, metric), n_points)
    lists = _search(kernels, tree, queries, length, min(k + 1, n_points), metric)
    radii = radii_of(counts, lists, k, X is None)
    overflow = None
    if length < n_points:
        crowded = xp.flatnonzero((lists.distances[:, -1] <= radii * TIE)[queries.ids])
        overflow = queries.subset(crowded) if len(crowded) else None
    return Neighborhoods(radii, lists, overflow, metric)


@op
def radii_of(kernels: ModuleType, counts: Array, lists: Lists, k: int, are_own: bool) -> Array:
    """Return each query's k-distance."""
    distances = kernels.k_distances(lists, counts, k + are_own, k)
    return namespace(counts).maximum(distances, _LEAST_DISTANCE)


def at_queries(lists: Lists, values: Array) -> Array:
    """Return the value of the row that each query equals, or 0 if it equals none."""
    return namespace(values).where(lists.distances[:, 0] == 0, values[lists.rows[:, 0]], 0.0)


@op
def listed_sums(
    kernels: ModuleType, radii: Array, lists: Lists, weights: Array, floors: Array
) -> Array:
    """Return the sums of `sums_within`, over the listed rows alone."""
    tally = new_tally(radii, weights, floors)
    kernels.add_lists(tally, lists)
    return tally.sums


@costly_op(lambda X, queries, *_: _seconds_for(len(X), queries))
def sums_around(
    kernels: ModuleType,
    X: Array,
    queries: Array,
    radii: Array,
    weights: Array,
    floors: Array,
    metric: int,
) -> Array:
    """Return the sums of `sums_within`, over the rows of X within the given radii."""
    tree = build_tree(X, len(queries))
    tally = new_tally(radii, weights, floors)
    kernels.fill_tally(tree, _as_queries(kernels, tree, queries), tally, metric)
    return tally.sums


@costly_op(lambda tree, near, *_: _seconds_for(len(tree.ids), near.radii))
def sums_within(
    kernels: ModuleType, tree: Tree, near: Neighborhoods, weights: Array, floors: Array
) -> Array:
    """Sum `weights`, and `weights * max(distance, floors)`, over each neighbourhood."""
    tally = new_tally(near.radii, weights, floors)
    kernels.add_lists(tally, near.lists)
    if near.overflow is not None:
        tally.sums[:, near.overflow.ids] = 0.0
        kernels.fill_tally(tree, near.overflow, tally, near.metric)
    return tally.sums


@costly_op(lambda tree, queries, *_: _seconds_for(len(tree.ids), queries))
def rows_within(
    kernels: ModuleType, tree: Tree, queries: Array, radii: Array, starts: Array, metric: int
) -> tuple[Array, Lists]:
    """Count the rows within each query's radius, and list them in no order as far as there is room.

    The lists are flat, and query `i` has the places from `starts[i]` to `starts[i + 1]`.
    """
    xp, n_places = namespace(radii), int(starts[-1])
    require_room(f"a list of {n_places:,} neighbours", 12 * n_places, tree.backend, copies=2)
    found, ones = Lists(xp.empty(n_places), xp.empty(n_places, np.int32)), xp.ones(len(tree.ids))
    tally = new_tally(radii, ones, ones)._replace(starts=starts, **found._asdict())
    faster = sooner(kernels, _seconds_for(len(ones), radii))
    faster.fill_tally(tree, _as_queries(kernels, tree, queries), tally, metric)
    return tally.sums[0].astype(np.int64), found
