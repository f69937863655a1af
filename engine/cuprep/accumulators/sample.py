"""Rows that are drawn from any source into memory, for a method that fits on a sample."""

from dataclasses import dataclass

import numpy as np

from cuprep.accumulators.driver import Statistic
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels import random
from cuprep_kernels.order import partitioned
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.scatter.classes import rows_at


@dataclass(frozen=True)
class RowSample(Statistic[Matrix, Matrix]):
    """Gives the numbers of `size` rows, drawn with replacement, or of all if there are no more.

    The draws depend on the key and the number of rows alone, so every source gives the same.
    """

    columns: Positions
    size: int
    key: int

    def collect(self, source: Source) -> Matrix:
        X = source.numbers(self.columns)
        if X.n_rows > self.size:
            rows = random.integers(
                X.data if X.is_on_gpu else X.origin, self.key, self.size, X.n_rows
            )
        elif isinstance(X, PartitionedMatrix):
            rows = np.arange(X.n_rows)
        else:
            return X
        if isinstance(X, PartitionedMatrix):
            return Matrix(partitioned.rows_at(X, rows), X.dtype, X.origin, "cpu")
        return rows_at(X, rows)

    def result(self, state: Matrix) -> Matrix:
        return state
