"""Exact statistics that take further passes, once the columns' moments are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from cuprep.accumulators.driver import Statistic
from cuprep.accumulators.moments import ColumnStats
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.moments import mean_absolute_deviation, skewness
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.ordering import modes

QUANTILE_WORK = 64  # selection costs about as much as this many multiply-adds a cell


@dataclass(frozen=True)
class _AfterMoments(Statistic[np.ndarray, np.ndarray]):
    columns: Positions
    stats: ColumnStats  # of the same columns

    def result(self, state: np.ndarray) -> np.ndarray:
        return state


@dataclass(frozen=True)
class Quantiles(_AfterMoments):
    """Gives a row for each share, relative to `stats.moments.origin`."""

    shares: Sequence[float] | np.ndarray

    def collect(self, source: Source) -> np.ndarray:
        return quantiles(source.numbers(self.columns), self.stats.moments, self.shares)


class SparseModes(_AfterMoments):
    """Gives the least of the most frequent values of each column of a sparse table."""

    def collect(self, source: Source) -> np.ndarray:
        return modes(cast(SparseMatrix, source.numbers(self.columns)), self.stats.moments)


class Skewness(_AfterMoments):
    """Gives each column's skewness, which is NaN if it is constant or empty."""

    def collect(self, source: Source) -> np.ndarray:
        return skewness(source.numbers(self.columns), self.stats.moments)


class MeanAbsoluteDeviation(_AfterMoments):
    """Gives each column's mean distance from its mean."""

    def collect(self, source: Source) -> np.ndarray:
        return mean_absolute_deviation(source.numbers(self.columns), self.stats.moments)
