"""How each column would change Wilks' lambda, kept up to date along a greedy path."""

import numpy as np

DEPENDENT = 1e-10  # a column with no more than this share of its variance left adds nothing
_BATCH = 64  # steps whose changes to the matrix are made in one product


class Elimination:
    """A Cholesky factorisation whose pivots the caller picks one at a time.

    On correlations and the target's loadings (`sign` 1), a step adds a column to the model.
    On their inverse and the model's coefficients (`sign` -1), it drops one. Either way the
    loadings are in units of the target's residual scatter.
    """

    def __init__(self, matrix: np.ndarray, loadings: np.ndarray, sign: int, floor: float) -> None:
        self._matrix, self._loadings, self._sign, self._floor = matrix, loadings.copy(), sign, floor
        self._diagonal = matrix.diagonal().copy()
        self._pending, self._n_pending = np.empty((_BATCH, len(matrix))), 0

    @property
    def is_independent(self) -> np.ndarray:
        return self._diagonal > DEPENDENT

    def ratios(self) -> np.ndarray:
        """The factor by which a step on each column would multiply lambda."""
        squares = np.einsum("ij,ij->i", self._loadings, self._loadings)
        shares = squares / np.where(self.is_independent, self._diagonal, np.inf)
        return np.maximum(1 - self._sign * shares, self._floor)

    def step(self, j: int) -> None:
        if self._diagonal[j] <= DEPENDENT:
            return
        pending, pivot = self._pending[: self._n_pending], self._diagonal[j] ** 0.5
        column, along = (
            (self._matrix[j] - pending[:, j] @ pending) / pivot,
            self._loadings[j] / pivot,
        )
        root = max(1 - self._sign * (along @ along), self._floor) ** 0.5
        self._loadings -= column[:, None] * along
        self._loadings += (self._loadings @ along)[:, None] * (
            self._sign * along / (root + root**2)
        )
        self._diagonal -= column**2
        self._diagonal[j] = 0
        self._pending[self._n_pending] = column
        self._n_pending = (self._n_pending + 1) % _BATCH
        if not self._n_pending:
            self._matrix = self._matrix - self._pending.T @ self._pending
