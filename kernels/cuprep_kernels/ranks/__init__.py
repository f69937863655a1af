"""Average ranks, and their cross-products over the rows that each pair of columns shares.

A rank is held twice over, so that the average of tied places is an integer. A missing cell has 0.
"""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import as_index, map_batches
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import costly_op, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.scatter.pairwise import Pairwise

# A sum of products outgrows 64 bits at three million rows, so it is kept in two halves.
N_HALVES = 6
LOW_HALF = 2**32 - 1


def as_numbers(codes: Array) -> Matrix:
    """Return numbers that sort as the labels of `Coded` columns do."""
    return Matrix.of(namespace(codes).where(codes > 0, codes.astype(np.float64), np.nan).T)


@op
def doubled_ranks(kernels: ModuleType, X: Matrix) -> Array:
    """Return twice each value's average rank (from 1), as a row of uint32 for each column."""
    require_few_enough(X.n_rows)
    require_room("ranking the table", 4 * X.n_rows * X.n_columns, X.backend)
    out = X.xp.zeros((X.n_columns, X.n_rows), np.uint32)

    def rank(columns: list[int], batch: Array) -> list[None]:
        return [kernels.rank(batch, out[as_index(columns)])]

    map_batches(rank, X, range(X.n_columns))
    return out


def _seconds_for_pairs(ranks: Array, n_values: np.ndarray) -> float:
    width, n_rows = ranks.shape
    return int((n_values < n_rows).sum()) * width / 2 * (1e-4 + 2e-7 * n_rows)


@costly_op(_seconds_for_pairs)
def rank_scatter(kernels: ModuleType, ranks: Array, n_values: np.ndarray) -> Pairwise:
    """Return the sums for `doubled_ranks`, as if each pair were ranked again in its shared rows.

    No pair is sorted: a rank falls by the number of rows below it that the other column lacks.
    """
    xp, (width, n_rows) = namespace(ranks), ranks.shape
    products = reduce_rows(
        lambda chunk: kernels.gram(chunk.data - (n_rows + 1.0)),
        operator.iadd,
        Matrix.of(ranks.T),
        tiled=True,
    )
    squares, has_missing_cells = products.diagonal()[:, None].copy(), n_values < n_rows
    if not has_missing_cells.any():
        return Pairwise(xp.full(1, float(n_rows)), products, squares)
    result = Pairwise(xp.full((width, width), float(n_rows)), products, xp.tile(squares, width))
    pairs = xp.asarray(np.argwhere(np.triu(has_missing_cells | has_missing_cells[:, None])).copy())
    counts, halves = kernels.shared_sums(ranks, xp.asarray(n_values.astype(np.int64)), pairs)
    sums, i, j = halves[:, ::2] * 2.0**32 + halves[:, 1::2], pairs[:, 0], pairs[:, 1]
    result.counts[i, j] = result.counts[j, i] = counts
    result.products[i, j] = result.products[j, i] = sums[:, 0]
    result.squares[i, j], result.squares[j, i] = sums[:, 1], sums[:, 2]
    return result


@shared
def slot(rank: int) -> np.uint64:
    """Return a place, counted from 1, that only this value's rows hold in their sorted column."""
    return np.uint64(np.int64(rank) >> 1)


@shared
def _lowered(rank: int, gone: Array) -> np.int64:
    """Return a doubled rank among the rows that are kept.

    A row that is left out takes 2 from each doubled rank above it, and 1 from its equals.
    """
    return np.int64(rank) - np.int64(gone[slot(rank - 2)]) - np.int64(gone[slot(rank)])


@shared
def add_products(
    a: Array, b: Array, gone: Array, n_shared: int, first: int, step: int, out: Array
) -> None:
    """Write the halves of the sums of `xy`, `xx` and `yy`, for centred ranks in every `step`th row.

    `gone` has, for each of the two columns, the rows left out up to and in each `slot`.
    """
    xy_high = xy_low = xx_high = xx_low = yy_high = yy_low = 0
    gone_a, gone_b = gone[0], gone[1]
    for row in range(first, len(a), step):
        left, right = a[np.uint64(row)], b[np.uint64(row)]
        if left and right:
            x, y = _lowered(left, gone_a) - n_shared - 1, _lowered(right, gone_b) - n_shared - 1
            xy_high, xy_low = xy_high + (x * y >> 32), xy_low + (x * y & LOW_HALF)
            xx_high, xx_low = xx_high + (x * x >> 32), xx_low + (x * x & LOW_HALF)
            yy_high, yy_low = yy_high + (y * y >> 32), yy_low + (y * y & LOW_HALF)
    out[0], out[1], out[2] = xy_high, xy_low, xx_high
    out[3], out[4], out[5] = xx_low, yy_high, yy_low
