"""Adaptive synthetic sampling: He, Bai, Garcia and Li (2008)."""

from typing import ClassVar

import numpy as np

from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.balancing.search import NEIGHBORS, Neighbors, count_of
from cuprep.balancing.smote import towards_neighbors
from cuprep.balancing.strategy import Strategy
from cuprep.balancing.surroundings import count_strangers
from cuprep.base.arguments import Seed
from cuprep.data import Table
from cuprep.messages import warn
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, namespace


class ADASYN(OverSampler):
    """SMOTE in which a row seeds new ones in proportion to its neighbours of other classes.

    Class counts are exact. If no row of a class has such a neighbour, all its rows weigh the
    same, with a warning.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    n_neighbors : int or estimator, default=5
        How many neighbours of any class weigh a row, and how many in its own class it may be
        paired with. For an estimator, see `SMOTE`.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.
    nn_ : estimator
        After `fit_resample`, the search that `n_neighbors` stands for, unfitted.

    Examples
    --------
    >>> from cuprep import ADASYN
    >>> X, y = [[0], [1], [2], [3], [3.5], [5], [6], [7], [8], [9]], [1] * 4 + [0] * 6
    >>> X, y = ADASYN(n_neighbors=1).fit_resample(X, y)
    >>> [2 <= x <= 3 for x in X[10:, 0].tolist()]  # only the row at 3 borders on the other class
    [True, True]
    """

    _pairing = "n_neighbors"
    _searches: ClassVar = {"nn_": "n_neighbors"}
    _rules: ClassVar = OverSampler._rules | {"n_neighbors": NEIGHBORS}

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        n_neighbors: Neighbors = 5,
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.n_neighbors = n_neighbors

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 500 + search_work(n_rows, n_columns) / 2

    def _seeds(self, growth: Growth, key: int) -> Array:
        weights = count_strangers(growth, self.n_neighbors)
        if not weights.any():
            warn(
                f"no row of class {growth.label!r} has another class among its "
                f"{count_of(self.n_neighbors)} nearest rows, so all its rows weigh the same"
            )
            weights += 1
        return _in_proportion(weights, growth.n_new, key)

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        return towards_neighbors(growth.members(), seeds, self.n_neighbors, key)


def _in_proportion(weights: Array, count: int, key: int) -> Array:
    """Return `count` places by systematic sampling: each as often as its share, rounded."""
    xp = namespace(weights)
    ends = xp.cumsum(weights)
    total = int(ends[-1])
    marks = (xp.arange(count, dtype=np.int64) * total + key % total) // count
    return xp.searchsorted(ends, marks, side="right")
