"""The synthetic minority over-sampling technique: Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

from cuprep.algorithms.neighbors import searched
from cuprep.balancing.oversampler import Growth, OverSampler, require_neighbors
from cuprep.balancing.strategy import rows_to_add
from cuprep.base.arguments import integer, stream_keys
from cuprep.data import Table, is_dask
from cuprep.data.sources.pairing import read_together
from cuprep.data.targets import Classes
from cuprep_kernels import random
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.random.skipping import skipped
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_backend


class SMOTE(OverSampler, public=True):
    """Grow classes with rows drawn on the segments between a row and its near neighbours.

    Integer and boolean columns are rounded to nearest, and every column keeps its type.

    A Dask X gives lazy X and y with the same rows as in memory. Two passes check the cells and
    count the classes. Computing the result sends a growing class's rows in each partition to
    each other partition that has some, and only counts come to the client.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow to the size of the largest: "not majority" (or "auto"), "minority",
        "not minority" or "all". A float is the ratio of the smaller of two classes to the
        larger. A dict, or a function of y that gives one, has each class's final size.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    k_neighbors : int, default=5
        How many neighbours in its own class a row may be paired with.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.

    Examples
    --------
    >>> from cuprep import SMOTE
    >>> X, y = SMOTE(k_neighbors=1).fit_resample([[0], [9], [50], [51], [52]], [1, 1, 0, 0, 0])
    >>> y.tolist()
    [1, 1, 0, 0, 0, 1]
    """

    _pairing = "k_neighbors"
    _rules: ClassVar = OverSampler._rules | {"k_neighbors": integer(1)}

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, k_neighbors: int = 5
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.k_neighbors = k_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        """Check the data, and work out `sampling_strategy_`."""
        if not is_dask(X):
            return super().fit(X, y)
        table, _, gains = self._census(X, y)
        self._set_fitted(table, sampling_strategy_=gains)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """X and y with their rows first, and then the new rows of each class."""
        if not is_dask(X):
            return super().fit_resample(X, y)
        table, census, gains = self._census(X, y)
        growing = {label: count for label, count in gains.items() if count}
        for label in growing:
            require_neighbors(label, census.counts[label], "k_neighbors", self.k_neighbors)
        result = census.resampled(growing, self.k_neighbors, self.random_state)
        self._set_fitted(table, sampling_strategy_=gains)
        return result

    def _census(self, X: Any, y: Any) -> tuple[Table, Any, dict[Hashable, int]]:
        from cuprep.distributed.smote import Census

        X, y = read_together(X, y)
        table: Any = self._table_to_fit(X)
        if y is None:
            raise ValueError("SMOTE requires y to be passed, but the target y is None")
        census = Census(table, y)
        Classes(None, census.counts).require_several()
        return table, census, rows_to_add(self.sampling_strategy, census.counts, y)

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        return towards_neighbors(growth.members(), seeds, self.k_neighbors, key)


def towards_neighbors(members: Table, seeds: Array, k: int, key: int) -> Table:
    """A row between each seed and one of the `k` members nearest to it."""
    with searched(members, k, search_work(*members.shape)) as X:
        seeds = to_backend(seeds, X.backend)
        ends, shares = steps(X.nearest(None, k).rows, seeds, key)
        return members.typed(interpolate(X.cells, seeds, ends, shares), X.origin)


def steps(neighbors: Array, seeds: Array, key: int, first: int = 0) -> tuple[Array, Array]:
    """For each seed, one row from its list of `neighbors`, and how far to go towards it.

    The seeds are a class's from the `first` on.
    """
    end_key, share_key = (skipped(each, first) for each in stream_keys(key, 2))
    k = neighbors.shape[1]
    ends = neighbors.ravel()[seeds * k + random.integers(seeds, end_key, len(seeds), stop=k)]
    return ends, random.uniform(seeds, share_key, len(seeds))
