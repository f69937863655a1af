"""Least squares from a scatter matrix.

`Regression` sweeps (Goodnight, 1979), so that predictors can come and go. For one target and fixed
predictors, `least_squares` takes LAPACK's Cholesky factor, which is faster on wide tables.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular

# A share of variance below this is what rounding leaves of an exact linear combination.
COLLINEAR = 1e-12
_PANEL = 128  # sweeps that wait, so that one matrix product does the work of as many passes
_HEAD_START = 1e-8  # of each column on the next, so that rounding picks no pivot among equals


class Regression:
    """The fits of all columns on a set of predictors, which come and go at O(p^2) each.

    `products` is a float64 scatter matrix on the host. The work is done on correlations, so the
    columns' scales do not matter. Constant columns never become predictors, and nor do those of
    which the predictors leave at most `tolerance` unexplained.
    """

    def __init__(
        self, products: np.ndarray, is_constant: np.ndarray, tolerance: float = COLLINEAR
    ) -> None:
        varies = ~is_constant & (products.diagonal() > 0)
        self._spreads = np.sqrt(np.where(varies, products.diagonal(), 1.0))
        scales = varies / self._spreads
        self._swept = products * scales * scales[:, None]
        self._diagonal = self._swept.diagonal().copy()
        # The true matrix is `_swept` less the product of the first `_n_waiting` rows of these two.
        self._waiting, self._n_waiting = np.empty((2, min(_PANEL, len(products)), len(products))), 0
        self._tolerance = tolerance
        self.is_predictor = np.zeros(len(products), bool)

    @property
    def unexplained(self) -> np.ndarray:
        """Each column's 1 - R^2. It is 0 for a predictor and for a constant."""
        return np.where(self.is_predictor, 0.0, self._diagonal.clip(0, 1))

    @property
    def inflation(self) -> np.ndarray:
        """Each predictor's 1 / (1 - R^2) on the other predictors, and 0 for the other columns."""
        return np.where(self.is_predictor, -self._diagonal, 0.0)

    def unexplained_without(self, j: int) -> np.ndarray:
        """Return what `unexplained` would be if this predictor were removed."""
        rise = self._rows(j) ** 2 / -self._diagonal[j]
        shares = np.where(self.is_predictor, 0.0, self._diagonal + rise)
        shares[j] = -1 / self._diagonal[j]
        return shares.clip(0, 1)

    def add(self, j: int) -> bool:
        """Make a column a predictor, if it says anything that the others do not."""
        if is_new := bool(self.unexplained[j] > self._tolerance):
            self._sweep(j)
        return is_new

    def remove(self, j: int) -> None:
        if self.is_predictor[j]:
            self._sweep(j)

    def coefficients(self, targets: Sequence[int]) -> np.ndarray:
        """Return the slopes in the columns' own units, with a column for each target."""
        chosen = list(targets)
        itself = np.arange(len(self._swept))[:, None] == chosen
        weights = self._rows(chosen).T * self.is_predictor[:, None]
        weights = np.where(self.is_predictor[chosen], itself, weights)
        return weights * self._spreads[chosen] / self._spreads[:, None]

    def _rows(self, which: int | list[int]) -> np.ndarray:
        left, right = self._waiting[:, : self._n_waiting]
        return self._swept[which] - left[:, which].T @ right

    def _sweep(self, j: int) -> None:
        swept, (left, right) = self._swept, self._waiting
        if self._n_waiting == len(left):
            swept -= left.T @ right
            self._n_waiting = 0
        row, pivot = self._rows(j), self._diagonal[j]
        left[self._n_waiting], right[self._n_waiting] = row, row / pivot
        self._n_waiting += 1
        self._diagonal -= row * (row / pivot)
        self._waiting[:, :, j] = 0
        swept[j] = swept[:, j] = row / abs(pivot)
        swept[j, j] = self._diagonal[j] = -1 / pivot
        self.is_predictor[j] ^= True


def least_squares(
    products: np.ndarray, is_constant: np.ndarray, groups: np.ndarray, target: int
) -> tuple[np.ndarray, float]:
    """Return a slope for each column, and R^2, by a pivoted Cholesky factor of the correlations.

    The predictors enter a row of `groups` at a time, and in it the least explained first. One
    that is constant, or that those before it determine, has a slope of 0.
    """
    varies = ~is_constant & (products.diagonal() > 0)
    scales = varies / np.sqrt(np.where(varies, products.diagonal(), 1.0))
    scales *= 1 - _HEAD_START * np.arange(len(scales))
    order = np.append(groups, target)
    left = products.take(order, axis=0).take(order, axis=1)
    left *= scales[order]
    left *= scales[order, None]
    total, width, steps = left[-1, -1], groups.shape[1], []
    for start in range(0, groups.size, width):
        own, later, left = left[:width, :width], left[:width, width:], left[width:, width:]
        if own.diagonal().max() > COLLINEAR:
            factor, pivots, rank, _ = lapack.dpstrf(own.T, tol=COLLINEAR)
            factor, pivots = factor[:rank, :rank], pivots[:rank] - 1
            along = solve_triangular(factor, later[pivots], trans="T", check_finite=False)
            left = left - along.T @ along
            steps.append((start, pivots, factor, along))
    slopes = np.append(np.zeros(groups.size), -1.0)
    for start, pivots, factor, along in reversed(steps):
        owed = -along @ slopes[start + width :]
        slopes[start + pivots] = solve_triangular(factor, owed, check_finite=False)
    result = np.zeros(len(products))
    if not total:
        return result, 1.0
    result[order[:-1]] = slopes[:-1] * scales[order[:-1]] / scales[target]
    return result, 1 - max(float(left[0, 0] / total), 0.0)
