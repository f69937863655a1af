"""A piece of work, and those who compete at it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import cuprep
from bench.harness.arrays import library

Call = Callable[..., Any]
Check = Callable[[Any], float]
"""Gives the error of an answer."""


@dataclass(frozen=True)
class Contender:
    """A call that needs more said about it than its name."""

    call: Call
    scale: float | Callable[[Any], float] = 1
    """Multiplies the time of a call that does a share of the work. A function takes the table."""
    remark: Callable[[Any], str] | None = None
    """Describes an answer that the work's reference cannot check."""
    only: tuple[str, ...] = ()
    """The libraries whose tables it takes, such as "numpy" or "polars". By default, any."""

    @classmethod
    def of(cls, call: "Call | Contender") -> "Contender":
        return call if isinstance(call, Contender) else cls(call)

    def takes(self, table: Any) -> bool:
        return not self.only or library(table) in self.only

    def scale_for(self, table: Any) -> float:
        return self.scale(table) if callable(self.scale) else self.scale


Limit = Callable[[Any], tuple[str, Contender]]
"""Gives, for a table, the named call that takes the least time the hardware allows."""


@dataclass(frozen=True)
class Work:
    """One public call. `call`, the peers and `reference` all take the case's data."""

    name: str
    call: Call
    reference: Callable[..., Check]
    peers: Mapping[str, Call | Contender] = field(default_factory=dict)
    """The best-known one comes first. Names that start with "cuprep" must be as right as `call`."""
    limit: Limit | None = None
    tolerance: float = 1e-5


def on_backend(backend: str, call: Call) -> Call:
    def pinned(*data: Any) -> Any:
        with cuprep.config_context(backend=backend):
            return call(*data)

    return pinned
