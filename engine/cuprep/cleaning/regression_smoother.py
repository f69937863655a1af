"""Smoothing a column by its least-squares fit on others."""

from typing import Any, ClassVar, Self

import numpy as np

from cuprep.accumulators.centres import without_cells
from cuprep.base.arguments import Rule, integer
from cuprep.base.attributes import are_edited, checksums, fitted_array
from cuprep.cleaning.least_squares import least_squares
from cuprep.data import Table
from cuprep.data.selection import find_columns, unless_all
from cuprep.legacy.columnwise import ColumnwiseTransformer
from cuprep_kernels.moments import Moments
from cuprep_kernels.project.polynomial import polynomial
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.scatter.powers import PowerSums, binomials, power_scatter, units


class RegressionSmoother(ColumnwiseTransformer, public=True):
    """Replace a column by its least-squares fit on others.

    Rows with a missing target or predictor are left out of the fit, and pass through unchanged.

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

    _rules: ClassVar[dict[str, Rule]] = {"degree": integer(1)}
    predictors_: np.ndarray
    _target: int
    _sums: tuple[Any, ...]
    _curve: tuple[np.ndarray, float]

    def __init__(self, target: Any, predictors: Any = None, degree: int = 1) -> None:
        self.target = target
        self.predictors = predictors
        self.degree = degree

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the target on the predictors. `y` is not used."""
        table = self._table_to_fit(X)
        target, predictors = self._roles(table)
        sums = self._sums_of(table, sorted([target, *predictors]))
        if not sums.n_rows:
            raise ValueError(
                f"no row has a value in {table.label(target)} and in every predictor: "
                "name fewer predictors, or fill their gaps with an imputer"
            )
        self._set_fitted(table, **_fitted(sums, target, predictors))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit. The first batch settles which columns are the predictors."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        table, (summary, means, products) = self._next_batch(X), self._sums
        if self.degree != len(means):
            raise ValueError(f"degree was {len(means)} for the earlier rows: call fit to change it")
        predictors = self.predictors_.tolist()
        if self.predictors is None:
            for j in sorted(set(range(table.n_columns)) - {self._target, *predictors}):
                if table.kind(j) == "numeric" and _has_values(table, j):
                    raise ValueError(
                        f"{table.label(j)} had no numbers in the first batch, so it is no "
                        "predictor, and now it has some: name the predictors, or call fit"
                    )
        new = self._sums_of(table, sorted([self._target, *predictors]))
        sums = PowerSums(Moments(*summary), means, products).merge(new)
        self.__dict__.update(_fitted(sums, self._target, predictors))
        return self

    def transform(self, X: Any) -> Any:
        """X, with the fitted values in the target's place."""
        table, summary = self._check_columns(X), Moments(*self._sums[0])
        predictors = fitted_array(self, "predictors_", len(summary.origin) - 1, kinds="iu")
        used = sorted([self._target, *predictors.tolist()])
        columns, near = unless_all(table, used), summary.origin
        with table.numbers(columns=columns, allow_missing=True, near=near) as numbers:
            centre = summary.mean + (summary.origin - numbers.origin)
            unit, (weights, offset) = units(summary), self._curve
            if are_edited(self, "coef_", "intercept_", "predictors_"):
                coef = fitted_array(self, "coef_", len(predictors), len(weights))
                centre, unit, weights = -numbers.origin, np.ones(len(used)), np.zeros(weights.shape)
                weights[:, np.searchsorted(used, predictors)] = coef.T
                offset = float(fitted_array(self, "intercept_"))
            values = polynomial(numbers, centre, unit, weights, offset, used.index(self._target))
            return self._result(table, values)

    def _roles(self, table: Table) -> tuple[int, list[int]]:
        target, *more = find_columns(table, [self.target], "target")
        if more:
            raise ValueError(f"target must name one column, and {self.target!r} names several")
        if self.predictors is None:
            others = (j for j in range(table.n_columns) if j != target)
            predictors = [j for j in others if table.kind(j) == "numeric" and _has_values(table, j)]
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

    def _sums_of(self, table: Table, used: list[int]) -> PowerSums:
        n_terms, columns = len(used) * int(self.degree), unless_all(table, used)
        require_room(f"a regression on {n_terms:,} terms", 8 * n_terms**2, copies=6)
        with table.numbers(n_terms * self.degree, columns=columns, allow_missing=True) as numbers:
            summary = table.summary(numbers, columns=columns, allow_missing=True)
            return power_scatter(numbers, summary, int(self.degree))


def _has_values(table: Table, j: int) -> bool:
    values = table.values(j)
    return any((part == part).any() for part in (values[:1], values))


def _fitted(sums: PowerSums, target: int, predictors: list[int]) -> dict[str, Any]:
    sums = sums.about(without_cells(sums.summary))
    summary, (degree, width) = sums.summary, sums.means.shape
    place, *places = np.sort([target, *predictors]).searchsorted([target, *predictors]).tolist()
    powers = np.arange(degree)[:, None] * width + places  # a higher one never ousts a lower one
    slopes, r2 = least_squares(sums.products, np.tile(summary.is_constant, degree), powers, place)
    unit, mean = units(summary), summary.origin + summary.mean
    weights = slopes.reshape(degree, width) * unit[place]
    offset = float(mean[place] + sums.means[0, place] * unit[place] - (weights * sums.means).sum())
    with np.errstate(over="ignore", invalid="ignore"):  # `transform` does not use these
        plain = np.einsum("kj,kmj->jm", weights, binomials(1 / unit, -mean / unit, degree))[places]
    line = {
        "predictors_": np.array(predictors),
        "coef_": plain[:, 1:],
        "intercept_": offset + float(plain[:, 0].sum()),
    }
    return line | {
        "_checksums": checksums(line, *line),
        "r2_": r2,
        "n_samples_seen_": sums.n_rows,
        "_target": target,
        "_positions": [target],
        "_sums": (tuple(summary), sums.means, sums.products),
        "_curve": (weights, offset),
    }
