"""Smoothing a column by its least-squares fit on others."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from cuprep.accumulators import Accumulator, Fit, Gathered
from cuprep.accumulators.centres import without_cells
from cuprep.algorithms.least_squares import least_squares
from cuprep.base.arguments import integer
from cuprep.base.attributes import are_edited, checksums, fitted_array
from cuprep.base.columnwise import ColumnwiseTransformer
from cuprep.base.estimator import Incremental
from cuprep.data import Table
from cuprep.data.selection import find_columns, unless_all
from cuprep.data.sources import Source
from cuprep.data.types import Columns, Positions
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.project import Polynomial
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter.powers import PowerSums, binomials, power_scatter, units

_Saved: TypeAlias = tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]


@dataclass(frozen=True)
class PowerCovariance(Accumulator[PowerSums, PowerSums]):
    """The scatter of the columns' powers over the complete rows. It takes no weights."""

    columns: Positions
    degree: int

    def update(self, batch: Source) -> PowerSums:
        n_terms = len(self.columns or range(batch.table.n_columns)) * self.degree
        require_room(f"a regression on {n_terms:,} terms", 8 * n_terms**2, copies=6)
        X = batch.numbers(self.columns, n_terms * self.degree)
        summary = batch.table.summary(X, columns=self.columns, allow_missing=True)
        return power_scatter(X, summary, self.degree)

    def merge(self, earlier: PowerSums, later: PowerSums) -> PowerSums:
        return earlier.merge(later)

    def result(self, state: PowerSums) -> PowerSums:
        """Return the sums about moments that hold no cell, as they are saved."""
        return state.about(without_cells(state.summary)) if state.n_rows else state

    def save(self, state: PowerSums) -> _Saved:
        summary, means, products = self.result(state)
        return tuple(summary), means, products

    def load(self, saved: _Saved) -> PowerSums:
        return PowerSums(Moments(*saved[0]), *saved[1:])


