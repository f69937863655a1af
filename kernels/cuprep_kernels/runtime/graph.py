"""Many small Dask tasks in one layer. Each `dask.delayed` call would copy all that came before."""

import uuid
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cuprep_kernels.runtime.partitions import as_task

if TYPE_CHECKING:
    from dask.delayed import Delayed

Result = TypeVar("Result")


class Later(NamedTuple):
    """A stand-in for the result of a task in a `Graph`."""

    key: tuple[str, int]


class Graph:
    def __init__(self) -> None:
        self._name = f"cuprep-{uuid.uuid4().hex}"
        self._tasks: dict[Hashable, tuple] = {}
        self._sources: dict[Hashable, Delayed] = {}

    def __call__(self, function: Callable[..., object], *arguments: Any) -> Later:
        """Add a call. Its arguments are values, delayed values, or the results of earlier calls."""
        from dask.delayed import Delayed

        self._sources |= {each.key: each for each in arguments if isinstance(each, Delayed)}
        given = {i: x for i, x in enumerate(arguments) if not isinstance(x, Later | Delayed)}
        keys = [each.key for i, each in enumerate(arguments) if i not in given]
        key = self._name, len(self._tasks)
        self._tasks[key] = (partial(_call, as_task(function), given), *keys)
        return Later(key)

    def delayed(self, *results: Later) -> list["Delayed"]:
        from dask.delayed import Delayed
        from dask.highlevelgraph import HighLevelGraph

        sources = list(self._sources.values())
        graph = HighLevelGraph.from_collections(self._name, dict(self._tasks), sources)
        return [Delayed(each.key, graph, layer=self._name) for each in results]


def _call(function: Callable[..., Result], given: dict[int, object], *computed: object) -> Result:
    rest = iter(computed)
    return function(
        *(given[i] if i in given else next(rest) for i in range(len(given) + len(computed)))
    )
