"""Samplers that drop the rows which lie among another class."""

from collections.abc import Iterable
from numbers import Integral
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from cuprep.algorithms.neighbors import Searched, searched
from cuprep.balancing.search import NEIGHBORS, Neighbors, count_of, nearest_others, search_for
from cuprep.balancing.strategy import CLEANING_STRATEGY, BalancingSampler, CleaningStrategy
from cuprep.base.arguments import NONE, instance, one_of
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.targets import Classes, by_class
from cuprep.data.types import Container
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.transfer import to_backend

N_JOBS = NONE | instance(Integral)


class CleaningSampler(BalancingSampler):
    """A subclass gives `_kept`. The strategy only says which classes may lose rows."""

    _sampling_type, _picks_rows = "clean-sampling", True
    _rules: ClassVar = {"sampling_strategy": CLEANING_STRATEGY, "n_jobs": N_JOBS}

    @property
    def _k(self) -> int:
        """The number of neighbours that judge a row."""
        return 1

    def _kept(self, X: Searched, classes: Classes, is_judged: Array) -> Array:
        """Return the positions of the rows that stay, which include all that are not judged."""
        raise NotImplementedError

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return search_work(n_rows, n_columns)

    def _check_cells(self, table: Table) -> None:
        with table.numbers() as numbers:
            table.summary(numbers)

    def _resample(self, source: Source) -> tuple[Container, Container]:
        table = source.table
        with self._fitted_classes(source) as (target, (codes, counts)):
            table.require_rows(self._k + 1, f"a search for {self._k} neighbours")
            with searched(table, self._k, self._work(*table.shape, True)) as X:
                codes = to_backend(codes, X.backend)
                is_cleaned = np.array([False, *(x in self.sampling_strategy_ for x in counts)])
                is_judged = to_backend(is_cleaned, X.backend)[codes]
                return self._take(table, target, self._kept(X, Classes(codes, counts), is_judged))


class TomekLinks(CleaningSampler):
    """Drop rows of different classes that are each other's nearest neighbour (Tomek, 1976).

    The rows that stay keep their order. Of equally near rows, the earlier is the nearest.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        Which classes lose their linked rows: "not minority" (or "auto"), "majority",
        "not majority", "all", or a list of them.
    n_jobs : int or None, default=None
        Has no effect: see the `n_threads` setting.

    Attributes
    ----------
    sampling_strategy_ : dict
        Its keys are the classes that may lose rows.
    sample_indices_ : ndarray
        The position in X of each row that `fit_resample` gave.

    Examples
    --------
    >>> from cuprep import TomekLinks
    >>> X, y = TomekLinks().fit_resample([[0], [4], [5], [8], [9]], [1, 1, 0, 0, 0])
    >>> X.tolist()
    [[0], [4], [8], [9]]
    """

    def __init__(
        self, *, sampling_strategy: CleaningStrategy = "auto", n_jobs: int | None = None
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.n_jobs = n_jobs

    @staticmethod
    def is_tomek(y: ArrayLike, nn_index: ArrayLike, class_type: Iterable) -> np.ndarray:
        """Return which rows of the classes `class_type` are in a link, given each one's nearest."""
        labels = np.asarray(y)
        return _is_linked(labels, np.asarray(nn_index)) & np.isin(labels, list(class_type))

    def _kept(self, X: Searched, classes: Classes, is_judged: Array) -> Array:
        """A link has an end outside the largest class. If those rows are few, only they start."""
        codes, xp, sizes = classes.codes, namespace(classes.codes), list(classes.counts.values())
        if 3 * max(sizes) < 2 * len(codes):
            nearest = nearest_others(X, 1)[:, 0]
        else:
            nearest, starts = xp.arange(len(codes)), xp.flatnonzero(codes != 1 + np.argmax(sizes))
            nearest[starts] = ends = nearest_others(X, 1, starts)[:, 0]
            if len(ends := ends[nearest[ends] == ends]):
                nearest[ends] = nearest_others(X, 1, ends)[:, 0]
        return xp.flatnonzero(~(_is_linked(codes, nearest) & is_judged))


def _is_linked(labels: Array, nearest: Array) -> Array:
    is_mutual = nearest[nearest] == namespace(nearest).arange(len(nearest))
    return is_mutual & (labels[nearest] != labels)


class EditedNearestNeighbours(CleaningSampler):
    """Drop rows whose nearest neighbours are of other classes (Wilson, 1972).

    The rows that stay come class after class. Of equally near rows, the earlier is the nearer.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        Which classes may lose rows: see `TomekLinks`.
    n_neighbors : int or estimator, default=3
        How many neighbours judge a row. For an estimator, see `SMOTE`.
    kind_sel : {"all", "mode"}, default="all"
        A row stays if all its neighbours are of its class, or if that is their commonest. Of
        classes that tie, the first in sorted order wins.
    n_jobs : int or None, default=None
        Has no effect: see the `n_threads` setting.

    Attributes
    ----------
    sampling_strategy_ : dict
        Its keys are the classes that may lose rows.
    sample_indices_ : ndarray
        The position in X of each row that `fit_resample` gave.
    nn_ : estimator
        After `fit_resample`, the search that `n_neighbors` stands for, unfitted.

    Examples
    --------
    >>> from cuprep import EditedNearestNeighbours
    >>> X, y = [[0], [1], [2], [7], [8], [9]], [1, 0, 1, 0, 0, 0]
    >>> EditedNearestNeighbours(n_neighbors=2).fit_resample(X, y)[0].tolist()
    [[7], [8], [9], [0], [2]]
    """

    _rules: ClassVar = CleaningSampler._rules | {
        "n_neighbors": NEIGHBORS,
        "kind_sel": one_of("all", "mode"),
    }

    def __init__(
        self,
        *,
        sampling_strategy: CleaningStrategy = "auto",
        n_neighbors: Neighbors = 3,
        kind_sel: Literal["all", "mode"] = "all",
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.n_neighbors = n_neighbors
        self.kind_sel = kind_sel
        self.n_jobs = n_jobs

    @property
    def _k(self) -> int:
        return count_of(self.n_neighbors)

    def _kept(self, X: Searched, classes: Classes, is_judged: Array) -> Array:
        """A search of all rows uses each distance twice, so it pays where most are judged."""
        self.nn_, codes, xp = search_for(self.n_neighbors), classes.codes, namespace(is_judged)
        judged, stays = xp.flatnonzero(is_judged), ~is_judged
        if 2 * len(judged) > len(codes):
            stays |= self._agrees(codes, codes[nearest_others(X, self.n_neighbors)])
        elif len(judged):
            around = codes[nearest_others(X, self.n_neighbors, judged)]
            stays[judged] = self._agrees(codes[judged], around)
        in_order = by_class(classes)
        return in_order[stays[in_order]]

    def _agrees(self, own: Array, around: Array) -> Array:
        if self.kind_sel == "all":
            return (around == own[:, None]).all(axis=1)
        return _modes(around) == own


def _modes(codes: Array) -> Array:
    """Return each row's commonest code, and of those that tie, the least."""
    xp, modes = namespace(codes), namespace(codes).empty(len(codes), codes.dtype)
    for some in in_blocks(len(codes), codes.shape[1] ** 2, backend_of(codes)):
        ordered = xp.sort(codes[some], axis=1)
        votes = (ordered[:, :, None] == ordered[:, None]).sum(axis=2)
        modes[some] = ordered[xp.arange(len(ordered)), votes.argmax(axis=1)]
    return modes
