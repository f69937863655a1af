"""The synthetic minority over-sampling technique: Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

from typing import Any, ClassVar

from cuprep.arguments import integer, stream_keys
from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.tables import Table
from cuprep_kernels import random
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors import nearest, search_work
from cuprep_kernels.neighbors.exact import EUCLIDEAN
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import dense, to_backend


class SMOTE(OverSampler, public=True):
    """Grow classes with rows drawn on the segments between a row and its near neighbours.

    Integer and boolean columns are rounded to nearest, and every column keeps its type.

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

    _rules: ClassVar = OverSampler._rules | {"k_neighbors": integer(1)}

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, k_neighbors: int = 5
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.k_neighbors = k_neighbors

    def _check_class(self, growth: Growth) -> None:
        growth.require_neighbors("k_neighbors", self.k_neighbors)

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        return towards_neighbors(growth.members(), seeds, self.k_neighbors, key)


def towards_neighbors(members: Table, seeds: Array, k: int, key: int) -> Table:
    """A row between each seed and one of the `k` members nearest to it."""
    with members.numbers(work=search_work(*members.shape)) as X:
        rows, seeds = dense(X), to_backend(seeds, X.backend)
        ends, shares = steps(nearest(rows, None, k, EUCLIDEAN).rows, seeds, key)
        return members.typed(interpolate(rows, seeds, ends, shares), X.origin)


def steps(neighbors: Array, seeds: Array, key: int) -> tuple[Array, Array]:
    """For each seed, one row from its list of `neighbors`, and how far to go towards it."""
    end_key, share_key = stream_keys(key, 2)
    k = neighbors.shape[1]
    ends = neighbors.ravel()[seeds * k + random.integers(seeds, end_key, len(seeds), stop=k)]
    return ends, random.uniform(seeds, share_key, len(seeds))
