"""One fork-safe pool of threads, for serial kernels that release the GIL.

Numba's own `parallel=True` is no option: under OpenMP it kills forked children, and under its
work queue two calling threads abort the process.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.forks import guard_forks
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.settings import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASK_CELLS = 2**18
_MAX_THREADS = 1024  # the executor starts a thread only when it has none idle
_executor = ThreadPoolExecutor(_MAX_THREADS, "cuprep")
_in_task: ContextVar[bool] = ContextVar("cuprep task", default=False)


class _Cores:
    """The threads at work in all jobs, so that callers from many threads share the cores."""

    def __init__(self) -> None:
        self.busy: set[int] = set()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self, when: Callable[[], bool] = lambda: True) -> Iterator[None]:
        me = threading.get_ident()
        try:
            with self._changed:
                self._changed.wait_for(when)
                self.busy.add(me)
            yield
        finally:
            with self._changed:
                self.busy.discard(me)
                self._changed.notify_all()


_cores = _Cores()


def _restart_after_fork() -> None:
    global _executor, _cores
    _executor, _cores = ThreadPoolExecutor(_MAX_THREADS, "cuprep"), _Cores()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_after_fork)
guard_forks()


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
        self.is_over = False
        self.total: Any = None

    def work(self, progress: Progress | None = None, pause: Callable[[], bool] = bool) -> None:
        """Take items until there are none, or until it is time to `pause()`."""
        _in_task.set(True)
        try:
            while entry := self._take():
                self._deliver(entry[0], self._task(entry[1]))
                if progress:
                    progress.reach(self._merged)
                if pause():
                    return
        except BaseException:  # the other threads start nothing new
            self.is_over = True
            raise
        self.is_over = True

    def help(self, n_cores: int) -> None:
        """Work whenever a core is free."""
        while not self.is_over:
            with _cores.taken(lambda: self.is_over or len(_cores.busy) < n_cores):
                self.work(pause=lambda: len(_cores.busy) > n_cores)

    def _take(self) -> tuple[int, Item] | None:
        with self._lock:
            return None if self.is_over else next(self._queue, None)

    def _deliver(self, position: int, result: Result) -> None:
        with self._lock:
            self._early[position] = result
            while self._merged in self._early:
                result = self._early.pop(self._merged)
                self.total = self._merge(self.total, result) if self._merged else result
                self._merged += 1


def _start_helper(job: _Job, n_cores: int) -> Future:
    """Start a thread that helps with the job.

    A refused call may stay in the executor's queue. Nobody waits for it, so it must not work.
    """
    accepted: SimpleQueue[bool] = SimpleQueue()

    def help_if_accepted() -> None:
        if accepted.get():
            job.help(n_cores)

    helper = None
    try:
        helper = _executor.submit(copy_context().run, help_if_accepted)
        return helper
    finally:
        accepted.put(helper is not None)


def fold(
    task: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    items: Sequence[Item],
    max_threads: int = _MAX_THREADS,
) -> Result:
    """Run `task` on each item and merge the results in order, whatever the number of threads.

    The caller works too, and others help on free cores. Inside a task, everything runs inline.
    """
    if len(items) == 1:
        return task(items[0])
    job = _Job(task, merge, items)
    if _in_task.get():
        job.work()
        return job.total
    n_cores, helpers = thread_count(), []
    try:
        with _cores.taken(), Progress(len(items)) as progress:
            try:
                # The executor refuses once the main thread has ended, or when the system has no
                # thread to give. The caller then does that share of the work too.
                with suppress(RuntimeError):
                    for _ in range(min(n_cores, len(items), max_threads) - 1):
                        helpers.append(_start_helper(job, n_cores))
                copy_context().run(job.work, progress)
            finally:  # before the core is given back, which wakes the helpers
                job.is_over = True
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return job.total


def for_each(task: Callable[[Item], object], items: Sequence[Item]) -> None:
    fold(task, lambda *_: None, items)


def over_rows(kernel: Callable[..., object], n_rows: int, row_cost: int, *args: object) -> None:
    """Call `kernel(start, stop, *args)` over all rows, each of which touches `row_cost` cells."""
    pieces = spans(n_rows, max(1, _TASK_CELLS // row_cost))
    for_each(lambda rows: kernel(rows.start, rows.stop, *args), pieces)
