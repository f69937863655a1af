"""Outliers moved in to their column's fences."""

import math
from typing import ClassVar, Literal

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.quantiles import QUANTILE_WORK
from cuprep.base.arguments import NONE, number, one_of
from cuprep.base.attributes import fitted_array
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.cleaning import fences
from cuprep.data.sources import Source
from cuprep.data.types import Columns
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.curves import Clip
from cuprep.plan.fusion import Takes

_METHODS = {  # each with its usual fold
    "iqr": (fences.around_quartiles, 1.5),
    "quantile": (fences.at_quantiles, 0.05),
    "zscore": (fences.around_mean, 3.0),
}


class Winsorizer(ColumnwiseTransformer):
    """Clip each column to fitted bounds, which tames outliers and keeps their rows.

    Missing cells are skipped, and stay missing. A constant column gets no bounds. Where the two
    quantiles are equal, as in a column of mostly zeros, only wild values are clipped.

    Parameters
    ----------
    method : {"iqr", "quantile", "zscore"}, default="iqr"
        The bounds lie `fold` interquartile ranges outside the quartiles, at the quantiles `fold`
        and `1 - fold`, or `fold` standard deviations from the mean.
    fold : float or None, default=None
        None is 1.5 for "iqr", 0.05 for "quantile" and 3 for "zscore".
    columns : list, "numeric" or None, default=None
        The columns to clip, by name (by position in an array). The others pass through.

    Attributes
    ----------
    lower_, upper_ : float64 arrays with an entry for each clipped column, infinite for no bound

    Examples
    --------
    >>> from cuprep import Winsorizer
    >>> Winsorizer().fit_transform([[1], [2], [3], [4], [999]]).ravel().tolist()
    [1.0, 2.0, 3.0, 4.0, 7.0]
    """

    _reads = "passes"
    _rules: ClassVar = {
        "method": one_of(*_METHODS),
        "fold": NONE | number(lambda fold: 0 < fold < math.inf, "above 0"),
        "columns": COLUMNS,
    }

    def __init__(
        self,
        method: Literal["iqr", "quantile", "zscore"] = "iqr",
        fold: float | None = None,
        *,
        columns: Columns = None,
    ) -> None:
        self.method = method
        self.fold = fold
        self.columns = columns

    @property
    def _takes(self) -> Takes:
        return "fills"

    @property
    def _fits_in_one_pass(self) -> bool:
        return self.method == "zscore"

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return (
            170 if is_fit and self.method != "zscore" else super()._work(n_rows, n_columns, is_fit)
        )

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.method == "quantile" and self.fold is not None and self.fold >= 0.5:
            raise ValueError(
                f"with method='quantile', fold is a tail's share, so below 0.5, not {self.fold!r}"
            )

    def _fit(self, source: Source) -> Fit:
        if self.method == "zscore":
            stats = yield ColumnMoments(self._positions)
        else:
            stats = yield ColumnMoments(self._positions, "range", QUANTILE_WORK)
        (around, usual), X = _METHODS[self.method], source.numbers(self._positions)
        bounds = around(X, stats.moments, ~stats.is_constant, float(self.fold or usual))
        self.lower_, self.upper_ = stats.moments.origin + bounds

    def _plan(self) -> Plan:
        lower, upper = (
            fitted_array(self, name, len(self._chosen)).astype(np.float64)
            for name in ("lower_", "upper_")
        )
        if not (lower <= upper).all():
            raise ValueError("Winsorizer.lower_ must be at most upper_, and neither can be NaN")
        columns = self._positions
        return Plan(ReadNumbers(columns, near=0.0), Clip(lower, upper), WriteInPlace(columns))
