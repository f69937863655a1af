"""The synthetic minority over-sampling technique: Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

from collections.abc import Hashable
from typing import Any, ClassVar

from cuprep.arguments import SEED, integer, stream_keys
from cuprep.balancing.oversampler import OverSampler
from cuprep.balancing.strategy import STRATEGY
from cuprep.tables import Table
from cuprep_kernels import random
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors import METRICS, nearest, search_work
from cuprep_kernels.runtime.transfer import dense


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

    _rules: ClassVar = {
        "sampling_strategy": STRATEGY,
        "random_state": SEED,
        "k_neighbors": integer(1),
    }

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, k_neighbors: int = 5
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.k_neighbors = k_neighbors

    def _new_rows(self, members: Table, label: Hashable, count: int, key: int) -> Table:
        k = self.k_neighbors
        if members.n_rows <= k:
            remedy = f"set k_neighbors to {members.n_rows - 1} or less, or " * (members.n_rows > 1)
            raise ValueError(
                f"class {label!r} has {members.n_rows} row(s), and k_neighbors={k} needs {k + 1}: "
                f"{remedy}leave the class out of sampling_strategy"
            )
        with members.numbers(work=search_work(*members.shape)) as X:
            rows = dense(X)
            neighbors = nearest(rows, None, k, METRICS["euclidean"]).rows
            pair_key, share_key = stream_keys(key, 2)
            pairs = random.integers(rows, pair_key, count, stop=neighbors.size)
            shares = random.uniform(rows, share_key, count)
            new = interpolate(rows, pairs // k, neighbors.ravel()[pairs], shares)
            return members.typed(new, X.origin)
