"""The fit driver. A fit yields the statistics that it needs, and is sent each one's result."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from cuprep.data.sources import Source
from cuprep.data.types import Positions

State = TypeVar("State")
Result = TypeVar("Result")


class Statistic(ABC, Generic[State, Result]):
    """A request for something that takes one or more passes over a source."""

    @abstractmethod
    def collect(self, source: Source) -> State:
        """Return the state for all rows of the source."""

    @abstractmethod
    def result(self, state: State) -> Result:
        """Return what the fit is sent."""


class Accumulator(Statistic[State, Result]):
    """A statistic of one pass. It holds only its settings, and travels to the workers."""

    @abstractmethod
    def update(self, batch: Source) -> State:
        """Return the state for one batch in memory, as host values."""

    @abstractmethod
    def merge(self, earlier: State, later: State) -> State:
        """Return the state for the rows of both. It is associative, and changes neither."""

    @abstractmethod
    def save(self, state: State) -> object:
        """Return the state in NumPy's and Python's types, with no cell that it can spare."""

    @abstractmethod
    def load(self, saved: Any) -> State:
        """Undo `save`."""

    @property
    def reads(self) -> Positions:
        """The columns whose cells `update` looks at."""
        return getattr(self, "columns", None)

    def collect(self, source: Source) -> State:
        return source.reduce(self.update, self.merge, self.reads)


class Gathered(NamedTuple):
    """One round of a fit."""

    statistic: Statistic
    state: Any

    def saved(self) -> object:
        """Return the state as a pickle may hold it, or None if it cannot be added to."""
        return self.statistic.save(self.state) if isinstance(self.statistic, Accumulator) else None


Fit: TypeAlias = Generator[Statistic, Any, None]


def gather(statistic: Statistic[State, Result], source: Source) -> Result:
    """Return one statistic of a source, for a function that is no fit."""
    return statistic.result(statistic.collect(source))


def run_fit(fit: Fit | None, source: Source, earlier: object = None) -> list[Gathered]:
    """Serve a fit's requests. `earlier` is the saved state of its one accumulator, to add to."""
    rounds: list[Gathered] = []
    with suppress(StopIteration):
        while fit is not None:
            statistic = fit.send(rounds[-1].statistic.result(rounds[-1].state) if rounds else None)
            if earlier is None:
                state = statistic.collect(source)
            elif isinstance(statistic, Accumulator) and not rounds:
                state = statistic.merge(statistic.load(earlier), statistic.collect(source))
            else:
                raise TypeError("partial_fit needs a fit that yields just one accumulator")
            rounds.append(Gathered(statistic, state))
    return rounds
