"""`sample_weight`, for the estimators whose fit can count a row more or less than once."""

from typing import Self

from cuprep.base.estimator import Estimator
from cuprep.base.misspelt import named
from cuprep.data.types import ColumnLike, TableLike


class Weighted(Estimator):
    """A subclass's `_fit` reads `source.weights`, or yields accumulators that do."""

    @named
    def fit(
        self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> Self:
        """Learn from X, in place of any earlier fit. A row counts as often as its weight says."""
        with self._fitting(X, y, sample_weight) as source:
            self._learn(source)
        return self
