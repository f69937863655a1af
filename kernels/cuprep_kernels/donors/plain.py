"""Matrix products bound the mean squared difference over the columns that two rows share."""

import functools

import numpy as np

from cuprep_kernels.donors.search import DonorSearch
from cuprep_kernels.neighbors.candidates import UNDERFLOW, merge, middle_of, nearest_within, slack
from cuprep_kernels.neighbors.exact import NO_ROW, Lists
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.rounding import sum_of_squares

BATCH, BLOCK_CELLS = 2**12, 2**19


def _terms(rows: Array, middle: Array) -> tuple[Array, Array]:
    """Return the rows about the middle, with 0 for a missing cell, and 1 for each that is not."""
    is_present = rows == rows
    return namespace(rows).where(is_present, rows - middle, 0.0), is_present.astype(np.float64)


def _distances(a: Array, b: Array) -> Array:
    xp, gaps = namespace(a), (a.astype(np.float64) - b).T
    is_common = gaps == gaps
    total = sum_of_squares(xp.ascontiguousarray(xp.where(is_common, gaps, 0.0)))
    return xp.sqrt(total / is_common.sum(axis=0) * len(gaps))


def compare(search: DonorSearch, rows: Array, first_row: int) -> None:
    xp, width, k = namespace(rows), rows.shape[1], search.lists.rows.shape[1]
    middle, cells = middle_of(rows), xp.arange(len(search.columns))
    owners = xp.searchsorted(search.starts, cells, "right") - 1
    y, has_y = (part.T for part in _terms(rows, middle))
    squares, lacking = xp.vstack([has_y, y * y]), xp.where(has_y > 0, 0.0, np.inf)

    def measure(queries: Array, i: Array, j: Array) -> Array:
        return _distances(queries[i], rows[j])

    for some in in_blocks(len(cells), len(rows), backend_of(rows)):
        distinct, own = xp.unique(owners[some], return_inverse=True)
        x, has_x = _terms(search.queries[distinct], middle)
        lengths, counts = xp.hstack([x * x, has_x]) @ squares, has_x @ has_y
        sums, margins = lengths - 2 * x @ y, lengths * slack(width) + UNDERFLOW
        barred = lacking[search.columns[some]]
        lower, upper = (
            xp.where(counts > 0, bound / counts, np.inf)[own] + barred
            for bound in (sums - margins, sums + margins)
        )
        exact = functools.partial(measure, search.queries[owners[some]])
        distances, places = nearest_within(lower, upper, exact, width, k, k)
        places = xp.where(places == NO_ROW, places, places + first_row)
        merge(search.lists, cells[some], Lists(distances, places))
