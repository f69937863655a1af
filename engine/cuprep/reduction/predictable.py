"""The columns that a linear fit on the others can stand in for, from their scatter matrix."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from cuprep.algorithms.least_squares import COLLINEAR, Regression
from cuprep_kernels.moments import Moments

_CHANCE = 1e-4  # of taking noise for a fit, shared among all pairs of columns
_SPARE_ROWS = 2  # beyond a fit's coefficients


class Sums(NamedTuple):
    summary: Moments
    products: np.ndarray  # about the means

    @property
    def n_rows(self) -> int:
        return int(self.summary.n_values[0])

    def merge(self, other: "Sums") -> "Sums":
        a, b = self.summary, other.summary
        gap = ((b.origin - a.origin) + (b.shift - a.shift)) + (b.offset - a.offset)
        weight = self.n_rows * other.n_rows / (self.n_rows + other.n_rows)
        return Sums(a.merge(b), self.products + other.products + np.outer(gap, gap * weight))


def fewest_predictors(
    sums: Sums, max_error: float, rounding: np.ndarray
) -> tuple[np.ndarray, Regression]:
    """Which columns can go, and their fits on the rest. Each is stored to within `rounding`.

    The worst predicted column becomes a predictor until all others pass. Then any predictor
    that later ones have made needless leaves again.
    """
    n_rows, is_constant = sums.n_rows, sums.summary.is_constant
    spreads = np.sqrt(np.where(is_constant, 1.0, sums.summary.squares / n_rows))
    # Rounding to a type that holds the true value at most doubles an error.
    allowed = np.maximum(max_error - rounding / spreads, max_error / 2) ** 2

    def failing(unexplained: np.ndarray, is_predictor: np.ndarray) -> np.ndarray:
        limit = _limit(allowed, n_rows, int(np.count_nonzero(is_predictor)))
        return (unexplained > limit) & ~(is_constant | is_predictor)

    fit = Regression(sums.products, is_constant)
    while (left := failing(shares := fit.unexplained, fit.is_predictor)).any():
        # Rounded, so that the first of equals wins whatever the order of the sums.
        if not fit.add(int(np.where(left, shares, -1).astype("f4").argmax())):
            return is_constant & (n_rows > _SPARE_ROWS), fit  # the rows have run out
    for j in np.flatnonzero(fit.inflation * allowed >= 1)[::-1].tolist():
        others = fit.is_predictor & (np.arange(len(allowed)) != j)
        if not failing(fit.unexplained_without(j), others).any():
            fit.remove(j)
    return ~fit.is_predictor & (n_rows > _SPARE_ROWS), fit


def _limit(allowed: np.ndarray, n_rows: int, n_predictors: int) -> np.ndarray | float:
    """The share of a column's variance that so many predictors may leave in the fitted rows."""
    freedom = n_rows - 1 - n_predictors
    if freedom < _SPARE_ROWS or not n_predictors:
        return -1.0
    # The share that predictors leave of pure noise has a beta distribution.
    by_chance = betaincinv(freedom / 2, n_predictors / 2, _CHANCE / len(allowed) ** 2)
    if by_chance < COLLINEAR:
        return -1.0
    return np.clip(allowed * freedom / (n_rows - 1), COLLINEAR, by_chance)
