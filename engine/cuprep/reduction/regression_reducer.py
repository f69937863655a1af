"""Numerosity reduction by regression: coefficients in the place of columns."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.covariance import Covariance, SavedCovariance
from cuprep.base.arguments import number
from cuprep.base.attributes import are_edited, checksums, fitted_array
from cuprep.base.estimator import Incremental, row_wise
from cuprep.base.selector import Selector
from cuprep.data import Table, as_table
from cuprep.data.cells import in_type
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.table import Part
from cuprep.data.types import Container, TableLike
from cuprep.reduction.predictable import fewest_predictors
from cuprep_kernels.moments import Moments
from cuprep_kernels.project import project
from cuprep_kernels.runtime.arrays import Array


class RegressionReducer(Incremental, Selector):
    """Keep some columns, and only the coefficients for those that they predict.

    `inverse_transform` rebuilds each dropped column from the kept ones. Columns that are not
    numbers are always kept, and so is any whose fit could be chance among so few rows.
    `partial_fit` chooses the columns anew.

    Parameters
    ----------
    max_error : float, default=0.05
        The root mean square error allowed in a rebuilt column over the fitted rows, in its own
        standard deviations. An error below 1e-6 counts as none.

    Attributes
    ----------
    predictors_, dropped_ : arrays of int
        The positions of the kept columns of numbers, and of the dropped ones.
    coef_ : array of shape (len(dropped_), len(predictors_))
    intercept_ : array of shape (len(dropped_),)
    errors_ : array of shape (len(dropped_),)
        The error of each fit, in the unit of `max_error`.
    n_samples_seen_ : int

    Examples
    --------
    >>> from cuprep import RegressionReducer
    >>> X = [[celsius, 1.8 * celsius + 32] for celsius in range(10)]
    >>> reducer = RegressionReducer().fit(X)
    >>> reducer.get_support().tolist()
    [True, False]
    >>> reducer.inverse_transform([[100]]).round(6).tolist()
    [[100.0, 212.0]]
    """

    _reads, _takes_made_up_rows = "passes", False
    _cell_work = 130, 40
    _accumulated: SavedCovariance
    _rules: ClassVar = {"max_error": number(lambda e: 0 <= e < 1, "of at least 0 and below 1")}

    def __init__(self, max_error: float = 0.05) -> None:
        self.max_error = max_error

    def _start(self, table: Table) -> None:
        super()._start(table)
        self._numeric = [j for j in range(table.n_columns) if table.kind(j) == "numeric"]
        if not self._numeric:
            raise ValueError("RegressionReducer needs a column of numbers, and the table has none")
        self._types = ["bool"] * len(self._numeric)  # which every batch's types widen

    def _fit(self, source: Source) -> Fit:
        table, positions = source.table, np.array(self._numeric)
        sums = yield Covariance(unless_all(table, self._numeric))
        types = zip(self._numeric, self._types, strict=True)
        self._types = [
            np.promote_types(source.schema.values(j).dtype, seen).name for j, seen in types
        ]
        moments = sums.moments
        sizes = np.maximum(abs(moments.origin + moments.low), abs(moments.origin + moments.high))
        are_long = sizes >= 2**53
        if table.names is None:  # an array has one type
            are_long[:] = are_long.any()
        stored = list(map(_rebuilt_type, self._types, are_long))
        rounding = np.array(list(map(_rounding, stored, sizes)))
        is_dropped, fit = fewest_predictors(sums, self.max_error, rounding)
        is_dropped[0] &= not is_dropped.all()  # a table without columns would forget its length
        dropped, mean = np.flatnonzero(is_dropped), moments.origin + moments.mean
        self.coef_ = fit.coefficients(dropped.tolist())[~is_dropped].T
        self.intercept_ = mean[dropped] - self.coef_ @ mean[~is_dropped]
        self.predictors_, self.dropped_ = positions[~is_dropped], positions[dropped]
        self.errors_ = np.sqrt(fit.unexplained[dropped])
        self.n_samples_seen_ = sums.n_rows
        self._support = ~np.isin(np.arange(table.n_columns), self.dropped_)
        self._rebuilt_types = [stored[j].name for j in dropped]
        self._checksums = checksums(vars(self), "coef_", "intercept_")

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Return the kept columns as they are, and the dropped ones rebuilt in their places."""
        kept, table = self.get_support(indices=True), as_table(X)
        if table.n_columns != len(kept):
            raise ValueError(
                f"X has {table.n_columns} features, but RegressionReducer keeps {len(kept)}"
            )
        self._check_result_order(table)
        parts: dict[int, Part] = {j: place for place, j in enumerate(kept.tolist())}
        if dropped := np.flatnonzero(~self._support).tolist():
            rebuilt = self._rebuilt(table, np.flatnonzero(np.isin(kept, self._numeric)).tolist())
            parts.update(zip(dropped, rebuilt, strict=True))
        return table.assemble([parts[j] for j in sorted(parts)], self._input_labels())

    def _rebuilt(self, table: Table, places: list[int]) -> list[Array]:
        summary, is_kept = Moments(*self._accumulated[0]), self._support[self._numeric]
        near = (summary.origin + summary.mean)[is_kept]
        coef = fitted_array(self, "coef_", len(self._rebuilt_types), len(places))
        with table.numbers(len(coef), columns=unless_all(table, places), near=near) as X:
            if X.dtype != np.float64:  # large coefficients may cancel
                X = replace(X, dtype=np.dtype(np.float64), offsets=None)
            shift = (summary.origin[is_kept] - X.origin) + summary.shift[is_kept]
            centre = shift + summary.offset[is_kept]
            missed = (shift - centre) + summary.offset[is_kept]
            means = summary.shift[~is_kept] + (summary.offset[~is_kept] - coef @ missed)
            if are_edited(self, "coef_", "intercept_"):
                intercept = fitted_array(self, "intercept_", len(coef))
                means = intercept + coef @ (X.origin + centre) - summary.origin[~is_kept]
            fits = project(X, centre, coef.T, means)
            return list(map(_stored, fits.T, summary.origin[~is_kept], self._rebuilt_types))


def _rebuilt_type(name: str, is_long: bool) -> np.dtype:
    """Return a float type, except for booleans and for integers that float64 would round."""
    own = np.dtype(name)
    if own.kind == "b" or (own.kind in "iu" and is_long):
        return own
    return np.dtype("f4" if own.kind == "f" and own.itemsize <= 4 else "f8")


def _rounding(dtype: np.dtype, size: float) -> float:
    """Return the most that storing a value of this size in this type changes it."""
    return size * float(np.finfo(dtype).eps) / 2 if dtype.kind == "f" else 0.5


def _stored(values: Array, origin: np.ndarray, name: str) -> Array:
    """Return `values + origin` as a 2-D column. A fit may overshoot the range of the type."""
    dtype = np.dtype(name)
    if dtype.kind == "b":
        return (values > 0.5 - float(origin))[:, None]
    ends = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    values = values.clip(float(ends.min) - float(origin), float(ends.max) - float(origin))
    return in_type(values, origin, dtype)[:, None]
