"""Fills each missing cell from the nearest rows that have its column, found exactly.

Rows are compared over the columns that both have. That breaks the triangle inequality, so every
pair is scored: batches of incomplete rows meet blocks of donors, and only short lists are kept.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.donors.search import DonorSearch, limit_for
from cuprep_kernels.neighbors import seconds_to_search, without_surplus_copies
from cuprep_kernels.neighbors.exact import NO_ROW, Lists
from cuprep_kernels.neighbors.tree import scrambled
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.dispatch import costly_op, sooner
from cuprep_kernels.runtime.forms import SMALL_TABLE
from cuprep_kernels.runtime.memory import is_within_limit, working_bytes
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.transfer import to_backend

Weigh = Callable[[Array], Array]
"""Gives weights for distances: a row for each cell, nearest first, NaN past its last donor."""

LARGEST = 1e150  # sums of the squares of larger values could overflow

_MANY = 256  # fewer rows repay neither a search for equal donors nor a sample
_SAMPLE_STEP = 16
_BYTES_A_PLACE = 64  # in a list, and in the arrays that average it
_BYTES_TO_GROUP = 64  # for each row
_PLAIN_BYTES_A_CELL = 128  # the plain form holds several float64 copies of a block of donors
_FEW_CELLS = 2**12  # in a block, below which its calls cost more than its cells


class Donors(NamedTuple):
    rows: Array
    counts: np.ndarray  # of the values in each column
    means: np.ndarray


@costly_op(lambda X, donors, *_: 0.0 if donors.rows.size <= SMALL_TABLE else np.inf)
def fill_from_donors(kernels: ModuleType, X: Array, donors: Donors, k: int, weigh: Weigh) -> None:
    """Set X's NaN cells to the weighted mean of their `k` nearest donors. Ties go to earlier rows.

    X has the donors' type. A cell gets its column's mean if no donor can be compared with its
    row, or none has any weight. Columns in which the donors have no value are left as they are.
    For an X on a GPU, the donors may stay on the host: they pass through a block at a time.
    """
    xp, backend, width = namespace(X), backend_of(X), X.shape[1]
    k, room = min(k, int(donors.counts.max())), working_bytes(backend) // 2
    fillable = xp.asarray(donors.counts > 0)
    most_cells = room // (2 * X.itemsize)
    if is_plain():
        most_cells = min(most_cells, max(room // _PLAIN_BYTES_A_CELL, _FEW_CELLS))
    incomplete, n_cells = _incomplete_rows(X, fillable, _n_rows(kernels, most_cells, width))
    if not len(incomplete):
        return
    if backend == "cpu":
        seconds = seconds_to_search(len(donors.rows), int(n_cells.sum()), k, width)
        kernels = sooner(kernels, seconds)
    block_rows = _n_rows(kernels, most_cells, width)
    pool = _pool(donors.rows, k, len(incomplete))
    sample = pool[:0] if is_plain() else _sample(pool)
    batches = _batches(n_cells * k * _BYTES_A_PLACE + 2 * width * X.itemsize, room, kernels.BATCH)

    def rows_at(places: Array) -> Array:
        return to_backend(donors.rows[places], backend)

    with Progress(len(incomplete) * len(pool)) as progress:
        for batch in batches:
            rows = incomplete[batch]
            search, owners = _start(xp.ascontiguousarray(X[rows]), fillable, k)
            for block in spans(len(sample), block_rows):
                kernels.compare(search, rows_at(sample[block]), block.start)
            _keep_only_limits(search)
            for block in spans(len(pool), block_rows):
                kernels.compare(search, rows_at(pool[block]), block.start)
                progress.reach(batch.start * len(pool) + len(rows) * block.stop)
            X[rows[owners], search.columns] = _means(search, donors, pool, weigh)


def _n_rows(kernels: ModuleType, most_cells: int, width: int) -> int:
    return max(1, min(kernels.BLOCK_CELLS, most_cells) // width)


def _pool(rows: Array, k: int, n_queries: int) -> Array:
    """Return the positions of the rows to search, in order.

    Of equal rows, only the first `k` can be chosen.
    """
    kept = None
    if n_queries >= _MANY and is_within_limit(len(rows) * _BYTES_TO_GROUP, backend_of(rows)):
        kept, _ = without_surplus_copies(rows, k)
    return namespace(rows).arange(len(rows)) if kept is None else kept


def _sample(pool: Array) -> Array:
    """Return some rows in random order, which set first limits and never change a result.

    Without them, in a table sorted by time, each donor would be nearer than the one before.
    """
    if len(pool) < _MANY:
        return pool[:0]
    size = len(pool) // _SAMPLE_STEP
    if is_on_gpu(pool):
        return pool[scrambled(namespace(pool).arange(size), len(pool))]
    return pool[np.random.default_rng(0).choice(len(pool), size, replace=False)]


def _keep_only_limits(search: DonorSearch) -> None:
    """Empty the lists. Earlier rows may yet tie with the sample's, even at distance 0."""
    search.lists.distances[...], search.lists.rows[...] = np.inf, NO_ROW
    least = limit_for(0.0, search.queries)
    for limits in (search.limits, search.widest):
        limits[...] = namespace(limits).maximum(limits, least)


