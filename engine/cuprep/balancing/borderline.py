"""Borderline-SMOTE: Han, Wang and Mao (2005)."""

from collections.abc import Hashable
from typing import ClassVar, Literal

import numpy as np

from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.balancing.search import NEIGHBORS, Neighbors, count_of, nearest_others
from cuprep.balancing.smote import steps, towards_neighbors
from cuprep.balancing.strategy import Strategy
from cuprep.balancing.surroundings import count_strangers, surroundings
from cuprep.base.arguments import Seed, one_of
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.types import Container
from cuprep.messages import warn
from cuprep_kernels import random
from cuprep_kernels.interpolate import interpolate
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend, to_host


class BorderlineSMOTE(OverSampler):
    """SMOTE in which only the rows at a class's border seed new ones.

    A row is "in danger" when at least half of its `m_neighbors` nearest rows, but not all, are
    of other classes. If a class has no such row, all its rows are seeds, with a warning.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    k_neighbors : int or estimator, default=5
        How many neighbours a seed may be paired with. For an estimator, see `SMOTE`.
    m_neighbors : int or estimator, default=10
        How many neighbours decide whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        The first pairs a seed with neighbours in its own class. The second pairs it with
        neighbours of any class, and goes at most halfway towards one of another.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.
    in_danger_indices : dict
        After `fit_resample`, the positions in X of the rows in danger, for each class that grew
        and has some.
    nn_k_, nn_m_ : estimator
        After `fit_resample`, the searches that the two arguments stand for, unfitted.

    Examples
    --------
    >>> from cuprep import BorderlineSMOTE
    >>> X = [[0], [1], [2], [10], [11], [12], [30], [31], [32], [33], [34]]
    >>> sampler = BorderlineSMOTE(k_neighbors=1, m_neighbors=2)
    >>> X, y = sampler.fit_resample(X, [1] * 5 + [0] * 6)
    >>> sampler.in_danger_indices
    {1: array([3, 4])}
    """

    _pairing = "k_neighbors"
    _searches: ClassVar = {"nn_k_": "k_neighbors", "nn_m_": "m_neighbors"}
    _rules: ClassVar = OverSampler._rules | {
        "k_neighbors": NEIGHBORS,
        "m_neighbors": NEIGHBORS,
        "kind": one_of("borderline-1", "borderline-2"),
    }

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        k_neighbors: Neighbors = 5,
        m_neighbors: Neighbors = 10,
        kind: Literal["borderline-1", "borderline-2"] = "borderline-1",
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.k_neighbors = k_neighbors
        self.m_neighbors = m_neighbors
        self.kind = kind

    def _resample(self, source: Source) -> tuple[Container, Container]:
        self.in_danger_indices: dict[Hashable, np.ndarray] = {}
        return super()._resample(source)

    def _check_class(self, table: Table, label: Hashable, size: int) -> None:
        super()._check_class(table, label, size)
        if (n_rows := table.n_rows) <= (m := count_of(self.m_neighbors)):
            raise ValueError(
                f"X has {n_rows} rows, and m_neighbors={m} needs {m + 1}: "
                f"set m_neighbors to {n_rows - 1} or less"
            )

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 500 + search_work(n_rows, n_columns) / 2

    def _seeds(self, growth: Growth, key: int) -> Array:
        m, strangers = count_of(self.m_neighbors), count_strangers(growth, self.m_neighbors)
        in_danger = namespace(strangers).flatnonzero((2 * strangers >= m) & (strangers < m))
        if not len(in_danger):
            warn(f"no row of class {growth.label!r} is in danger, so all its rows are seeds")
            return super()._seeds(growth, key)
        self.in_danger_indices[growth.label] = to_host(growth.rows[in_danger])
        return in_danger[random.integers(in_danger, key, growth.n_new, stop=len(in_danger))]

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        if self.kind == "borderline-1":
            return towards_neighbors(growth.members(), seeds, self.k_neighbors, key)
        with surroundings(growth, self.k_neighbors) as near:
            xp, seeds = namespace(near.members), to_backend(seeds, backend_of(near.members))
            is_seed = xp.zeros(len(near.members), bool)
            is_seed[seeds] = True
            neighbors = nearest_others(near.table, self.k_neighbors, near.members[is_seed])
            ends, shares = steps(neighbors, (xp.cumsum(is_seed) - 1)[seeds], key)
            shares = xp.where(near.is_stranger[ends], shares / 2, shares)
            new = interpolate(near.table.cells, near.members[seeds], ends, shares)
            return growth.table.typed(new, near.table.origin)
