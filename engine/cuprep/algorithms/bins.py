"""What the ways to cut a column into bins share, and the simplest of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from cuprep.data import Table
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.by_column import map_batches, sorted_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.together import to_host_together

Result = TypeVar("Result")


class BinningData(NamedTuple):
    """The numbers that cuts are learnt from."""

    table: Table
    X: Matrix
    summary: Moments

    @property
    def varying(self) -> list[int]:
        """The columns that can be cut."""
        return np.flatnonzero(~self.summary.is_constant).tolist()

    def in_memory(self, columns: Sequence[int]) -> Iterator["BinningData"]:
        """Yield the same, a column at a time unless all are at hand. X is these `columns`."""
        if isinstance(self.X, Matrix):
            yield self
            return
        for c in self.varying:
            summary = Moments._make(field[c : c + 1] for field in self.summary)
            with self.table.numbers(
                columns=[columns[c]], allow_missing=True, near=summary.origin
            ) as X:
                yield BinningData(self.table, X, summary)

    def edges(self, cuts: list[np.ndarray]) -> list[np.ndarray]:
        """For every column, the cuts of the varying ones between its ends. NaN if it is empty."""
        summary, sizes = self.summary, np.full(self.X.n_columns, 2)
        sizes[~summary.is_constant] += np.fromiter(map(len, cuts), np.int64)
        stops = sizes.cumsum()
        flat, is_cut = np.empty(stops[-1]), np.ones(stops[-1], bool)
        ends = np.array([stops - sizes, stops - 1])
        flat[ends] = np.where(summary.n_values, (summary.low, summary.high), np.nan)
        is_cut[ends] = False
        flat[is_cut] = np.concatenate([flat[:0], *cuts])
        return by_column(flat, sizes)

    def map_sorted(
        self, task: Callable[[list[int], Array], list[Result]], which: Sequence[int]
    ) -> list[Result]:
        """Join `task(columns, values)` for batches of columns, each a sorted row with NaN last."""

        def run(columns: list[int], batch: Array) -> list[Result]:
            n_values = int(self.summary.n_values[columns].max())
            return task(columns, sorted_rows(batch)[:, :n_values])

        return map_batches(run, self.X, which)

    def map_weighted(
        self, task: Callable[[int, Array, Array], Result], weights: Array
    ) -> list[Result]:
        """Return `task(column, values, weights)` for each varying column's present cells."""

        def run(j: int, values: Array) -> Result:
            if self.summary.n_values[j] == len(values):
                return task(j, values, weights)
            return task(j, values[values == values], weights[values == values])

        return map_batches(lambda *batch: list(map(run, *batch)), self.X, self.varying)


def by_column(entries: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """`np.split` by lengths, in a tenth of its time."""
    return [entries[a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])]


def halfway(values: np.ndarray) -> np.ndarray:
    return values[:-1] / 2 + values[1:] / 2


def shifted(cuts: list[np.ndarray], shifts: np.ndarray) -> list[np.ndarray]:
    return list(map(np.add, cuts, shifts)) if shifts.any() else cuts


def midpoints(values: Array, places: Array) -> np.ndarray:
    """Cuts just below these flat places in sorted values."""
    return cuts_between(*to_host_together(values.take(places - 1), values.take(places)))


def cuts_between(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Cuts midway between values. None rounds onto the value below it."""
    below, above = below.astype(np.float64), above.astype(np.float64)
    middle = below / 2 + above / 2
    return np.where(middle > below, middle, above)


def equal_width_cuts(sample: BinningData, n_bins: np.ndarray) -> list[np.ndarray]:
    """The inner points of each varying column's `np.linspace`, less any that round together."""
    varies = ~sample.summary.is_constant
    low, high, counts = (x[varies, None] for x in (sample.summary.low, sample.summary.high, n_bins))
    steps = np.arange(n_bins.max())
    points = np.minimum(steps, counts - 1) * ((high - low) / counts) + low
    is_cut = (points[:, 1:] > points[:, :-1]) & (points[:, 1:] < high)
    return by_column(points[:, 1:][is_cut], is_cut.sum(axis=1))
