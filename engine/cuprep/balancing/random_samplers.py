"""Samplers that only drop or repeat rows, so the cells may hold anything."""

from collections.abc import Hashable, Mapping
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from cuprep.balancing.gaussian import around
from cuprep.balancing.oversampler import Growth, OverSampler, renumbered
from cuprep.balancing.strategy import UNDER_STRATEGY, BalancingSampler, Strategy, UnderStrategy
from cuprep.base.arguments import BOOLEAN, NONE, SEED, Rule, Seed, number, stream_keys
from cuprep.data import Table
from cuprep.data.rows import require_room_for
from cuprep.data.sources import Source
from cuprep.data.targets import Classes, by_class
from cuprep.data.types import Container
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import dense, to_host

_FACTOR = number(lambda v: 0 <= v < np.inf, "of at least 0")
_FACTORS = Rule(
    lambda v: isinstance(v, Mapping) and all(map(_FACTOR.holds, v.values())), "a dict of them"
)


class RandomUnderSampler(BalancingSampler):
    """Shrink classes to a random choice of their rows, which come class after class.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes shrink to the size of the smallest: "not minority" (or "auto"), "majority",
        "not majority" or "all". A float is the ratio of the smaller of two classes to the
        larger. A dict, or a function of y that gives one, has each class's final size.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    replacement : bool, default=False
        Whether a row may be drawn again.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of rows drawn from each class. Other classes keep all of theirs.
    sample_indices_ : ndarray
        The position in X of each row that `fit_resample` gave.

    Examples
    --------
    >>> from cuprep import RandomUnderSampler
    >>> X, y = RandomUnderSampler().fit_resample([[0], [9], [50], [51], [52]], [1, 1, 0, 0, 0])
    >>> y.tolist()
    [0, 0, 1, 1]
    """

    _is_host_bound = True
    _sampling_type, _picks_rows = "under-sampling", True
    _reads = "sample"
    _rules: ClassVar = {
        "sampling_strategy": UNDER_STRATEGY,
        "random_state": SEED,
        "replacement": BOOLEAN,
    }

    def __init__(
        self,
        *,
        sampling_strategy: UnderStrategy = "auto",
        random_state: Seed = None,
        replacement: bool = False,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.replacement = replacement

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 12 + 700 / n_columns  # most of it is for each row

    def _resample(self, source: Source) -> tuple[Container, Container]:
        with self._fitted_classes(source) as (target, classes):
            return self._take(source.table, target, by_class(classes)[self._places(classes)])

    def _places(self, classes: Classes) -> Array:
        """Return positions among the rows in order of class. A class with no quota stays whole."""
        (codes, counts), quotas = classes, self.sampling_strategy_
        xp, (key,) = namespace(codes), stream_keys(self.random_state, 1)
        sizes = np.array(list(counts.values()))
        is_drawn = np.array([label in quotas for label in counts])
        n_drawn = np.array([quotas.get(label, 0) for label in counts])
        n_kept = np.where(is_drawn, n_drawn, sizes)
        n_dropped = sizes - n_kept
        places = np.arange(n_kept.sum()) + np.repeat(n_dropped.cumsum() - n_dropped, n_kept)
        places = xp.asarray(places)
        if n_drawn.any():
            draws = random.within_groups(codes, key, n_drawn, sizes, self.replacement)
            places[xp.asarray(np.repeat(is_drawn, n_kept))] = draws
        return places

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class RandomOverSampler(OverSampler):
    """Grow classes with copies of their rows, drawn at random.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        As for `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    shrinkage : float, dict or None, default=None
        Adds normal noise to the copies (Menardi and Torelli's smoothed bootstrap): this many
        times Silverman's bandwidth, for all classes or for each. It needs numbers, none missing.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.
    shrinkage_ : dict or None
        The shrinkage of each class.
    sample_indices_ : ndarray
        The position in X of each row that `fit_resample` gave.

    Examples
    --------
    >>> from cuprep import RandomOverSampler
    >>> X, y = RandomOverSampler().fit_resample([["a"], ["b"], ["c"]], [1, 0, 0])
    >>> X.tolist(), y.tolist()
    ([['a'], ['b'], ['c'], ['a']], [1, 0, 0, 1])
    """

    _cell_work, _is_host_bound = (65, 65), True
    _picks_rows = True
    _rules: ClassVar = OverSampler._rules | {"shrinkage": NONE | _FACTOR | _FACTORS}

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        shrinkage: float | Mapping | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.shrinkage = shrinkage

    @property
    def _takes_sparse(self) -> bool:
        return self.shrinkage is None

    def _sparse_error(self) -> Exception:
        return TypeError(
            "X is sparse, and shrinkage would add noise to all its zeros: pass X.toarray(), or use "
            "GaussianOverSampler, whose rows stay sparse"
        )

    def _fit_classes(self, source: Source) -> tuple[Table, list[Growth]]:
        target, growths = super()._fit_classes(source)
        self.shrinkage_: dict[Hashable, float] | None = None
        if isinstance(self.shrinkage, Mapping):
            self.shrinkage_ = dict(self.shrinkage)
        elif self.shrinkage is not None:
            self.shrinkage_ = dict.fromkeys(self.sampling_strategy_, self.shrinkage)
        return target, growths

    def _resample(self, source: Source) -> tuple[Container, Container]:
        if self.shrinkage is not None:
            return super()._resample(source)
        table, (target, growths) = source.table, self._fit_classes(source)
        n_rows = table.n_rows + sum(self.sampling_strategy_.values())
        require_room_for("a result", n_rows, table, index_bytes=16)
        keys = stream_keys(self.random_state, len(growths))
        rows = self._record_seeds(table, growths, list(map(self._seeds, growths, keys)))
        return renumbered(table.take(rows)), renumbered(target.take(rows))

    def _record_seeds(self, table: Table, growths: list[Growth], seeds: list[Array]) -> Array:
        """Assign `sample_indices_`, and return them on the seeds' device."""
        copies = [growth.rows[places] for growth, places in zip(growths, seeds, strict=True)]
        xp = namespace(copies[0]) if copies else np
        rows = xp.concatenate([xp.arange(table.n_rows), *copies])
        self.sample_indices_ = to_host(rows)
        return rows

    def _check_cells(self, table: Table) -> None:
        if self.shrinkage is not None:
            super()._check_cells(table)

    def _check_class(self, table: Table, label: Hashable, size: int) -> None:
        if isinstance(self.shrinkage, Mapping) and label not in self.shrinkage:
            raise ValueError(f"shrinkage has no factor for class {label!r}, which grows")

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        members = growth.members()
        if not (factor := self.shrinkage_ and self.shrinkage_[growth.label]):
            return members.take(seeds)
        n_rows, width = growth.table.shape
        bandwidth = factor * (4 / ((width + 2) * n_rows)) ** (1 / (width + 4))
        with members.numbers() as X:
            scales = bandwidth * np.sqrt(members.summary(X).squares / members.n_rows)
            widths = X.xp.asarray(np.tile(scales.astype(X.dtype), (members.n_rows, 1)))
            return around(members, dense(X), X.origin, seeds, widths, key)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.shrinkage is None
        return tags
