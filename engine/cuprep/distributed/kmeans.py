"""The rows of a Dask collection, grouped by their nearest centres. No label leaves its task."""

import hashlib
import operator
from typing import Any, NamedTuple, Self

import numpy as np

from cuprep.clustering.groups import Clusters, rows_at
from cuprep_kernels.assign import assign
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_host


def _digest(data: Any) -> bytes:
    return hashlib.sha256(data).digest()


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
        return cls(found.counts, found.anchors, found.sums, found.inertia, _digest(labels))

    def merge(self, other: "AssignmentTotals") -> "AssignmentTotals":
        counts, sums = self.counts + other.counts, self.sums + other.sums
        digest = _digest(self.digest + other.digest)
        return AssignmentTotals(counts, self.anchors, sums, self.inertia + other.inertia, digest)


class PartitionedClusters:
    """The `Grouping` of one pass, in which each partition sends twice as much as the centres.

    `farthest` takes another pass, in which each sends `count` rows.
    """

    def __init__(self, X: PartitionedMatrix, centres: np.ndarray) -> None:
        self._X, self._centres = X, centres
        self.found = X.partitions.reduce(
            lambda part: AssignmentTotals.of(part, centres), AssignmentTotals.merge
        )
        self.counts, self.anchors, self.sums = self.found[:3]
        if not self.found.inertia < np.inf:
            raise ValueError("the distances to the centres are too large to square in float64")

    def farthest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        centres = self._centres
        if not self.found.inertia:
            return centres[:0], np.empty(0, np.int64)

        def merge(earlier: Any, later: Any) -> tuple[np.ndarray, ...]:
            fields = [np.concatenate(pair) for pair in zip(later, earlier, strict=True)]
            kept = np.argsort(-fields[2], kind="stable")[:count]
            return tuple(field[kept] for field in fields)

        return self._X.partitions.reduce(
            lambda part: Clusters(part, centres).far_rows(min(count, part.n_rows)), merge
        )[:2]

    def has_same_groups(self, other: Self) -> bool:
        return self.found.digest == other.found.digest


def partitioned_rows_at(X: PartitionedMatrix, places: np.ndarray) -> np.ndarray:
    """`rows_at`, in one pass."""

    def task(part: Matrix, wanted: np.ndarray) -> list[np.ndarray]:
        return [to_host(rows_at(part, wanted))] if len(wanted) else []

    order = np.argsort(places)
    pieces = np.split(places[order], np.searchsorted(places[order], X.starts[1:]))
    wanted = [piece - start for piece, start in zip(pieces, X.starts, strict=True)]
    return np.concatenate(X.partitions.reduce(task, operator.add, wanted))[np.argsort(order)]