class RegressionSmoother(Incremental, ColumnwiseTransformer):
    """Replace a column by its least-squares fit on others.

    Rows with a missing target or predictor are left out of the fit, and pass through unchanged.
    In `partial_fit`, the first batch settles which columns are the predictors.

    Parameters
    ----------
    target : label
        The column to smooth. An array's columns go by position.
    predictors : label or list of labels, optional
        By default, every other column of numbers that has a value.
    degree : int, default=1
        The highest power of each predictor. There are no products of different predictors.

    Attributes
    ----------
    predictors_ : ndarray of int
        The predictors' positions.
    coef_ : ndarray of shape (n_predictors, degree)
        `coef_[i, k - 1]` multiplies predictor i to the power k. It is 0 for a term that is
        constant or a linear combination of others.
    intercept_ : float
    r2_ : float
        The share of the target's variance that the fit keeps.
    n_samples_seen_ : int
        The number of complete rows.

    Examples
    --------
    >>> from cuprep import RegressionSmoother
    >>> RegressionSmoother(1).fit_transform([[0, 1], [1, 4], [2, 4], [3, 7]]).round(6).tolist()
    [[0.0, 1.3], [1.0, 3.1], [2.0, 4.9], [3.0, 6.7]]
    """

    _cell_work = 130, 50
    _rules: ClassVar = {"degree": integer(1)}
    _reads, _takes_made_up_rows = "passes", False
    _accumulated: _Saved

    def __init__(
        self, target: Hashable, predictors: Columns | Hashable = None, degree: int = 1
    ) -> None:
        self.target = target
        self.predictors = predictors
        self.degree = degree

    def _start(self, table: Table) -> None:
        super()._start(table)
        self._target, predictors = self._roles(table)
        self.predictors_, self._positions = np.array(predictors), [self._target]

    def _fit(self, source: Source) -> Fit:
        used = np.sort([self._target, *self.predictors_])
        sums = yield PowerCovariance(unless_all(source.table, used.tolist()), int(self.degree))
        if not sums.n_rows:
            raise ValueError(
                f"no row has a value in {source.table.label(self._target)} and in every "
                "predictor: name fewer predictors, or fill their gaps with an imputer"
            )
        summary, (degree, width) = sums.summary, sums.means.shape
        place, *places = used.searchsorted([self._target, *self.predictors_]).tolist()
        powers = np.arange(degree)[:, None] * width + places  # a higher one never ousts a lower one
        is_constant = np.tile(summary.is_constant, degree)
        slopes, self.r2_ = least_squares(sums.products, is_constant, powers, place)
        unit, mean = units(summary), summary.origin + summary.mean
        weights = slopes.reshape(degree, width) * unit[place]
        offset = mean[place] + sums.means[0, place] * unit[place] - (weights * sums.means).sum()
        with np.errstate(over="ignore", invalid="ignore"):  # `transform` does not use these
            plain = np.einsum("kj,kmj->jm", weights, binomials(1 / unit, -mean / unit, degree))
        self.coef_ = plain[places, 1:]
        self.intercept_ = float(offset) + float(plain[places, 0].sum())
        self.n_samples_seen_, self._curve = sums.n_rows, (weights, float(offset))
        self._checksums = checksums(vars(self), "predictors_", "coef_", "intercept_")
        self._accumulated = tuple(summary), sums.means, sums.products

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        """The fit has saved its sums, which `save` would move to another centre a second time."""
        return self._accumulated

    def _partial_fit(self, source: Source) -> Fit:
        if hasattr(self, "coef_"):
            if self.degree != (degree := len(self._curve[0])):
                raise ValueError(f"degree was {degree} for the earlier rows: call fit to change it")
            table, used = source.table, {self._target, *self.predictors_.tolist()}
            for j in range(table.n_columns) if self.predictors is None else ():
                if j not in used and _has_numbers(table, j):
                    raise ValueError(
                        f"{table.label(j)} had no numbers in the first batch, so it is no "
                        "predictor, and now it has some: name the predictors, or call fit"
                    )
        return self._fit(source)

    def _plan(self) -> Plan:
        summary, (weights, offset) = Moments(*self._accumulated[0]), self._curve
        predictors = fitted_array(self, "predictors_", len(summary.origin) - 1, kinds="iu")
        used = sorted([self._target, *predictors.tolist()])
        target = used.index(self._target)
        if are_edited(self, "coef_", "intercept_", "predictors_"):
            coef = fitted_array(self, "coef_", len(predictors), len(weights))
            weights, offset = np.zeros(weights.shape), float(fitted_array(self, "intercept_"))
            weights[:, np.searchsorted(used, predictors)] = coef.T
            curve = Polynomial(weights, offset, target, np.ones(len(used)))
        else:
            centre = summary.origin, summary.mean
            curve = Polynomial(weights, offset, target, units(summary), *centre)
        columns = None if len(used) == self.n_features_in_ else used
        return Plan(ReadNumbers(columns, summary.origin), curve, WriteInPlace(self._positions))

    def _roles(self, table: Table) -> tuple[int, list[int]]:
        target, *more = find_columns(table, [self.target], "target")
        if more:
            raise ValueError(f"target must name one column, and {self.target!r} names several")
        if self.predictors is None:
            predictors = [j for j in _columns_with_numbers(table) if j != target]
        else:
            predictors = find_columns(table, self.predictors, "predictors")
        if target in predictors:
            raise ValueError(f"{table.label(target)} is the target, and cannot be a predictor too")
        if not predictors:
            raise ValueError(
                f"there is no other column of numbers to fit {table.label(target)} on "
                f"(the table has {table.n_columns} feature(s))"
            )
        return target, predictors


def _columns_with_numbers(table: Table) -> list[int]:
    if table.gpu_data is None or (block := table.block()) is None:
        return [j for j in range(table.n_columns) if _has_numbers(table, j)]
    return np.flatnonzero(to_host((block == block).any(axis=0))).tolist()


def _has_numbers(table: Table, j: int) -> bool:
    if table.kind(j) != "numeric":
        return False
    if (first := getattr(table, "example", None)) and _has_numbers(first, j):
        return True  # and the rest of a table that is not in memory need not be read
    values = table.values(j)
    return any((part == part).any() for part in (values[:1], values))
