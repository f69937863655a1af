"""What a search asks about subsets of columns, and the memory of the answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

Subset: TypeAlias = tuple[int, ...]
"""Positions of columns, in ascending order."""

TIE = 1e-9  # costs this close are equal, so that rounding never chooses between subsets


class Scored(NamedTuple):
    subset: Subset
    cost: float

    def beats(self, other: "Scored") -> bool:
        """Of equals, the smaller subset wins."""
        if abs(self.cost - other.cost) <= TIE:
            return len(self.subset) < len(other.subset)
        return self.cost < other.cost


def toggled(subset: Subset, j: int) -> Subset:
    """The subset with a column that it lacks, or without one that it has."""
    if j not in subset:
        return tuple(sorted((*subset, j)))
    place = subset.index(j)
    return subset[:place] + subset[place + 1 :]


def first_least(costs: np.ndarray) -> int:
    return int((costs <= costs.min() + TIE).argmax())


class Scorer(ABC):
    """Gives each subset a cost, of which less is better. `sizes` are those a result may have."""

    is_cheap: bool  # whether a search may score thousands of subsets on the chance of a gain

    def __init__(self, n_columns: int, sizes: range) -> None:
        self.n_columns, self.sizes = n_columns, sizes
        self.n_scored = 0
        self._costs: dict[Subset, float] = {}

    @abstractmethod
    def _measure(self, subset: Subset) -> float: ...

    @abstractmethod
    def score(self, subset: Subset) -> float:
        """The figure that the caller sees."""

    def knows(self, subset: Subset) -> bool:
        return subset in self._costs

    def __call__(self, subset: Subset) -> Scored:
        if subset not in self._costs:
            self._costs[subset] = self._measure(subset)
            self.n_scored += 1
        return Scored(subset, self._costs[subset])

    def growing(self) -> Iterator[Scored]:
        """From no column to all, with the best one added at each step."""
        subset: Subset = ()
        while left := [j for j in range(self.n_columns) if j not in subset]:
            yield (step := self.best_step(subset, left))
            subset = step.subset

    def shrinking(self) -> Iterator[Scored]:
        """From all columns down, with the worst one dropped at each step."""
        yield (step := self(tuple(range(self.n_columns))))
        while len(step.subset) > 1:
            yield (step := self.best_step(step.subset, list(step.subset[::-1])))

    def affinities(self, j: int) -> np.ndarray:
        """Weights for how likely each column is to be of use together with this one."""
        return np.ones(self.n_columns)

    def best_step(self, subset: Subset, columns: list[int]) -> Scored:
        """The best result of adding or dropping one of these columns, and the first of equals."""
        steps = [self(toggled(subset, j)) for j in columns]
        return steps[first_least(np.array([step.cost for step in steps]))]
