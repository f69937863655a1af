"""Pickles that outlive a move of their class's file, and a change of its state."""

import copy
from typing import Self, SupportsIndex

from sklearn.base import BaseEstimator

import cuprep
from cuprep.base.migrations import FORMAT, State, migrated
from cuprep.base.registry import MODULES


class Versioned(BaseEstimator):
    """A pickle names a public class by its public name, and holds the number of its format."""

    def _detached(self) -> Self:
        """Return a copy for the batches of a lazy result, which a later fit does not change."""
        return copy.copy(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        name = type(self).__name__
        if MODULES.get(name) != type(self).__module__:
            return super().__reduce_ex__(protocol)
        return vars(cuprep)["_new"], (name,), self.__getstate__()

    def __getstate__(self) -> State:
        return {**super().__getstate__(), "_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(migrated((cls.__name__ for cls in type(self).__mro__), state))
