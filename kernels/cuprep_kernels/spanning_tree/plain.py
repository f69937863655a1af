"""Each query meets every row. Sums are in the kernels' order, so that ties are the same."""

import numpy as np

from cuprep_kernels.neighbors.exact import NO_ROW
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks, is_within_limit
from cuprep_kernels.runtime.rounding import multiply_add
from cuprep_kernels.spanning_tree.search import (
    LARGEST,
    PRODUCT_RATIO,
    SQUARES,
    SUM_RATIO,
    Asked,
    EdgeSearch,
)


def _gaps(points: Array, columns: Array, kind: int) -> Array:
    """Return the gap from each point to each row, whose values are given column by column."""
    xp = namespace(points)
    top = bottom = xp.zeros((len(points), columns.shape[1]))
    for a, b in zip(points.T[:, :, None], columns, strict=True):
        d = xp.abs(a - b)
        if kind == SQUARES:
            top = multiply_add(d, d, top)
        elif kind == LARGEST:
            top = xp.maximum(top, d)
        elif kind == PRODUCT_RATIO:
            top, bottom = multiply_add(d, xp.minimum(a, b), top), multiply_add(a, b, bottom)
        else:
            top, bottom = top + d, bottom + (a + b)
    return top if kind < SUM_RATIO else xp.where(top < bottom, top / bottom, 1.0)


def all_gaps(rows: Array, kind: int) -> Array | None:
    """Return the matrix of gaps between all rows, if it fits."""
    xp, backend = namespace(rows), backend_of(rows)
    if not is_within_limit(2 * len(rows) ** 2 * rows.itemsize, backend):
        return None
    out, columns = xp.empty((len(rows), len(rows))), xp.ascontiguousarray(rows.T)
    for some in in_blocks(len(rows), 4 * len(rows), backend):
        out[some, : some.stop] = gaps = _gaps(rows[some], columns[:, : some.stop], kind)
        out[: some.stop, some] = gaps.T
    return out


def answer(search: EdgeSearch, asked: Asked) -> None:
    xp = namespace(asked.points)
    columns = search.leaves.transpose(1, 0, 2).reshape(asked.points.shape[1], -1)
    for some in in_blocks(len(asked.places), 4 * columns.shape[1], backend_of(columns)):
        gaps = search.sign * _gaps(asked.points[some], columns, search.kind)
        gaps[search.owners[asked.places[some]][:, None] == search.owners] = np.inf
        least = xp.minimum(gaps.min(axis=1), asked.gaps[some])
        is_best = (gaps == least[:, None]) & (gaps < np.inf)
        asked.gaps[some] = least
        asked.partners[some] = xp.where(is_best, search.ids, NO_ROW).min(axis=1)
