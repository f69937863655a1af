"""Least squares from a scatter matrix, by the sweep operator (Goodnight, 1979)."""

from collections.abc import Iterable, Sequence

import numpy as np

# A share of variance below this is what rounding leaves of an exact linear combination.
COLLINEAR = 1e-12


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
        self._tolerance = tolerance
        self.is_predictor = np.zeros(len(products), bool)

    @property
    def unexplained(self) -> np.ndarray:
        """Each column's 1 - R^2. It is 0 for a predictor and for a constant."""
        return np.where(self.is_predictor, 0.0, self._swept.diagonal().clip(0, 1))

    def add(self, j: int) -> bool:
        """Make a column a predictor, if it says anything that the others do not."""
        if is_new := bool(self.unexplained[j] > self._tolerance):
            self._sweep(j)
        return is_new

    def add_all(self, columns: Iterable[int]) -> None:
        """The least explained goes first, which keeps rounding small among collinear columns."""
        left = list(columns)
        # Rounded, so that the first of equals wins whatever the order of the sums.
        while left and self.add(left.pop(int(self.unexplained[left].astype("f4").argmax()))):
            pass

    def remove(self, j: int) -> None:
        if self.is_predictor[j]:
            self._sweep(j)

    def coefficients(self, targets: Sequence[int]) -> np.ndarray:
        """In the columns' own units: a row for each column, and a column for each target."""
        chosen = list(targets)
        itself = np.arange(len(self._swept))[:, None] == chosen
        weights = self._swept[:, chosen] * self.is_predictor[:, None]
        weights = np.where(self.is_predictor[chosen], itself, weights)
        return weights * self._spreads[chosen] / self._spreads[:, None]

    def _sweep(self, j: int) -> None:
        swept, row = self._swept, self._swept[j].copy()
        swept -= np.outer(row, row / row[j])
        swept[j] = swept[:, j] = row / abs(row[j])
        swept[j, j] = -1 / row[j]
        self.is_predictor[j] ^= True
