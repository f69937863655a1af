"""Cross-products of each pair of columns, over the rows in which both have a value."""

import operator
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host

_MOST_CANCELLED = 1e-5


class Pairwise(NamedTuple):
    """Entry (i, j) of each is about the means of the rows that columns i and j share."""

    counts: Array
    products: Array
    squares: Array  # of column i; zero if it is constant in those rows


@op
def pairwise_scatter(kernels: Any, X: Matrix, summary: Moments) -> Pairwise:
    xp, line = X.xp, coefficients(X, _centres(summary))

    def partial(chunk: Matrix) -> Array:
        cells = tile(chunk, line, np.dtype(np.float64))
        present = (cells == cells).astype(np.float64)
        cells = xp.where(cells == cells, cells, 0.0)
        sums = cells.T @ present, (cells * cells).T @ present
        return xp.stack([kernels.gram(present), kernels.gram(cells), *sums])

    counts, products, totals, raw = reduce_rows(partial, operator.iadd, X, tiled=True)
    divisors = xp.maximum(counts, 1.0)
    result = Pairwise(counts, products - totals * totals.T / divisors, raw - totals**2 / divisors)
    # Shared rows that lie far from their column's mean leave few digits in that difference.
    doubtful = to_host((result.squares < _MOST_CANCELLED * raw) & (counts > 1))
    for i, j in np.argwhere(np.triu(doubtful | doubtful.T, 1)).tolist():
        _redo(X, i, j, result)
    return result


def _centres(summary: Moments) -> np.ndarray:
    """The means, or an end of the range that is as near. A flag's usual value then becomes an
    exact zero, and the many pairs in which it never changes leave no doubt."""
    mean, low, high = summary.mean, summary.low, summary.high
    end = np.where(mean - low <= high - mean, low, high)
    spread = np.sqrt(summary.squares / summary.n_values.clip(1))
    return np.where(np.abs(end - mean) <= 1.01 * spread, end, mean)


def _redo(X: Matrix, i: int, j: int, result: Pairwise) -> None:
    xp = X.xp
    pair = xp.concatenate([dense(X.columns(slice(c, c + 1))) for c in (i, j)], axis=1)
    pair = pair[(pair == pair).all(axis=1)]
    summary = moments(Matrix.of(pair))
    centred = pair - xp.asarray(summary.mean)
    result.products[i, j] = result.products[j, i] = (centred[:, 0] * centred[:, 1]).sum()
    result.squares[i, j], result.squares[j, i] = np.where(summary.is_constant, 0, summary.squares)
