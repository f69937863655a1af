import operator
from collections.abc import Callable

import numpy as np

from cuprep_kernels.grouped import Grouping, counts_of, sums_by_group
from cuprep_kernels.order.definitions import neighbouring_ranks
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host


def totals(X: Matrix, grouping: Grouping) -> np.ndarray:
    def partial(rows: slice, chunk: Matrix) -> Array:
        cells, codes = chunk.cells, grouping.codes[rows]
        present = cells == cells
        parts = present, X.xp.where(present, cells, 0)
        return X.xp.stack([sums_by_group(each, codes, grouping.n_groups) for each in parts])

    return to_host(fold_rows(partial, operator.iadd, X, tiled=True))


def neighbours(X: Matrix, grouping: Grouping, shares: np.ndarray, keep: Callable) -> None:
    """Give `keep` the values on either side of each quantile.

    Each column is sorted by value, and then stably by group.
    """
    xp, n_groups = X.xp, grouping.n_groups
    for j in range(X.n_columns):
        column = dense(X.columns(slice(j, j + 1)))[:, 0]
        order = xp.argsort(column, kind="stable")
        groups = xp.where(xp.isnan(column), n_groups, grouping.codes.astype(np.int32))
        ordered = column[order[xp.argsort(groups[order], kind="stable")]]
        counts = to_host(counts_of(groups, n_groups + 1))[:-1]
        *ranks, weight = neighbouring_ranks(counts, shares[:, None], "linear")
        places = np.minimum(np.array(ranks) + (counts.cumsum() - counts), X.n_rows - 1)
        values = to_host(ordered[xp.asarray(places)]).astype(np.float64)
        keep(j, *np.where(counts > 0, values, np.nan), weight)
