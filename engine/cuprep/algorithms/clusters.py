"""A table's rows, grouped by their nearest centres."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Protocol, Self

import numpy as np

from cuprep.algorithms.lloyd import Clustering, FarRows
from cuprep_kernels.assign import assign
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter.classes import dense_rows

_BETTER = 1 - 1e-9  # a later start must win by more than rounding, as on the other back end


class ScoredClustering(Clustering, Protocol):
    @property
    def inertia(self) -> float: ...


Run = tuple[np.ndarray, ScoredClustering, int]  # what `lloyd` returns


@singledispatch
def host_rows(X: Matrix, places: Array) -> np.ndarray:
    """Return some rows as float64 on the host, relative to X's origin."""
    return np.ascontiguousarray(to_host(dense_rows(X, places)), np.float64)


class Clusters:
    """Lloyd's `Clustering`, from one pass of the assignment op."""

    def __init__(self, X: Matrix, centres: np.ndarray, weights: Array | None = None) -> None:
        self.found = found = assign(X, centres, weights)
        self._X = X
        self.counts, self.anchors, self.sums = found.counts, found.anchors, found.sums

    @property
    def inertia(self) -> float:
        return self.found.inertia

    def farthest(self, count: int) -> FarRows:
        places, weights = self.found.farthest(count if self.inertia else 0), self.found.weights
        rows, groups, _ = self.rows_at(places)
        return FarRows(rows, groups, 1.0 if weights is None else to_host(weights[places]))

    def rows_at(self, places: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return some rows, their groups and their squared distances."""
        labels, squares = to_host_together(self.found.labels[places], self.found.squares[places])
        return host_rows(self._X, places), labels, squares

    def has_same_groups(self, other: Self) -> bool:
        if self.found.weights is None and (self.counts != other.counts).any():
            return False
        return bool((self.found.labels == other.found.labels).all())


@singledispatch
def nearest_clusters(X: Matrix, centres: np.ndarray, weights: Array | None) -> ScoredClustering:
    """Return the rows, wherever they lie, grouped by their nearest centres."""
    return Clusters(X, centres, weights)


def tightest(runs: Iterator[Run]) -> Run:
    """Return the run of Lloyd's algorithm that has the least inertia."""
    best = next(runs)
    for run in runs:
        if run[1].inertia < best[1].inertia * _BETTER:
            best = run
    return best
