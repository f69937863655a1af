"""The count, mean, variance and range of each column."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cuprep.accumulators.centres import split, split_mean, without_cells
from cuprep.accumulators.driver import Accumulator
from cuprep.data.sources import Source
from cuprep.data.sources.source import NO_WEIGHT
from cuprep.data.types import Positions
from cuprep_kernels.moments import Moments, moments


class ColumnStats(NamedTuple):
    """Float64 host arrays with an entry for each column, which is NaN if it has no values.

    `moments` has them relative to an origin, which keeps integers past 2**53 exact.
    """

    moments: Moments
    n_rows: int
    dtype: np.dtype  # that the ops compute in

    @property
    def n_values(self) -> np.ndarray:
        return self.moments.n_values

    @property
    def mean(self) -> np.ndarray:
        return self.exact_mean()[0]

    @property
    def variance(self) -> np.ndarray:
        return self.moments.squares / self._or_nan(self.n_values)

    @property
    def minimum(self) -> np.ndarray:
        return self.exact_minimum()[0]

    @property
    def maximum(self) -> np.ndarray:
        return self.moments.origin + self._or_nan(self.moments.high)

    @property
    def range(self) -> np.ndarray:
        return self._or_nan(self.moments.high) - self._or_nan(self.moments.low)

    @property
    def is_constant(self) -> np.ndarray:
        """Whether the range is within rounding of the values, or there are none."""
        return self.moments.is_constant

    def exact_mean(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean, and the residue that it loses to rounding."""
        mean, residue = split_mean(self.moments, np.dtype(np.float64))
        return self._or_nan(mean), residue

    def exact_minimum(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the minimum, and the residue that it loses to rounding."""
        return split(self._or_nan(self.moments.low), self.moments.origin)

    def _or_nan(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.n_values > 0, values, np.nan)


@dataclass(frozen=True)
class ColumnMoments(Accumulator[ColumnStats, ColumnStats]):
    """Missing cells are skipped. Text, infinity and values too large for the sums are refused.

    A fit that names what it `needs` saves fewer cells, and must read nothing else: "variance" and
    "mean" blur the range, and "range" and "max_abs" forget the mean.
    """

    columns: Positions = None
    needs: Literal["all", "variance", "mean", "range", "max_abs"] = "all"
    work: float = 1  # of the whole fit, in multiply-adds a cell, which decides its back end

    def update(self, batch: Source) -> ColumnStats:
        X = batch.numbers(self.columns, self.work)
        for_squares = self.needs in ("all", "variance")
        weights = batch.weights(X.backend)
        found = batch.moments(self.columns) if weights is None else moments(X, weights)
        found = batch.table.checked(found, self.columns, True, for_squares)
        return ColumnStats(found, X.n_rows, X.dtype)

    def collect(self, source: Source) -> ColumnStats:
        """The pass that opens a source's numbers also finds their unweighted moments."""
        if source.weight is None:
            return self.update(source)
        if not (stats := super().collect(source)).n_values.any() and source.is_streamed:
            raise ValueError(NO_WEIGHT)
        return stats

    def merge(self, earlier: ColumnStats, later: ColumnStats) -> ColumnStats:
        dtype = np.promote_types(earlier.dtype, later.dtype)
        return ColumnStats(
            earlier.moments.merge(later.moments), earlier.n_rows + later.n_rows, dtype
        )

    def result(self, state: ColumnStats) -> ColumnStats:
        return state

    def save(self, state: ColumnStats) -> tuple[np.ndarray, int, str]:
        kept, zeros = state.moments, np.zeros(len(state.n_values))
        if self.needs in ("range", "max_abs"):
            kept = kept._replace(shift=zeros, offset=zeros, squares=zeros)
        elif self.needs == "all":
            kept = without_cells(kept)._replace(low=kept.low, high=kept.high)
        else:
            kept = without_cells(kept)
        if self.needs == "max_abs":
            largest = np.nan_to_num(np.maximum(state.maximum, -state.minimum), nan=-np.inf)
            kept = kept._replace(low=-largest, high=largest, origin=zeros)
        return np.array(kept), state.n_rows, state.dtype.name

    def load(self, saved: tuple[np.ndarray, int, str]) -> ColumnStats:
        return ColumnStats(Moments._make(saved[0]), saved[1], np.dtype(saved[2]))
