"""The rows of a Dask collection, grouped by their nearest centres. No label leaves its task."""

import hashlib
import operator
from typing import NamedTuple, Self

import numpy as np

from cuprep.algorithms.clusters import Clusters, host_rows, nearest_clusters
from cuprep.algorithms.lloyd import FarRows
from cuprep.algorithms.seeding import coreset, coreset_chances, pick
from cuprep_kernels import random
from cuprep_kernels.assign import assign
from cuprep_kernels.moments import Moments
from cuprep_kernels.order.partitioned import rows_at
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_host

Arrays = tuple[np.ndarray, ...]
Pair = tuple[np.ndarray, np.ndarray]


class AssignmentTotals(NamedTuple):
    """An `Assignment`, with a digest in place of its labels."""

    counts: np.ndarray
    anchors: np.ndarray
    sums: np.ndarray
    inertia: float
    digest: bytes

    @classmethod
    def of(cls, X: Matrix, centres: np.ndarray) -> "AssignmentTotals":
        found = assign(X, centres)
        labels = np.ascontiguousarray(to_host(found.labels), np.int32)
        digest = hashlib.sha256(labels.data).digest()
        return cls(found.counts, found.anchors, found.sums, found.inertia, digest)

    def merge(self, other: "AssignmentTotals") -> "AssignmentTotals":
        counts, sums = self.counts + other.counts, self.sums + other.sums
        digest = hashlib.sha256(self.digest + other.digest).digest()
        return AssignmentTotals(counts, self.anchors, sums, self.inertia + other.inertia, digest)


class PartitionedClusters:
    """Lloyd's `Clustering`, from a pass in which each partition sends twice the centres' size.

    `farthest` takes another pass, in which each sends `count` rows.
    """

    def __init__(self, X: PartitionedMatrix, centres: np.ndarray, weights: None) -> None:
        self._X, self._centres = X, centres
        self.found = X.partitions.reduce(
            lambda part: AssignmentTotals.of(part, centres), AssignmentTotals.merge
        )
        self.counts, self.anchors, self.sums, self.inertia = self.found[:4]
        if not self.inertia < np.inf:
            raise ValueError("the distances to the centres are too large to square in float64")

    def farthest(self, count: int) -> FarRows:
        centres = self._centres
        if not self.inertia:
            return FarRows(centres[:0], np.empty(0, np.int64))

        def merge(earlier: Arrays, later: Arrays) -> Arrays:
            fields = [np.concatenate(pair) for pair in zip(later, earlier, strict=True)]
            kept = np.argsort(-fields[2], kind="stable")[:count]
            return tuple(field[kept] for field in fields)

        def far_rows(part: Matrix) -> Arrays:
            clusters = Clusters(part, centres)
            return clusters.rows_at(clusters.found.farthest(min(count, part.n_rows)))

        return FarRows(*self._X.partitions.reduce(far_rows, merge)[:2])

    def has_same_groups(self, other: Self) -> bool:
        return self.found.digest == other.found.digest


def _host_rows(X: PartitionedMatrix, places: np.ndarray) -> np.ndarray:
    return rows_at(X, places).astype(np.float64)


def _coreset(
    X: PartitionedMatrix, summary: Moments, size: int, key: int, weights: None
) -> tuple[Matrix, np.ndarray]:
    """Return the same sample in two passes: one weighs the partitions, and one picks their rows."""
    n_rows, mean, sizes = X.n_rows, summary.mean[None], np.array(X.sizes)
    if n_rows <= size:
        return Matrix.of(_host_rows(X, np.arange(n_rows))), np.ones(n_rows)
    squares = np.zeros(len(sizes))
    squares[sizes > 0] = X.partitions.reduce(
        lambda part: [assign(part, mean).inertia], operator.add
    )
    inertia = squares.sum()
    shares = coreset_chances(squares, sizes, inertia, n_rows)
    ends, strata = shares.cumsum(), (np.arange(size) + random.uniform(shares, key, size)) / size
    points = np.minimum(strata * ends[-1], np.nextafter(ends[-1], 0))
    pieces = np.split(points, np.searchsorted(points, ends[:-1]))
    uniform = [(piece - ends[i]) / (shares[i] or 1) + 1 for i, piece in enumerate(pieces)]

    def sample(part: Matrix, uniform: np.ndarray) -> list[Pair]:
        if not len(uniform):
            return []
        chances = coreset_chances(assign(part, mean).squares, 1, inertia, n_rows)
        places = pick(chances, part.xp.asarray(uniform))
        return [(host_rows(part, places), 1 / to_host(chances[places]))]

    picked = X.partitions.reduce(sample, operator.add, uniform)
    rows, stands_for = map(np.concatenate, zip(*picked, strict=True))
    return Matrix.of(rows), stands_for / stands_for.sum()


nearest_clusters.register(PartitionedMatrix, PartitionedClusters)
host_rows.register(PartitionedMatrix, _host_rows)
coreset.register(PartitionedMatrix, _coreset)
