"""Rows with their classes, in memory or in the partitions of a Dask collection."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuprep.data import Table, as_column
from cuprep.data.targets import Classes, classes_of_partition, require_few_classes
from cuprep.reduction.discriminants.covariances import Spread, each_class
from cuprep.reduction.discriminants.gathered import Gathered
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.scatter import require_room_for_pairs
from cuprep_kernels.scatter.classes import class_residuals, class_scatter

ALL_ROWS = None  # their key among the spreads; no class has this label

Frames = dict[Hashable, tuple[np.ndarray, np.ndarray]]  # each spread's centre and unit
Spreads = dict[Hashable, Spread]


@dataclass(frozen=True)
class HeldRows:
    table: Table
    X: Matrix
    codes: Array
    counts: dict[Hashable, int]

    @classmethod
    @contextmanager
    def of(cls, table: Table, classes: Classes) -> Iterator["HeldRows"]:
        with table.numbers(work=min(table.shape)) as X:
            yield cls(table, X, to_backend(classes.codes, X.backend), classes.counts)

    def gather(self) -> Gathered:
        X, labels = self.X, list(self.counts)
        is_wide = X.n_columns > X.n_rows
        grouping = Grouping(self.codes, len(labels))
        classes = (class_residuals if is_wide else class_scatter)(X, grouping)
        batch = Gathered(labels, classes, is_wide)
        if batch.squares.min() < 1e-280 or np.abs(classes.anchors).max() > 1e140:
            self.table.summary(X)  # names a column whose squares float64 cannot hold
        return batch

    def parts(self, with_all: bool) -> Iterator[tuple[Hashable, Matrix]]:
        sizes = np.array(list(self.counts.values()))
        yield from zip(self.counts, each_class(self.X, self.codes, sizes), strict=True)
        if with_all:
            yield ALL_ROWS, self.X

    def spreads(self, frames: Frames, with_squares: bool) -> Iterator[tuple[Hashable, Spread]]:
        for label, rows in self.parts(ALL_ROWS in frames):
            yield label, Spread.of(rows, *frames[label], with_squares)

    def shrunk_covariances(self, frames: Frames) -> Iterator[tuple[Hashable, np.ndarray]]:
        """Ledoit and Wolf's. A second read spares the products of squares, which merging needs."""
        for label, rows in self.parts(ALL_ROWS in frames):
            yield label, Spread.of(rows, *frames[label], False).covariance(rows)


class PartedRows:
    """Each method is one pass. A partition may hold any of the classes.

    With k classes and p columns, it sends about (p + 2k) p floats for `gather`, and up to
    4 (k + 1) p² for `spreads`.
    """

    def __init__(self, table: Any, y: Any) -> None:
        from cuprep.data.sources.dask import aligned_partitions

        self.X: Matrix = table.example.matrix()  # for its type and width
        require_room_for_pairs(self.X)
        self._partitions, self._targets = table.partitions, aligned_partitions(table, y)

    def gather(self) -> Gathered:
        batch = self._partitions.reduce(_gather, Gathered.merge, self._targets)
        require_few_classes(batch.labels, batch.classes.counts.sum())
        return batch

    def spreads(self, frames: Frames, with_squares: bool) -> Iterator[tuple[Hashable, Spread]]:
        def task(part: Table, y: Any) -> Spreads:
            with _held(part, y) as rows:
                return dict(rows.spreads(frames, with_squares))

        n_cells = len(frames) * (self.X.n_columns * (1 + with_squares)) ** 2
        require_room("a scatter matrix for each class", 8 * n_cells, copies=2)
        yield from self._partitions.reduce(task, merged, self._targets).items()


def from_zero(classes: Classes) -> Classes:
    return classes._replace(codes=classes.codes.astype(np.int32) - 1)


@contextmanager
def _held(part: Table, y: Any) -> Iterator[HeldRows]:
    with classes_of_partition(as_column(y, "y")) as found:
        classes = from_zero(found)
    with HeldRows.of(part, classes) as rows:
        yield rows


def _gather(part: Table, y: Any) -> Gathered:
    with _held(part, y) as rows:
        return rows.gather()


def merged(a: Spreads, b: Spreads) -> Spreads:
    return a | {label: a[label].merge(b[label]) if label in a else b[label] for label in b}
