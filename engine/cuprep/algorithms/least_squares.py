"""Least squares from a scatter matrix, by the sweep operator (Goodnight, 1979)."""

from collections.abc import Sequence

import numpy as np

# A share of variance below this is what rounding leaves of an exact linear combination.
COLLINEAR = 1e-12
_PANEL = 128  # sweeps that wait, so that one matrix product does the work of as many passes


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
        """What `unexplained` would be if this predictor were removed."""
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
        """In the columns' own units: a row for each column, and a column for each target."""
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
