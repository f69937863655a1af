"""Scores from scatter matrices. Wilks' lambda for a numeric target is 1 - R^2."""

from collections.abc import Iterator
from math import exp, log

import numpy as np
from scipy.linalg import cho_solve, lapack

from cuprep.reduction.subsets.elimination import DEPENDENT, Elimination
from cuprep.reduction.subsets.products import Products
from cuprep.reduction.subsets.scoring import TIE, Scored, Scorer, Subset, first_least, toggled

# A greedy path never meets a subset twice, and all its candidates would take O(p^3) memory.
_LARGEST_REMEMBERED = 16


class WilksScorer(Scorer):
    """The cost is the logarithm of lambda, and if the size is free, the BIC's penalty a row."""

    is_cheap = True

    def __init__(self, products: Products, k: int | None) -> None:
        self._correlations, loadings, n_rows, dof, self._is_numeric = products
        n_columns = len(loadings)
        # No direction of the target is explained beyond this, so a perfect fit has a finite cost
        # that rounding cannot improve by a column's penalty.
        self._floor = max(DEPENDENT, 1e-14 * n_rows)
        self._loadings = loadings * (1 - self._floor) ** 0.5
        self._room = max(n_rows - dof - 3, 1)  # the most columns that leave a residual to judge by
        sizes = range(k, k + 1) if k else range(min(n_columns, self._room) + 1)
        super().__init__(n_columns, sizes)
        rows_left = (n_rows - np.arange(n_columns) - (dof + 3) / 2).clip(1)  # Bartlett's factor
        prices = (dof * log(n_rows) + 2 * log(n_columns)) / rows_left
        self._penalties = np.append(0, prices.cumsum()) * (k is None)

    def score(self, subset: Subset) -> float:
        """R^2 for a numeric target, and otherwise lambda."""
        wilks = exp(self._log_lambda(subset))
        return 1 - wilks if self._is_numeric else wilks

    def affinities(self, j: int) -> np.ndarray:
        return self._correlations[j] ** 2 + 1e-6

    def growing(self) -> Iterator[Scored]:
        return (step for step, _ in self._growing())

    def shrinking(self) -> Iterator[Scored]:
        start = self._widest()
        yield (step := self(start))
        factor, positions = self._factor(start)
        for j in sorted(set(start) - set(positions.tolist()), reverse=True):
            yield (step := self(toggled(step.subset, j)))
        # Laid out from the last column to the first, so that the later of equals goes.
        order, loadings = positions.argsort()[::-1], self._loadings[positions]
        inverse = cho_solve((factor, True), np.eye(len(positions)))
        coefficients = cho_solve((factor, True), loadings)
        left, axes = np.linalg.eigh(np.eye(loadings.shape[1]) - loadings.T @ coefficients)
        coefficients = coefficients @ axes / left.clip(self._floor) ** 0.5
        elimination = Elimination(inverse[np.ix_(order, order)], coefficients[order], -1, 1.0)
        yield from self._path(elimination, step, positions[order], -1)

    def _growing(self) -> Iterator[tuple[Scored, bool]]:
        """Each step, and whether any column is left that the subset does not determine."""
        elimination = Elimination(self._correlations, self._loadings, 1, self._floor)
        for step in self._path(elimination, Scored((), 0.0), np.arange(self.n_columns), 1):
            yield step, bool(elimination.is_independent.any())

    def _path(
        self, elimination: Elimination, step: Scored, columns: np.ndarray, change: int
    ) -> Iterator[Scored]:
        is_open = np.ones(len(columns), bool)
        while len(places := np.flatnonzero(is_open)):
            size = len(step.subset)
            price = self._penalties[size + change] - self._penalties[size]
            costs = step.cost + price + np.log(elimination.ratios()[places])
            self._remember(step.subset, columns[places], costs)
            chosen = first_least(costs + 2 * TIE * ~elimination.is_independent[places])
            elimination.step(place := places[chosen])
            is_open[place] = False
            step = Scored(toggled(step.subset, int(columns[place])), float(costs[chosen]))
            self._costs.setdefault(step.subset, step.cost)
            yield step

    def _remember(self, subset: Subset, columns: np.ndarray, costs: np.ndarray) -> None:
        if len(subset) > _LARGEST_REMEMBERED:
            self.n_scored += len(columns)
            return
        n_known = len(self._costs)
        for j, cost in zip(columns.tolist(), costs.tolist(), strict=True):
            self._costs.setdefault(toggled(subset, j), cost)
        self.n_scored += len(self._costs) - n_known

    def _widest(self) -> Subset:
        """All columns if they can be fitted together, or else as many of the best as can."""
        everything, least = tuple(range(self.n_columns)), self.sizes[0]
        has_room = self.n_columns <= self._room
        if has_room and len(self._factor(everything)[1]) == self.n_columns:
            return everything
        most = max(least, self.n_columns if has_room else self._room // 2)
        return next(
            step.subset
            for step, has_more in self._growing()
            if len(step.subset) >= (most if has_more else least)
        )

    def _factor(self, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        """The lower Cholesky factor for the subset's independent columns, and their positions."""
        positions = np.array(subset, np.intp)
        block = self._correlations[positions[:, None], positions]
        factor, pivots, rank, _ = lapack.dpstrf(block, tol=DEPENDENT, lower=True)
        return factor[:rank, :rank], positions[pivots[:rank] - 1]

    def _log_lambda(self, subset: Subset) -> float:
        if not subset:
            return 0.0
        factor, positions = self._factor(subset)
        if not len(positions):
            return 0.0
        explained, _ = lapack.dtrtrs(factor, self._loadings[positions], lower=True)
        if 1 in explained.shape:
            return log(max(1 - float(np.vdot(explained, explained)), self._floor))
        canonical = np.linalg.svd(explained, compute_uv=False)
        return float(np.log((1 - canonical**2).clip(self._floor)).sum())

    def _measure(self, subset: Subset) -> float:
        return self._log_lambda(subset) + float(self._penalties[len(subset)])
