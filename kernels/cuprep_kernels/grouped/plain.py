import operator
from collections.abc import Callable

import numpy as np

from cuprep_kernels.grouped import Grouping, sums_by_group
from cuprep_kernels.order.definitions import neighbouring_ranks
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.by_column import map_batches
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host


def totals(X: Matrix, grouping: Grouping) -> np.ndarray:
    def partial(rows: slice, chunk: Matrix) -> Array:
        cells, codes = chunk.cells, grouping.codes[rows]
        present = cells == cells
        parts = present, X.xp.where(present, cells, 0)
        return X.xp.stack([sums_by_group(each, codes, grouping.n_groups) for each in parts])

    return to_host(fold_rows(partial, operator.iadd, X, tiled=True))


def neighbours(X: Matrix, grouping: Grouping, shares: np.ndarray, keep: Callable) -> None:
    """Give `keep` the values on either side of each quantile.

    Columns are sorted by value, and then stably by group.
    """
    xp = X.xp

    def task(columns: list[int], batch: Array) -> list[None]:
        cells, (codes, n_groups) = batch.ravel(), grouping.repeated(len(columns))
        order = xp.argsort(cells, kind="stable")
        groups = xp.where(xp.isnan(cells), n_groups, codes.astype(np.int32))[order]
        by_group = xp.argsort(groups, kind="stable")
        starts = to_host(xp.searchsorted(groups[by_group], xp.arange(n_groups + 1, dtype=np.int32)))
        counts = np.diff(starts)
        *ranks, weight = neighbouring_ranks(counts, shares[:, None], "linear")
        places = xp.asarray(np.minimum(np.array(ranks) + starts[:-1], len(cells) - 1))
        values = to_host(cells[order[by_group[places]]]).astype(np.float64)
        found = *np.where(counts > 0, values, np.nan), weight
        return list(map(keep, columns, *(np.split(x, len(columns), axis=1) for x in found)))

    map_batches(task, X, range(X.n_columns))
