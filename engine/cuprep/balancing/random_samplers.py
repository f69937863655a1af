"""Samplers that only drop or repeat rows, so the cells may hold anything."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.balancing.gaussian import around
from cuprep.balancing.oversampler import Growth, OverSampler, Plan
from cuprep.balancing.strategy import UNDER_STRATEGY, rows_to_keep
from cuprep.base.arguments import BOOLEAN, NONE, SEED, Rule, number, stream_keys
from cuprep.data import Table
from cuprep.data.targets import Classes, as_target, by_class, classes_of
from cuprep.legacy.sampler import Sampler
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_host

_FACTOR = number(lambda v: 0 <= v < np.inf, "of at least 0")
_FACTORS = Rule(
    lambda v: isinstance(v, Mapping) and all(map(_FACTOR.holds, v.values())), "a dict of them"
)


class RandomUnderSampler(Sampler, public=True):
    """Shrink classes to a random choice of their rows.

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

    _rules: ClassVar = {
        "sampling_strategy": UNDER_STRATEGY,
        "random_state": SEED,
        "replacement": BOOLEAN,
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        replacement: bool = False,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.replacement = replacement

    def fit(self, X: Any, y: Any) -> Self:
        """Check the data, and work out `sampling_strategy_`."""
        table = self._table_to_fit(X)
        with classes_of(as_target(y, table, self)) as classes:
            self._set_fitted(table, sampling_strategy_=self._quotas(classes, y))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The chosen rows of X and y, class after class."""
        table = self._table_to_fit(X)
        target = as_target(y, table, self)
        with classes_of(target) as classes:
            quotas = self._quotas(classes, y)
            rows = by_class(classes)[self._places(classes, quotas)]
            return self._selection(table, target, rows, sampling_strategy_=quotas)

    def _quotas(self, classes: Classes, y: Any) -> dict[Hashable, int]:
        classes.require_several()
        return rows_to_keep(self.sampling_strategy, classes.counts, y)

    def _places(self, classes: Classes, quotas: dict[Hashable, int]) -> Array:
        """Among the rows in order of class: draws, or the whole of a class with no quota."""
        codes, counts = classes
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class RandomOverSampler(OverSampler, public=True):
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

    _rules: ClassVar = OverSampler._rules | {"shrinkage": NONE | _FACTOR | _FACTORS}

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, shrinkage: Any = None
    ) -> None:
        super().__init__(sampling_strategy, random_state)
        self.shrinkage = shrinkage

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """X and y with their rows first, and then the new rows of each class."""
        if self.shrinkage is not None:
            return super().fit_resample(X, y)
        table, target, growths, gains = plan = self._plan(X, y)  # one gather makes the result
        n_rows = table.n_rows + sum(gains.values())
        cell_bytes = table.native.itemsize if table.library == "numpy" else 4
        where = "cpu" if table.gpu_data is None else "cuda"
        n_bytes = n_rows * (16 + table.n_columns * cell_bytes)
        require_room(f"a result of {n_rows:,} rows", n_bytes, where)
        keys = stream_keys(self.random_state, len(growths))
        rows = _sources(plan, list(map(self._seeds, growths, keys)))
        result = _renumbered(table.take(rows)), _renumbered(target.take(rows))
        self._set_fitted(
            table, sampling_strategy_=gains, shrinkage_=None, sample_indices_=to_host(rows)
        )
        return result

    def _check_cells(self, table: Table) -> None:
        if self.shrinkage is not None:
            super()._check_cells(table)

    def _check_class(self, growth: Growth) -> None:
        if isinstance(self.shrinkage, Mapping) and growth.label not in self.shrinkage:
            raise ValueError(f"shrinkage has no factor for class {growth.label!r}, which grows")

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        members, factor = growth.members(), self.shrinkage
        if not (factor := factor[growth.label] if isinstance(factor, Mapping) else factor):
            return members.take(seeds)
        n_rows, width = growth.table.shape
        bandwidth = factor * (4 / ((width + 2) * n_rows)) ** (1 / (width + 4))
        with members.numbers() as X:
            scales = bandwidth * np.sqrt(members.summary(X).squares / members.n_rows)
            widths = X.xp.asarray(np.tile(scales.astype(X.dtype), (members.n_rows, 1)))
            return around(members, dense(X), X.origin, seeds, widths, key)

    def _state(self, plan: Plan, seeds: list[Array] | None) -> dict[str, Any]:
        factors = self.shrinkage
        if factors is not None:
            factors = (
                dict(factors) if _FACTORS.holds(factors) else dict.fromkeys(plan.gains, factors)
            )
        drawn = {} if seeds is None else {"sample_indices_": to_host(_sources(plan, seeds))}
        return {"shrinkage_": factors, **drawn}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.shrinkage is None
        return tags


def _sources(plan: Plan, seeds: list[Array]) -> Array:
    """The row of the table that each row of the result comes from."""
    copies = [growth.rows[places] for growth, places in zip(plan.growths, seeds, strict=True)]
    xp = namespace(copies[0]) if copies else np
    return xp.concatenate([xp.arange(plan.table.n_rows), *copies])


def _renumbered(table: Table) -> Any:
    """As a result, in which no two rows share an index label."""
    return table.to_native() if table.names is None else table.concat([])
