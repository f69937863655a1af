"""Cross-products of each pair of columns, over the rows in which both have a value."""

import operator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_host

N_SUMS, N_FIELDS = 5, 9  # of `add_pair`

_MOST_CANCELLED = 1e-5
_ROUNDING = 10 * float(np.finfo(np.float64).eps)  # as in `Moments.is_constant`


class Pairwise(NamedTuple):
    """Sums for each pair of columns, about the means of the rows that the two share."""

    counts: Array
    products: Array
    squares: Array  # of column i; zero if it is constant in those rows


@op
def pairwise_scatter(kernels: ModuleType, X: Matrix, summary: Moments) -> Pairwise:
    return _about_own_means(X, summary)


@across(pairwise_scatter)
def _(X: PartitionedMatrix, summary: Moments) -> Pairwise:
    """Sum in one pass, in which each partition sends 4 p² floats, and two more for any `_redo`."""
    return _about_own_means(X, summary)


@op
def _totals(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    xp, line = X.xp, coefficients(X, centres)

    def partial(chunk: Matrix) -> Array:
        cells = tile(chunk, line, np.dtype(np.float64))
        present = (cells == cells).astype(np.float64)
        cells = xp.where(cells == cells, cells, 0.0)
        sums = cells.T @ present, (cells * cells).T @ present
        return xp.stack([kernels.gram(present), kernels.gram(cells), *sums])

    return reduce_rows(partial, operator.iadd, X, tiled=True)


@across(_totals)
def _(X: PartitionedMatrix, centres: np.ndarray) -> np.ndarray:
    return X.partitions.reduce(lambda part: to_host(_totals(part, centres)), operator.add)


def _about_own_means(X: Any, summary: Moments) -> Pairwise:
    xp, (counts, products, totals, raw) = X.xp, _totals(X, _centres(summary))
    divisors = xp.maximum(counts, 1.0)
    result = Pairwise(counts, products - totals * totals.T / divisors, raw - totals**2 / divisors)
    # Shared rows that lie far from their column's mean leave few digits in that difference.
    doubtful = to_host((result.squares < _MOST_CANCELLED * raw) & (counts > 1))
    if len(pairs := np.argwhere(np.triu(doubtful | doubtful.T, 1))):
        _redo(X, xp.asarray(pairs.copy()), result)
    return result


def _centres(summary: Moments) -> np.ndarray:
    """Return the means, or an end of the range where that is as near.

    A flag's usual value then becomes an exact zero, and the many pairs in which it never changes
    leave no doubt.
    """
    mean, low, high = summary.mean, summary.low, summary.high
    end = np.where(mean - low <= high - mean, low, high)
    spread = np.sqrt(summary.squares / summary.n_values.clip(1))
    return np.where(np.abs(end - mean) <= 1.01 * spread, end, mean)


def _merge_pairs(a: Array, b: Array) -> Array:
    xp = namespace(a)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = a[:, :N_SUMS] + b[:, :N_SUMS]
    return xp.concatenate([sums, xp.maximum(a[:, N_SUMS:], b[:, N_SUMS:])], axis=1)


@op
def _pair_sums(kernels: ModuleType, X: Matrix, pairs: Array, centres: Array) -> Array:
    xp, line = X.xp, coefficients(X, 0.0)
    pairs, centres = xp.asarray(pairs), xp.asarray(centres)

    def partial(chunk: Matrix) -> Array:
        columns = xp.ascontiguousarray(tile(chunk, line, np.dtype(np.float64)).T)
        return kernels.pair_sums(columns, pairs, centres)

    with np.errstate(over="ignore", invalid="ignore"):  # in squares about zero, never used
        return reduce_rows(partial, _merge_pairs, X, tiled=True)


@across(_pair_sums)
def _(X: PartitionedMatrix, pairs: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return X.partitions.reduce(lambda part: to_host(_pair_sums(part, pairs, centres)), _merge_pairs)


def _redo(X: Matrix, pairs: Array, result: Pairwise) -> None:
    """Recompute these pairs in two passes: one finds their own means, and one sums about them."""
    xp, i, j = X.xp, pairs[:, 0], pairs[:, 1]
    counts = result.counts[i, j][:, None]
    sums = _pair_sums(X, pairs, xp.zeros((len(pairs), 2)))
    low, high = -sums[:, 5:7], sums[:, 7:]
    sums = _pair_sums(X, pairs, xp.ascontiguousarray(xp.clip(sums[:, :2] / counts, low, high)))
    missed = sums[:, :2] / xp.sqrt(counts)
    is_constant = high - low <= _ROUNDING * xp.maximum(high, -low)
    squares = xp.where(is_constant, 0.0, sums[:, 2:4] - missed * missed)
    result.products[i, j] = result.products[j, i] = sums[:, 4] - missed[:, 0] * missed[:, 1]
    result.squares[i, j], result.squares[j, i] = squares[:, 0], squares[:, 1]


@shared
def add_pair(a: Array, b: Array, centres: Array, first: int, step: int, out: Array) -> None:
    """Write a pair's sums over every `step`th row that has both values.

    They are the sums of `x`, `y`, `xx`, `yy` and `xy` about the centres, and then the largest `-a`,
    `-b`, `a` and `b`.
    """
    sum_x = sum_y = xx = yy = xy = 0.0
    low_a = low_b = np.inf
    high_a = high_b = -np.inf
    for row in range(first, len(a), step):
        left, right = a[np.uint64(row)], b[np.uint64(row)]
        if (left == left) & (right == right):
            x, y = left - centres[0], right - centres[1]
            sum_x, sum_y, xx, yy, xy = sum_x + x, sum_y + y, xx + x * x, yy + y * y, xy + x * y
            low_a, high_a = min(low_a, left), max(high_a, left)
            low_b, high_b = min(low_b, right), max(high_b, right)
    out[0], out[1], out[2], out[3], out[4] = sum_x, sum_y, xx, yy, xy
    out[5], out[6], out[7], out[8] = -low_a, -low_b, high_a, high_b
