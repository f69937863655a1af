"""The synthetic minority over-sampling technique: Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

from functools import singledispatch
from typing import ClassVar

from cuprep.algorithms.neighbors import searched
from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.balancing.search import NEIGHBORS, Neighbors, count_of, is_count, nearest_others
from cuprep.balancing.strategy import Strategy
from cuprep.base.arguments import Seed, stream_keys
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.types import Container
from cuprep_kernels import random
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.random.skipping import skipped
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_backend


class SMOTE(OverSampler):
    """Grow classes with rows drawn on the segments between a row and its near neighbours.

    The result has the rows of X first, and then the new rows of each class. Integer and boolean
    columns are rounded to nearest, and every column keeps its type.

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
    k_neighbors : int or estimator, default=5
        How many neighbours in its own class a row may be paired with. An estimator such as
        `NearestNeighbors` finds them itself, and counts the row in its `n_neighbors`.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.
    nn_k_ : estimator
        After `fit_resample` in memory, the search that `k_neighbors` stands for, unfitted.

    Examples
    --------
    >>> from cuprep import SMOTE
    >>> X, y = SMOTE(k_neighbors=1).fit_resample([[0], [9], [50], [51], [52]], [1, 1, 0, 0, 0])
    >>> y.tolist()
    [1, 1, 0, 0, 0, 1]
    """

    _pairing = "k_neighbors"
    _searches: ClassVar = {"nn_k_": "k_neighbors"}
    _is_distributed = True
    _rules: ClassVar = OverSampler._rules | {"k_neighbors": NEIGHBORS}

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        k_neighbors: Neighbors = 5,
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.k_neighbors = k_neighbors

    @property
    def _needs_rows(self) -> bool:
        return not is_count(self.k_neighbors)

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        """One row in five is taken to be of a class that grows."""
        return 500 + search_work(n_rows // 5, n_columns) / 4

    def _fit(self, source: Source) -> None:
        fit_smote(source, self)

    def _resample(self, source: Source) -> tuple[Container, Container]:
        return resample_smote(source, self)

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        return towards_neighbors(growth.members(), seeds, self.k_neighbors, key)


@singledispatch
def fit_smote(source: Source, smote: SMOTE) -> None:
    OverSampler._fit(smote, source)


@singledispatch
def resample_smote(source: Source, smote: SMOTE) -> tuple[Container, Container]:
    return OverSampler._resample(smote, source)


def towards_neighbors(members: Table, seeds: Array, neighbors: Neighbors, key: int) -> Table:
    """Return a row between each seed and one of its neighbours among the members."""
    with searched(members, count_of(neighbors), search_work(*members.shape)) as X:
        seeds = to_backend(seeds, X.backend)
        ends, shares = steps(nearest_others(X, neighbors), seeds, key)
        return members.typed(interpolate(X.cells, seeds, ends, shares), X.origin)


def steps(neighbors: Array, seeds: Array, key: int, first: int = 0) -> tuple[Array, Array]:
    """Return one of each seed's `neighbors`, and how far to go towards it.

    `first` is the position of the first of these seeds among all of their class.
    """
    end_key, share_key = (skipped(each, first) for each in stream_keys(key, 2))
    k = neighbors.shape[1]
    ends = neighbors.ravel()[seeds * k + random.integers(seeds, end_key, len(seeds), stop=k)]
    return ends, random.uniform(seeds, share_key, len(seeds))
