"""Rows that lie in the partitions of a Dask graph, and reductions over them.

Dask does all the scheduling. A task is a pure function of its partition, so one that is lost with
its worker simply runs again. Merges follow the order of the rows, wherever the tasks ran.
"""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from cuprep_kernels.runtime.calls import call_with
from cuprep_kernels.runtime.matrix import Extent, Matrix
from cuprep_kernels.runtime.settings import config_context, setting

if TYPE_CHECKING:
    from dask.delayed import Delayed

Rows = TypeVar("Rows")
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

    def lazily(self, task: Callable[..., object], *beside: Sequence[object]) -> list["Delayed"]:
        """Return a delayed result for each partition."""
        from dask import delayed

        run = delayed(as_task(functools.partial(_on_part, self.opened, task)), name="cuprep")
        return [run(*arguments) for arguments in zip(self.parts, *beside, strict=True)]

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        *beside: Sequence[object],
    ) -> Result:
        """Merge the tasks' results, in one pass over the rows.

        `merge` must not change its arguments: a retry needs them.
        """
        from dask import delayed

        level, merged = self.lazily(task, *beside), delayed(functools.partial(_merged, merge))
        while len(level) > 1:
            level = [merged(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return level[0].compute()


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
    """A table of numbers in Dask partitions, each of which opens as a `Matrix`.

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
