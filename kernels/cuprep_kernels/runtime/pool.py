"""One fork-safe pool of threads, for serial kernels that release the GIL.

Numba's own `parallel=True` is no option: under OpenMP it kills forked children, and under its
work queue two calling threads abort the process.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import Any, Generic, TypeVar

from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.settings import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASK_CELLS = 2**18
_MAX_THREADS = 1024  # the executor starts a thread only when it has none idle
_executor = ThreadPoolExecutor(_MAX_THREADS, "cuprep")
_in_task: ContextVar[bool] = ContextVar("cuprep task", default=False)


def _restart_after_fork() -> None:
    global _executor
    _executor = ThreadPoolExecutor(_MAX_THREADS, "cuprep")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_after_fork)


class _Job(Generic[Item, Result]):
    """Hands out items to any number of threads, and merges their results in the items' order."""

    def __init__(
        self,
        task: Callable[[Item], Result],
        merge: Callable[[Result, Result], Result],
        items: Sequence[Item],
    ) -> None:
        self._task, self._merge = task, merge
        self._queue = enumerate(items)
        self._lock = threading.Lock()
        self._early: dict[int, Result] = {}
        self._merged = 0
        self.total: Any = None

    def work(self, progress: Progress | None = None) -> None:
        _in_task.set(True)
        try:
            while entry := self._take():
                self._deliver(entry[0], self._task(entry[1]))
                if progress:
                    progress.reach(self._merged)
        finally:  # after an error or Ctrl-C, the other threads start nothing new
            self._queue = enumerate(())

    def _take(self) -> tuple[int, Item] | None:
        with self._lock:
            return next(self._queue, None)

    def _deliver(self, position: int, result: Result) -> None:
        with self._lock:
            self._early[position] = result
            while self._merged in self._early:
                result = self._early.pop(self._merged)
                self.total = self._merge(self.total, result) if self._merged else result
                self._merged += 1


def fold(
    task: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    items: Sequence[Item],
    max_threads: int = _MAX_THREADS,
) -> Result:
    """Run `task` on each item and merge the results in order, whatever the number of threads.

    The caller works too. Inside a task, everything runs inline.
    """
    if len(items) == 1:
        return task(items[0])
    job = _Job(task, merge, items)
    if _in_task.get():
        job.work()
        return job.total
    n_helpers = min(thread_count(), len(items), max_threads) - 1
    helpers = [_executor.submit(copy_context().run, job.work) for _ in range(n_helpers)]
    try:
        with Progress(len(items)) as progress:
            copy_context().run(job.work, progress)
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return job.total


def for_each(task: Callable[[Item], object], items: Sequence[Item]) -> None:
    fold(task, lambda *_: None, items)


def over_rows(kernel: Callable[..., object], n_rows: int, row_cost: int, *args: Any) -> None:
    """Call `kernel(start, stop, *args)` over all rows, each of which touches `row_cost` cells."""
    pieces = spans(n_rows, max(1, _TASK_CELLS // row_cost))
    for_each(lambda rows: kernel(rows.start, rows.stop, *args), pieces)
