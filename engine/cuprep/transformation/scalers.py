"""Scalers."""

from typing import Any, ClassVar, Self

import numpy as np

from cuprep.arguments import BOOLEAN
from cuprep.centres import centre_for, split_mean
from cuprep.tables import Table
from cuprep.transformation.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep_kernels.affine import affine
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


class StandardScaler(ColumnwiseTransformer, public=True):
    """Subtract each column's mean and divide by its standard deviation.

    Missing cells are skipped, and stay missing. A constant column gets a scale of 1.

    Parameters
    ----------
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    with_mean, with_std : bool, default=True
        Whether to centre, and whether to scale.
    columns : list, "numeric" or None, default=None
        The columns to scale, by name (by position in an array). The others pass through.

    Attributes
    ----------
    mean_, var_, scale_ : float64 arrays with an entry for each scaled column, or None
    n_samples_seen_ : int, or an array if columns differ in their missing cells

    Examples
    --------
    >>> from cuprep import StandardScaler
    >>> StandardScaler().fit_transform([[0, 10], [2, 30]]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    """

    _rules: ClassVar = {
        "copy": BOOLEAN,
        "with_mean": BOOLEAN,
        "with_std": BOOLEAN,
        "columns": COLUMNS,
    }

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        columns: Any = None,
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's mean and deviation."""
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        with table.numbers(columns=positions, allow_missing=True) as numbers:
            self._learn(table, positions, numbers)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        table = self._table_like_fitted(X)
        with table.numbers(columns=self._positions, allow_missing=True) as numbers:
            summary = table.summary(numbers, columns=self._positions, allow_missing=True)
        self.__dict__.update(self._state(Moments._make(self._moments).merge(summary)))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and scale."""
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        with table.numbers(columns=positions, allow_missing=True) as numbers:
            self._learn(table, positions, numbers)
            return self._result(table, self._scaled(numbers))

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Scale a table with the fitted columns."""
        table = self._table_like_fitted(X)
        with table.numbers(columns=self._positions, allow_missing=True) as numbers:
            return self._result(table, self._scaled(numbers))

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """Undo `transform`."""
        table = self._table_like_fitted(X, expects_names=False)
        with table.numbers(columns=self._positions, allow_missing=True) as numbers:
            scale = self.scale_ if self.with_std else 1.0
            values = affine(numbers, -numbers.origin, scale, self.mean_ if self.with_mean else 0.0)
            return table.replaced(self._positions, values)

    def _learn(self, table: Table, positions: list[int] | None, numbers: Matrix) -> None:
        summary = table.summary(numbers, columns=positions, allow_missing=True)
        self._keep(table, _positions=positions, **self._state(summary))

    def _state(self, summary: Moments) -> dict[str, Any]:
        counts = summary.n_values.astype(np.int64)
        mean, residue = split_mean(summary, np.dtype(np.float64))
        mean[counts == 0] = np.nan
        variance = summary.squares / np.where(counts, counts, np.nan)
        scale = np.where(summary.is_constant, 1.0, np.sqrt(variance))
        return {
            "n_samples_seen_": counts[0] if counts.min() == counts.max() else counts,
            "mean_": mean if self.with_mean or self.with_std else None,
            "var_": variance if self.with_std else None,
            "scale_": scale if self.with_std else None,
            "_mean_residue": residue,
            "_moments": np.array(summary),
        }

    def _scaled(self, X: Matrix) -> Array:
        centre = -X.origin
        if self.with_mean:  # a column that had no values has no mean, and keeps those it gets
            centre = centre_for(
                X, np.where(np.isnan(self.mean_), 0, self.mean_), self._mean_residue
            )
        return affine(X, centre, 1 / self.scale_ if self.with_std else 1.0)
