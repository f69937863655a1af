"""Matrix products bound the mean squared difference over the columns that two rows share."""

import functools

import numpy as np

from cuprep_kernels.donors.search import DonorSearch
from cuprep_kernels.neighbors.candidates import UNDERFLOW, merge, middle_of, nearest_within, slack
from cuprep_kernels.neighbors.exact import NO_ROW, Lists
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.rounding import multiply_add

BATCH, BLOCK_CELLS = 2**12, 2**19


def _terms(rows: Array, middle: Array) -> tuple[Array, Array]:
    """Return the rows about the middle, with 0 for a missing cell, and 1 for each that is not."""
    is_present = rows == rows
    return namespace(rows).where(is_present, rows - middle, 0.0), is_present.astype(np.float64)


def _distances(queries: Array, rows: Array, i: Array, j: Array) -> Array:
    xp, total, count = namespace(rows), 0.0, 0
    for a, b in zip(queries.T, rows.T, strict=True):
        gaps = a[i].astype(np.float64) - b[j]
        count, gaps = count + (gaps == gaps), xp.where(gaps == gaps, gaps, 0.0)
        total = multiply_add(gaps, gaps, total)
    return xp.sqrt(total / count * rows.shape[1])


def compare(search: DonorSearch, rows: Array, first_row: int) -> None:
    xp, width, k = namespace(rows), rows.shape[1], search.lists.rows.shape[1]
    middle, cells = middle_of(rows), xp.arange(len(search.columns))
    owners = xp.searchsorted(search.starts, cells, "right") - 1
    y, has_y = (part.T for part in _terms(rows, middle))
    squares, lacking = xp.vstack([has_y, y * y]), xp.where(has_y > 0, 0.0, np.inf)

    def measure(queries: Array, i: Array, j: Array) -> Array:
        pairs, own = xp.unique(queries[i] * len(rows) + j, return_inverse=True)  # cells share them
        return _distances(search.queries, rows, pairs // len(rows), pairs % len(rows))[own]

    for some in in_blocks(len(cells), 2 * len(rows), backend_of(rows)):  # the lists need room too
        distinct, own = xp.unique(owners[some], return_inverse=True)
        x, has_x = _terms(search.queries[distinct], middle)
        lengths, counts = xp.hstack([x * x, has_x]) @ squares, has_x @ has_y
        sums, margins = lengths - 2 * x @ y, lengths * slack(width) + UNDERFLOW
        barred = lacking[search.columns[some]]
        lower, upper = (
            xp.where(counts > 0, bound / counts, np.inf)[own] + barred
            for bound in (sums - margins, sums + margins)
        )
        exact = functools.partial(measure, owners[some])
        distances, places = nearest_within(lower, upper, exact, 1, k, k)
        places = xp.where(places == NO_ROW, places, places + first_row)
        merge(search.lists, cells[some], Lists(distances, places))
