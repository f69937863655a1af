"""New rows from normal distributions around a class's members."""

import math
from typing import ClassVar

import numpy as np

from cuprep.algorithms.neighbors import searched
from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.balancing.search import NEIGHBORS, Neighbors, count_of, nearest_others
from cuprep.balancing.strategy import Strategy
from cuprep.base.arguments import Seed, number
from cuprep.data import Table
from cuprep.data.type_ranges import type_ranges
from cuprep_kernels.interpolate import jitter, spacing
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend


class GaussianOverSampler(OverSampler):
    """Grow classes with rows drawn from a normal distribution around each of their rows.

    In each column, the standard deviation is `scale` times the root mean square difference
    between the row and its nearest neighbours in its class. Every column keeps its type:
    integers and booleans are rounded to nearest, and stop at the ends of the type's range.

    Parameters
    ----------
    scale : float, default=1.0
        At 1, a new row lies as far from its seed as the seed's neighbours do, in the mean square.
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    k_neighbors : int or estimator, default=5
        How many neighbours in its own class measure the spacing around a row. For an estimator,
        see `SMOTE`.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.

    Examples
    --------
    >>> from cuprep import GaussianOverSampler
    >>> X, y = [[0.0], [1.0], [50.0], [51.0], [52.0]], [1, 1, 0, 0, 0]
    >>> X, y = GaussianOverSampler(scale=0.1, k_neighbors=1).fit_resample(X, y)
    >>> -1 < X[5, 0].item() < 2, y[5].item()
    (True, 1)
    """

    _pairing = "k_neighbors"
    _rules: ClassVar = OverSampler._rules | {
        "scale": number(lambda scale: 0 <= scale < math.inf, "that is finite and at least 0"),
        "k_neighbors": NEIGHBORS,
    }

    def __init__(
        self,
        scale: float = 1.0,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        k_neighbors: Neighbors = 5,
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.scale = scale
        self.k_neighbors = k_neighbors

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 500 + search_work(n_rows // 5, n_columns) / 4  # as for `SMOTE`

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        members = growth.members()
        with searched(members, count_of(self.k_neighbors), search_work(*members.shape)) as X:
            rows = X.cells
            widths = spacing(rows, nearest_others(X, self.k_neighbors), float(self.scale))
            return around(members, rows, X.origin, seeds, widths, key)


def around(
    members: Table, rows: Array, origin: np.ndarray, seeds: Array, widths: Array, key: int
) -> Table:
    """Return a normal draw around each seed, held in the range of each column's type.

    `rows` are the members' cells relative to `origin`, and `widths` their standard deviations.
    """
    bounds = namespace(rows).asarray(type_ranges(members) - origin[:, None])
    new = jitter(rows, to_backend(seeds, backend_of(rows)), widths, bounds, key)
    return members.typed(new, origin)
