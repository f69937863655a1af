import numpy as np

from cuprep_kernels.affine import Ends
from cuprep_kernels.affine.plain import snap
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.rounding import store, unflushed
from cuprep_kernels.runtime.sparse import Csr, SparseMatrix


def wide_values(X: SparseMatrix) -> Array:
    """Return the stored values as float64."""
    return unflushed(X.values).astype(np.float64, copy=False)


def totals(places: Array, terms: Array, size: int) -> Array:
    """Add each term to its place. CuPy's `bincount` refuses an empty array."""
    xp = namespace(places)
    return xp.bincount(places, terms, size) if len(places) else xp.zeros(size)


def squared_lengths(X: SparseMatrix) -> Array:
    return totals(X.row_of_cell, wide_values(X) ** 2, X.n_rows)


def _wide(X: SparseMatrix) -> Csr:
    return X.holding(wide_values(X)).csr


def partial(chunk: SparseMatrix, weights: Array | None) -> Array:
    xp, values, columns, width = chunk.xp, wide_values(chunk), chunk.indices, chunk.n_columns
    each = xp.ones(chunk.size) if weights is None else weights[chunk.row_of_cell]
    stored = [totals(columns, terms, width) for terms in (xp.sign(each), each)]
    counted = (values == values) & (each > 0)
    values, columns, each = values[counted], columns[counted], each[counted]
    low, high = xp.full(width, np.inf), xp.full(width, -np.inf)
    xp.minimum.at(low, columns, values)
    xp.maximum.at(high, columns, values)
    count = totals(columns, each, width)
    shift = xp.where(count > 0, low, 0.0)
    gaps = values - shift[columns]
    offset = totals(columns, each * gaps, width) / xp.where(count > 0, count, 1.0)
    squares = totals(columns, each * (gaps - offset[columns]) ** 2, width)
    return xp.stack([count, shift, offset, squares, low, high, *stored])


def scale(chunk: SparseMatrix, factors: Array, ends: Ends | None, out: Array) -> Flag:
    store(snap(wide_values(chunk) * factors[chunk.indices], ends), out)
    return chunk.xp.isinf(out).any()


def multiply(chunk: SparseMatrix, weights: Array, offset: Array, out: Array) -> None:
    store(_wide(chunk) @ weights + offset, out)


def gram_times(chunk: SparseMatrix, vector: Array) -> Array:
    rows = _wide(chunk)
    return rows.T @ (rows @ vector)


def gram(chunk: SparseMatrix) -> Array:
    rows = _wide(chunk)
    return (rows.T.tocsr() @ rows).toarray()


def label(
    chunk: SparseMatrix, columns: Array, lengths: Array, labels: Array, squares: Array
) -> None:
    for rows in in_blocks(chunk.n_rows, len(lengths), chunk.backend):
        some = chunk.rows(rows)
        scores = lengths - 2 * (_wide(some) @ columns)
        labels[rows] = scores.argmin(axis=1)
        squares[rows] = chunk.xp.maximum(scores.min(axis=1) + squared_lengths(some), 0)


def group_sums(chunk: SparseMatrix, groups: Array, n_groups: int, weights: Array | None) -> Array:
    rows, values = chunk.row_of_cell, wide_values(chunk)
    places = groups[rows].astype(np.int64) * chunk.n_columns + chunk.indices
    terms = values if weights is None else values * weights[rows]
    return totals(places, terms, n_groups * chunk.n_columns).reshape(n_groups, -1)
