"""The columns that a linear fit on the others can stand in for, from their scatter matrix."""

import numpy as np
from scipy.special import betaincinv

from cuprep.accumulators.covariance import CovarianceSums
from cuprep.algorithms.least_squares import COLLINEAR, Regression

_CHANCE = 1e-4  # of taking noise for a fit, shared among all pairs of columns
_SPARE_ROWS = 2  # beyond a fit's coefficients


def fewest_predictors(
    sums: CovarianceSums, max_error: float, rounding: np.ndarray
) -> tuple[np.ndarray, Regression]:
    """Return which columns can go, and their fits on the rest, each stored to within `rounding`.

    The worst predicted column becomes a predictor until all others pass. Then any predictor
    that later ones have made needless leaves again.
    """
    n_rows, is_constant = sums.n_rows, sums.moments.is_constant
    spreads = np.sqrt(np.where(is_constant, 1.0, sums.moments.squares / n_rows))
    # Rounding to a type that holds the true value at most doubles an error.
    allowed = np.maximum(max_error - rounding / spreads, max_error / 2) ** 2

    def failing(unexplained: np.ndarray, is_predictor: np.ndarray) -> np.ndarray:
        limit = _limit(allowed, n_rows, int(np.count_nonzero(is_predictor)))
        return (unexplained > limit) & ~(is_constant | is_predictor)

    fit = Regression(sums.scatter.products, is_constant)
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
    """Return the share of a column's variance that so many predictors may leave unexplained."""
    freedom = n_rows - 1 - n_predictors
    if freedom < _SPARE_ROWS or not n_predictors:
        return -1.0
    # The share that predictors leave of pure noise has a beta distribution.
    by_chance = betaincinv(freedom / 2, n_predictors / 2, _CHANCE / len(allowed) ** 2)
    if by_chance < COLLINEAR:
        return -1.0
    return np.clip(allowed * freedom / (n_rows - 1), COLLINEAR, by_chance)
