"""Sources whose batches are partitions: those of a Dask collection, or the pieces of a scan."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import as_table
from cuprep.data.relabelled import relabelled
from cuprep.data.sources.source import Result, Source
from cuprep.data.table import Table
from cuprep.data.types import ColumnLike, Positions
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix, Partitions
from cuprep_kernels.runtime.transfer import dense


class PartitionedSource(Source):
    is_streamed, is_in_memory = True, False

    def partitions(self, columns: Positions) -> Partitions[Table]:
        """Return the batches. They have all columns, and the right cells in these."""
        raise NotImplementedError

    def derived(
        self, function: Callable[[Source], Array], labels: Sequence[str], reads: Positions = None
    ) -> Source:
        if not self.is_streamed:
            return super().derived(function, labels)
        opened = self.partitions(reads).then(partial(_derived, function, labels))
        return _DerivedSource(opened, self.table.n_rows, labels)


class _DerivedSource(PartitionedSource):
    def __init__(self, batches: Partitions[Table], n_rows: int, labels: Sequence[str]) -> None:
        zeros = np.broadcast_to(0.0, (n_rows, len(labels)))
        super().__init__(relabelled(as_table(zeros), labels))
        self._batches = batches

    def partitions(self, columns: Positions) -> Partitions[Table]:
        return self._batches

    def reduce(
        self,
        task: Callable[[Source], Result],
        merge: Callable[[Result, Result], Result],
        reads: Positions = None,
    ) -> Result:
        return self._batches.reduce(partial(on_batch, task), merge)

    def _open_numbers(self, work: float, **options: Any) -> AbstractContextManager[Any]:
        return nullcontext(partitioned_numbers(self._batches, np.dtype("f8"), work, **options))


def _derived(
    function: Callable[[Source], Array], labels: Sequence[str], part: Table
) -> AbstractContextManager[Table]:
    return nullcontext(relabelled(as_table(on_batch(function, part)), labels))


def on_batch(
    task: Callable[[Source], Result],
    part: Table,
    y: ColumnLike | None = None,
    weight: ColumnLike | None = None,
) -> Result:
    with Source(part, y, weight) as batch:
        batch.is_part = True
        return task(batch)


def partitioned_numbers(
    batches: Partitions[Table],
    dtype: np.dtype,
    work: float,
    near: np.ndarray | float | None = None,
    **options: Any,
) -> PartitionedMatrix:
    """Return some columns for the ops, after one pass that finds the moments, sizes and origin."""
    opened = partial(_as_numbers, dtype=dtype, **options)
    first = batches.then(partial(opened, work=1, origin=near, is_fixed=False))
    if (seen := first.reduce(_FirstPass.of, _FirstPass.merge, first.places)) is None:
        raise ValueError("the table is empty: it has no rows (0 samples)")
    places = range(max(seen.sizes) + 1) if batches.is_local else batches.places
    sizes, origin = tuple(seen.sizes.get(i, 0) for i in places), seen.summary.origin
    later = batches.then(partial(opened, work=work, origin=origin, is_fixed=True))
    return PartitionedMatrix(later, sizes, dtype, origin, tuple(seen.summary))


class _FirstPass(NamedTuple):
    summary: Moments
    sizes: dict[int, int]

    @staticmethod
    def of(X: Matrix, place: int) -> "_FirstPass":
        return _FirstPass(moments(X), {place: X.n_rows})

    def merge(self, other: "_FirstPass") -> "_FirstPass":
        return _FirstPass(self.summary.merge(other.summary), self.sizes | other.sizes)


@contextmanager
def _as_numbers(
    part: Table,
    *,
    dtype: np.dtype,
    origin: np.ndarray | float | None,
    is_fixed: bool,
    **options: Any,
) -> Iterator[Matrix]:
    with part.numbers(near=origin, **options) as X:
        if X.dtype != dtype:
            raise TypeError("a partition's column types differ from those that the table declares")
        if is_fixed and (X.origin != origin).any():  # missing cells have made floats of integers
            X = Matrix(
                dense(X) + X.xp.asarray(X.origin - origin), dtype, np.asarray(origin), X.backend
            )
        yield X
