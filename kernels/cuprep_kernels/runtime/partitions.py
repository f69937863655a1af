"""Rows that lie in the partitions of a Dask graph, or come in batches, and reductions over them.

Dask does all the scheduling. A task is a pure function of its partition, so one that is lost with
its worker simply runs again. Merges follow the order of the rows, wherever the tasks ran.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from cuprep_kernels.runtime.calls import call_with
from cuprep_kernels.runtime.matrix import Extent, Matrix
from cuprep_kernels.runtime.settings import config_context, setting

if TYPE_CHECKING:
    from dask.delayed import Delayed

Rows = TypeVar("Rows")
Other = TypeVar("Other")
Result = TypeVar("Result")

_FAN_IN = 8


def as_task(function: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap a function for a worker, with the back end and memory limit that the caller has set.

    Otherwise each worker chooses its own. Dask has a thread for each core, so a task adds none.
    """
    settings = {name: setting(name) for name in ("backend", "memory_limit")}
    chosen = {name: value for name, value in settings.items() if value not in ("auto", None)}
    return functools.partial(_run_task, function, chosen)


def _run_task(
    function: Callable[..., Result], settings: dict[str, Any], *arguments: object
) -> Result:
    with config_context(n_threads=1, progress=False, **settings), call_with(arguments):
        return function(*arguments)


@dataclass(frozen=True)
class Partitions(Generic[Rows]):
    """The partitions of a Dask collection, on which tasks run.

    Tasks get `opened(part)`, then their entry of each sequence `beside`, and give host values. A
    partition with no rows runs no task, and its result is None.
    """

    parts: Sequence["Delayed"]
    opened: Callable[[Any], AbstractContextManager[Rows]]

    is_local: ClassVar[bool] = False

    @property
    def places(self) -> Iterable[int]:
        """Each partition's number, to go `beside` it."""
        return range(len(self.parts))

    def then(self, opened: Callable[[Rows], AbstractContextManager[Other]]) -> "Partitions[Other]":
        """Return the same partitions, opened one step further."""
        further: Any = functools.partial(_opened_twice, self.opened, opened)
        return replace(self, opened=further)  # type: ignore[return-value]

    def lazily(self, task: Callable[..., object], *beside: Iterable[object]) -> list["Delayed"]:
        """Return a delayed result for each partition."""
        from dask import delayed

        run = delayed(as_task(functools.partial(_on_part, self.opened, task)), name="cuprep")
        return [run(*arguments) for arguments in zip(self.parts, *beside, strict=True)]

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        *beside: Iterable[object],
    ) -> Result:
        """Merge the tasks' results, in one pass over the rows.

        `merge` must not change its arguments: a retry needs them.
        """
        from dask import delayed

        level, merged = self.lazily(task, *beside), delayed(functools.partial(_merged, merge))
        while len(level) > 1:
            level = [merged(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return level[0].compute()


@dataclass(frozen=True)
class LocalPartitions(Partitions[Rows]):
    """Batches that this process reads in turn, each time that `parts` is iterated."""

    parts: Any
    is_local: ClassVar[bool] = True

    @property
    def places(self) -> Iterable[int]:
        return itertools.count()

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        *beside: Iterable[object],
    ) -> Result:
        """Results of equally many batches merge, so that none is merged again for each batch."""
        done: list[Result] = []
        for count, (part, *own) in enumerate(zip(self.parts, *beside, strict=False), 1):
            with self.opened(part) as rows:
                done.append(task(rows, *own))
            for _ in range((count & -count).bit_length() - 1):
                done[-2:] = [merge(*done[-2:])]
        return functools.reduce(lambda later, earlier: merge(earlier, later), reversed(done))


@contextmanager
def _opened_twice(
    first: Callable[[Any], AbstractContextManager[Rows]],
    second: Callable[[Rows], AbstractContextManager[Other]],
    part: object,
) -> Iterator[Other]:
    with first(part) as rows, second(rows) as further:
        yield further


def _on_part(
    opened: Callable[[Any], AbstractContextManager[object]],
    task: Callable[..., Result],
    part: Any,
    *beside: object,
) -> Result | None:
    if not part.shape[0]:
        return None
    with opened(part) as rows:
        return task(rows, *beside)


def _merged(merge: Callable[[Result, Result], Result], *results: Result | None) -> Result | None:
    present = [result for result in results if result is not None]
    return functools.reduce(merge, present) if present else None


@dataclass(frozen=True)
class PartitionedMatrix(Extent):
    """A table of numbers in partitions, each of which opens as a `Matrix`.

    Every partition has the same type and origin. An op takes one if it has an entry for it: see
    `dispatch.across`. Results are host arrays.
    """

    partitions: Partitions[Matrix]
    sizes: tuple[int, ...]  # of the partitions
    dtype: np.dtype
    origin: np.ndarray
    moments: tuple[np.ndarray, ...]  # their fields, from the pass that found the sizes

    backend: ClassVar[str] = "dask"
    is_on_gpu: ClassVar[bool] = False
    xp: ClassVar[ModuleType] = np

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def starts(self) -> list[int]:
        """The position of each partition's first row."""
        return np.cumsum([0, *self.sizes[:-1]]).tolist()