def _incomplete_rows(X: Array, fillable: Array, step: int) -> tuple[Array, Array]:
    """Return the rows with cells to fill, and how many each has."""
    xp = namespace(X)
    n_cells = xp.concatenate(
        [(xp.isnan(X[rows]) & fillable).sum(axis=1) for rows in spans(len(X), step)]
    )
    rows = xp.flatnonzero(n_cells)
    return rows, n_cells[rows]


def _batches(costs: Array, room: int, longest: int) -> list[slice]:
    """Return runs of rows whose costs fit the room. A row that does not fit goes alone."""
    xp, ends, batches, start = namespace(costs), costs.cumsum(), [], 0
    while start < len(costs):
        fitting = int(xp.searchsorted(ends, ends[start] - costs[start] + room, "right"))
        batches.append(slice(start, min(max(fitting, start + 1), start + longest)))
        start = batches[-1].stop
    return batches


def _start(queries: Array, fillable: Array, k: int) -> tuple[DonorSearch, Array]:
    """Return a search that has met no donor, and the query that each of its cells is in."""
    xp, (n_queries, width) = namespace(queries), queries.shape
    cells = xp.flatnonzero(xp.isnan(queries) & fillable)
    owners, shape = cells // width, (len(cells), k)
    starts = xp.searchsorted(owners, xp.arange(n_queries + 1))
    lists = Lists(xp.full(shape, np.inf), xp.full(shape, NO_ROW, np.int32))
    limits, widest = (xp.full(n, np.inf, queries.dtype) for n in (len(cells), n_queries))
    return DonorSearch(queries, starts, cells % width, lists, limits, widest), owners


def _means(search: DonorSearch, donors: Donors, pool: Array, weigh: Weigh) -> Array:
    xp, (distances, rows) = namespace(search.queries), search.lists
    found = rows != NO_ROW
    cells = xp.where(found, rows, 0), search.columns[:, None]
    places, columns = (to_backend(each, backend_of(pool)) for each in cells)
    values = xp.asarray(donors.rows[pool[places], columns])
    weights = xp.where(found, weigh(xp.where(found, distances, np.nan)), 0.0)
    # Sums relative to the nearest donor's value give that very value when all agree.
    nearest = values[:, 0].astype(np.float64)
    gaps = xp.where(found, values - nearest[:, None], 0.0)
    totals = weights.sum(axis=1)
    means = nearest + (weights * gaps).sum(axis=1) / xp.where(totals != 0, totals, 1.0)
    return xp.where(totals != 0, means, xp.asarray(donors.means)[search.columns])
