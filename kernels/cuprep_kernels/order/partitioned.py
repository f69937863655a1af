"""The two passes of the bucket search over Dask partitions: counts add up, and candidates join."""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.order.buckets import BucketCounts, BucketTree, Grid
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import dense, to_host

MOST_SLOTS = 1200  # of one column, which suits whichever back end a worker has

_THRIFT = 16
_MOST_CANDIDATES = 2**23  # of all columns, in one pass

_Sifted = tuple[list[np.ndarray], BucketCounts]  # each column's candidates, in any order


def room(X: PartitionedMatrix) -> int:
    """Return how many cells of a column one pass may bring to the client."""
    return min(X.n_rows // _THRIFT, _MOST_CANDIDATES // X.n_columns)


def rows_at(X: PartitionedMatrix, rows: np.ndarray) -> np.ndarray:
    """Return these rows, in this order and relative to the origin, from one pass."""

    def pick(part: Matrix, own: np.ndarray, start: int) -> list[np.ndarray]:
        return [to_host(dense(part)[part.xp.asarray(own - start)])]

    distinct, which = np.unique(rows, return_inverse=True)
    shares = np.split(distinct, distinct.searchsorted(X.starts[1:]))
    return np.concatenate(X.partitions.reduce(pick, operator.add, shares, X.starts))[which]


@op
def _counted(kernels: ModuleType, X: Matrix, grid: Grid) -> np.ndarray:
    return to_host(kernels.count(X, grid)).astype(np.int64)


def count(X: PartitionedMatrix, grid: Grid) -> np.ndarray:
    return X.partitions.reduce(lambda part: _counted(part, grid), np.add)


@op
def _sifted(
    kernels: ModuleType, X: Matrix, grid: Grid, tree: BucketTree, n_slots: int, most: int
) -> _Sifted:
    candidates, tally = kernels.sift(X, grid, tree, n_slots, min(most, X.n_rows))
    return [row[row < np.inf] for row in to_host(candidates)], BucketCounts._make(
        map(to_host, tally)
    )


def _merge(first: _Sifted, second: _Sifted) -> _Sifted:
    a, b = first[1], second[1]
    tally = BucketCounts(
        a.counts + b.counts, np.minimum(a.least, b.least), np.maximum(a.most, b.most)
    )
    return list(map(np.append, first[0], second[0])), tally


def sift(
    X: PartitionedMatrix, grid: Grid, tree: BucketTree, n_slots: int, capacity: int
) -> tuple[np.ndarray, BucketCounts]:
    columns, tally = X.partitions.reduce(
        lambda part: _sifted(part, grid, tree, n_slots, capacity), _merge
    )
    out = np.full((X.n_columns, capacity), np.inf, X.dtype)
    for row, candidates in zip(out, columns, strict=True):
        row[: len(candidates)] = np.sort(candidates)
    return out, tally
