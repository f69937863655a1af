"""Order statistics and modes of a sparse matrix's columns, from a sort of its stored values."""

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.sparse.plain import totals, wide_values


def _signs(X: SparseMatrix) -> list[np.ndarray]:
    """Return each column's number of negative values, and of positive ones."""
    values = wide_values(X)
    sides = ((values < 0).astype(np.float64), (values > 0).astype(np.float64))
    return [to_host(totals(X.indices, side, X.n_columns)).astype(np.int64) for side in sides]


def _sorted(X: SparseMatrix, is_wanted: np.ndarray) -> tuple[Array, Array]:
    """Return some columns' values other than 0 and NaN, by column and then by size, and whose."""
    xp, values = X.xp, wide_values(X)
    kept = xp.asarray(is_wanted)[X.indices] & (xp.abs(values) > 0)
    values, columns = values[kept], X.indices[kept].astype(np.min_scalar_type(X.n_columns))
    order = xp.argsort(values)
    order = order[xp.argsort(columns[order], kind="stable")]
    return values[order], columns[order]


def order_statistics(X: SparseMatrix, summary: Moments, ranks: np.ndarray) -> np.ndarray:
    """Only the columns in which some rank falls outside the zeros are sorted."""
    n_values, (n_below, n_above) = summary.n_values.astype(np.int64), _signs(X)
    ranks = np.clip(ranks, 0, np.maximum(n_values - 1, 0))
    is_above = (ranks >= n_values - n_above) & (n_values > 0)
    is_stored = (ranks < n_below) | is_above
    sizes = np.where(is_stored.any(axis=0), n_below + n_above, 0)
    places = (sizes.cumsum() - sizes) + ranks - is_above * (n_values - n_below - n_above)
    found = np.where(n_values > 0, np.zeros(ranks.shape), np.nan)
    found[is_stored] = to_host(_sorted(X, sizes > 0)[0][X.xp.asarray(places[is_stored])])
    return found


def modes(X: SparseMatrix, summary: Moments) -> np.ndarray:
    """Return the least of each column's most frequent values, or NaN if it has none."""
    n_others = np.add(*_signs(X))
    n_zeros = summary.n_values - n_others
    values, columns = map(to_host, _sorted(X, n_others >= n_zeros))
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    starts = np.union1d(starts, np.flatnonzero(np.diff(columns)) + 1)
    counts = np.append(np.diff(starts, append=len(values)), n_zeros)
    values = np.append(values[starts], np.zeros(X.n_columns))
    columns = np.append(columns[starts], np.arange(X.n_columns))
    order = np.lexsort([values, -counts, columns])
    best = order[columns[order].searchsorted(np.arange(X.n_columns))]
    return np.where(summary.n_values > 0, values[best], np.nan)
