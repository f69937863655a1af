"""Sources that one step of a pipeline hands to the next, whose numbers are in no table.

Their `table` has the right columns and not the right cells, so only `numbers` may be read.
"""

from collections.abc import Sequence

import numpy as np

from cuprep.data.sources.source import Source
from cuprep.data.table import Table
from cuprep_kernels.affine.matrix import MappedMatrix, mapped_moments
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.matrix import Matrix


class MappedSource(Source):
    """Another source's numbers, filled and scaled as they are read."""

    def __init__(self, base: Source, column_map: ColumnMap) -> None:
        super().__init__(base.table)
        self.base, self.column_map = base, column_map

    def _map_of(self, columns: Sequence[int] | None) -> ColumnMap:
        return self.column_map if columns is None else self.column_map.of(list(columns))

    def numbers(
        self,
        columns: Sequence[int] | None = None,
        work: float = 1,
        *,
        allow_missing: bool = True,
        near: np.ndarray | float | None = None,
    ) -> Matrix:
        X = self.base.numbers(columns, work, near=near)
        if X.origin.any():
            raise ValueError("large integers are shifted exactly, which a map does not do")
        return MappedMatrix.over(X, self._map_of(columns))

    def moments(self, columns: Sequence[int] | None) -> Moments:
        return mapped_moments(self.base.moments(columns), self.table.n_rows, self._map_of(columns))


class HeldSource(Source):
    """A step's result for some columns, which stays on the GPU."""

    def __init__(self, table: Table, columns: Sequence[int] | None, X: Matrix) -> None:
        super().__init__(table)
        self.columns, self.X = columns, X

    def numbers(
        self,
        columns: Sequence[int] | None = None,
        work: float = 1,
        *,
        allow_missing: bool = True,
        near: np.ndarray | float | None = None,
    ) -> Matrix:
        if columns != self.columns:
            raise ValueError("the step reads other columns than those that are held")
        return self.X
