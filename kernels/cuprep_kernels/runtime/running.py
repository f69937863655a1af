"""The innermost op that this thread is running."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class RunningOp:
    name: str
    backend: str
    is_plain: bool
    took_kernels: bool = False  # for one step, although it is plain: see `dispatch.sooner`


running_op: ContextVar[RunningOp | None] = ContextVar("cuprep op", default=None)


def is_plain() -> bool:
    """Return whether the running op is in its plain form."""
    running = running_op.get()
    return running is not None and running.is_plain
