"""What principal axes need to know of some rows: a partial result that merges."""

from typing import Any, NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.reduction.components.axes import root_of
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.scatter import require_room_for_pairs


class Batch(NamedTuple):
    summary: Moments
    root: np.ndarray  # rows whose products are the scatter, and no more of them than columns

    @classmethod
    def of(cls, table: Table, X: Matrix) -> "Batch":
        summary = table.summary(X)
        return cls(summary, root_of(X, summary))

    @property
    def n_rows(self) -> int:
        return int(self.summary.n_values[0])

    def merge(self, other: "Batch") -> "Batch":
        ours, theirs = self.summary, other.summary
        gap = theirs.mean_less(ours.shift - (theirs.origin - ours.origin)) - ours.offset
        gap *= np.sqrt(self.n_rows * other.n_rows / (self.n_rows + other.n_rows))
        root = np.vstack([self.root, other.root, gap])
        if len(root) > root.shape[1]:
            root = np.linalg.qr(root, "r")  # each column stays accurate at its own scale
        return Batch(ours.merge(theirs), root)


def batch_of_partitions(table: Any, least_rows: int = 2) -> Batch:
    """One pass over a Dask table. Each partition sends (columns + 7) x columns floats at most."""
    require_room_for_pairs(table.example.matrix())
    batch = table.partitions.reduce(_batch_of_partition, Batch.merge)
    n_rows = batch.n_rows if batch else 0
    if n_rows < least_rows:
        raise ValueError(f"PCA needs at least {least_rows} rows, and the table has {n_rows}")
    if not (batch.summary.squares < np.inf).all():
        j = int(np.argmax(~(batch.summary.squares < np.inf)))
        raise ValueError(f"{table.label(j)} has values too large to square in float64: rescale it")
    return batch


def _batch_of_partition(part: Table) -> Batch:
    with part.numbers(work=min(part.shape)) as numbers:
        return Batch.of(part, numbers)
