"""Loops over compressed rows. Positions are cast to unsigned, so Numba adds no test of sign."""

import math
from typing import TypeAlias

import numpy as np

from cuprep_kernels.affine import Ends, snapped
from cuprep_kernels.moments import COUNT, HIGH, LOW, OFFSET, SHIFT, SQUARES, summarise
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse import N_STORED, STORED_WEIGHT

Rows: TypeAlias = tuple[np.ndarray, ...]  # values, indices and indptr

_DOUBLE = np.dtype("f8")
_LANES = simd.n_lanes(_DOUBLE)
_UNWEIGHTED = read_only(np.empty(0))  # None would have each kernel compiled twice


def _rows(chunk: SparseMatrix) -> Rows:
    parts = chunk.values, chunk.indices, chunk.indptr
    return tuple(read_only(np.ascontiguousarray(part)) for part in parts)


def _or_unweighted(weights: np.ndarray | None) -> np.ndarray:
    return _UNWEIGHTED if weights is None else read_only(weights)


@cpu_helper
def _cells(indptr: np.ndarray, i: int) -> range:
    return range(np.uint64(indptr[i]), np.uint64(indptr[i + 1]))


@cpu_kernel
def _add_columns(rows: Rows, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill a row of `out` for each column, so that a cell touches one line of the cache."""
    values, indices, indptr = rows
    for i in range(len(indptr) - 1):
        weight = weights[i] if len(weights) else 1.0
        if weight == 0:
            continue
        for at in _cells(indptr, i):
            x, sums = np.float64(values[at]), out[np.uint64(indices[at])]
            sums[N_STORED] += 1
            sums[STORED_WEIGHT] += weight
            if x == x:
                sums[SHIFT] = shift = sums[SHIFT] if sums[COUNT] else x
                sums[COUNT] += weight
                sums[OFFSET] += weight * (x - shift)
                sums[SQUARES] += weight * (x - shift) * (x - shift)
                sums[LOW], sums[HIGH] = min(sums[LOW], x), max(sums[HIGH], x)
    for sums in out:
        _, _, sums[OFFSET], sums[SQUARES] = summarise(sums[COUNT], 0.0, sums[OFFSET], sums[SQUARES])


def partial(chunk: SparseMatrix, weights: np.ndarray | None) -> np.ndarray:
    out = simd.aligned_rows(chunk.n_columns, STORED_WEIGHT + 1, _DOUBLE)
    out[:, LOW], out[:, HIGH] = np.inf, -np.inf
    _add_columns(_rows(chunk), _or_unweighted(weights), out)
    return out.T


@cpu_kernel
def _scale(rows: Rows, factors: np.ndarray, ends: Ends | None, out: np.ndarray) -> bool:
    values, indices, _ = rows
    is_infinite = False
    for at in range(len(values)):
        out[at] = snapped(values[at] * factors[np.uint64(indices[at])], ends)
        is_infinite |= math.isinf(out[at])
    return is_infinite


def scale(chunk: SparseMatrix, factors: np.ndarray, ends: Ends | None, out: np.ndarray) -> bool:
    return _scale(_rows(chunk), factors, ends, out)


@cpu_helper
def _row_times(rows: Rows, i: int, weights: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write row i times `weights`, which are flat, to `out`. That is padded to whole vectors."""
    values, indices, indptr = rows
    for lane in range(0, width, _LANES):
        sums = simd.zeros(out)
        for at in _cells(indptr, i):
            line = simd.load_wide(weights, np.int64(indices[at]) * width + lane, width - lane)
            sums = simd.multiply_add(simd.splat(np.float64(values[at])), line, sums)
        simd.store(out, lane, sums)


@cpu_kernel
def _multiply(
    rows: Rows, weights: np.ndarray, offset: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        _row_times(rows, i, weights, len(offset), sums)
        for c in range(len(offset)):
            out[i, c] = sums[c] + offset[c]


def multiply(chunk: SparseMatrix, weights: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    sums = simd.aligned_zeros(len(offset) + _LANES, _DOUBLE)
    _multiply(_rows(chunk), weights.ravel(), offset, sums, out)


@cpu_kernel
def _label(
    rows: Rows, columns: np.ndarray, lengths: np.ndarray, sums: np.ndarray, out: tuple
) -> None:
    (values, _, indptr), (labels, squares) = rows, out
    for i in range(len(labels)):
        _row_times(rows, i, columns, len(lengths), sums)
        best, least, own = 0, np.inf, 0.0
        for c in range(len(lengths)):
            score = lengths[c] - 2 * sums[c]
            if score < least:
                best, least = c, score
        for at in _cells(indptr, i):
            own += np.float64(values[at]) ** 2
        labels[i], squares[i] = best, 0.0 if least + own < 0 else least + own


def label(chunk: SparseMatrix, columns: np.ndarray, lengths: np.ndarray, *out: np.ndarray) -> None:
    sums = simd.aligned_zeros(len(lengths) + _LANES, _DOUBLE)
    _label(_rows(chunk), columns.ravel(), lengths, sums, out)


@cpu_helper
def _add_row(rows: Rows, i: int, factor: float, out: np.ndarray) -> None:
    values, indices, indptr = rows
    for at in _cells(indptr, i):
        out[np.uint64(indices[at])] += factor * values[at]


@cpu_kernel
def _gram_times(rows: Rows, vector: np.ndarray, out: np.ndarray) -> None:
    values, indices, indptr = rows
    for i in range(len(indptr) - 1):
        along = 0.0
        for at in _cells(indptr, i):
            along += values[at] * vector[np.uint64(indices[at])]
        _add_row(rows, i, along, out)


def gram_times(chunk: SparseMatrix, vector: np.ndarray) -> np.ndarray:
    _gram_times(_rows(chunk), np.ascontiguousarray(vector), out := np.zeros(chunk.n_columns))
    return out


@cpu_kernel
def _gram(rows: Rows, out: np.ndarray) -> None:
    values, indices, indptr = rows
    for i in range(len(indptr) - 1):
        for at in _cells(indptr, i):
            _add_row(rows, i, np.float64(values[at]), out[np.uint64(indices[at])])


def gram(chunk: SparseMatrix) -> np.ndarray:
    _gram(_rows(chunk), out := np.zeros((chunk.n_columns, chunk.n_columns)))
    return out


@cpu_kernel
def _group_sums(rows: Rows, groups: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(groups)):
        _add_row(rows, i, weights[i] if len(weights) else 1.0, out[np.uint64(groups[i])])


def group_sums(
    chunk: SparseMatrix, groups: np.ndarray, n_groups: int, weights: np.ndarray | None
) -> np.ndarray:
    out = np.zeros((n_groups, chunk.n_columns))
    _group_sums(_rows(chunk), groups, _or_unweighted(weights), out)
    return out
