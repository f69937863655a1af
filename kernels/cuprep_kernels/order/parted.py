"""The two passes of the bucket search over Dask partitions: counts add up, and candidates join."""

from typing import Any

import numpy as np

from cuprep_kernels.order.buckets import Grid, Tally, Tree
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartedMatrix
from cuprep_kernels.runtime.transfer import dense, to_host

MOST_SLOTS = 1200  # of one column, which suits whichever back end a worker has

_THRIFT = 16
_MOST_CANDIDATES = 2**23  # of all columns, in one pass

_Sifted = tuple[list[np.ndarray], Tally]  # each column's candidates, in any order


def room(X: PartedMatrix) -> int:
    """How many cells of a column one pass may bring to the client."""
    return min(X.n_rows // _THRIFT, _MOST_CANDIDATES // X.n_columns)


def sorted_sample(X: PartedMatrix, step: int) -> np.ndarray:
    """Every `step`th cell of each column, in rows."""

    def pick(part: Matrix, start: int) -> list[np.ndarray]:
        if (first := -start % step) >= part.n_rows:
            return []
        return [to_host(dense(part.rows(slice(first, None, step)))).copy()]

    rows = X.partitions.reduce(pick, lambda a, b: a + b, X.starts)
    return np.sort(np.concatenate(rows).T, axis=1)


@op
def _counted(kernels: Any, X: Matrix, grid: Grid) -> np.ndarray:
    return to_host(kernels.count(X, grid)).astype(np.int64)


def count(X: PartedMatrix, grid: Grid) -> np.ndarray:
    return X.partitions.reduce(lambda part: _counted(part, grid), np.add)


@op
def _sifted(kernels: Any, X: Matrix, grid: Grid, tree: Tree, n_slots: int, most: int) -> _Sifted:
    candidates, tally = kernels.sift(X, grid, tree, n_slots, min(most, X.n_rows))
    return [row[row < np.inf] for row in to_host(candidates)], Tally._make(map(to_host, tally))


def _merge(first: _Sifted, second: _Sifted) -> _Sifted:
    a, b = first[1], second[1]
    tally = Tally(a.counts + b.counts, np.minimum(a.least, b.least), np.maximum(a.most, b.most))
    return list(map(np.append, first[0], second[0])), tally


def sift(
    X: PartedMatrix, grid: Grid, tree: Tree, n_slots: int, capacity: int
) -> tuple[np.ndarray, Tally]:
    columns, tally = X.partitions.reduce(
        lambda part: _sifted(part, grid, tree, n_slots, capacity), _merge
    )
    out = np.full((X.n_columns, capacity), np.inf, X.dtype)
    for row, candidates in zip(out, columns, strict=True):
        row[: len(candidates)] = np.sort(candidates)
    return out, tally
