"""Runs steps in turn. A *stage* is some of them that read one table and write one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import pairwise, takewhile
from typing import NamedTuple

from cuprep.base.estimator import Estimator, is_ours
from cuprep.base.outputs import gpu_library
from cuprep.base.transformer import Transformer
from cuprep.base.work import load_of
from cuprep.compose.tasks import Task, naming
from cuprep.data import cells, in_container_of, is_dask
from cuprep.data.on_card import held, on_card
from cuprep.data.sources import is_partitioned, open_source
from cuprep.data.types import Container
from cuprep_kernels.runtime.calls import device_of
from cuprep_kernels.runtime.dispatch import Call, recording
from cuprep_kernels.runtime.placement import choose_backend
from cuprep_kernels.runtime.settings import config_context, setting

_PLACES = {"cpu": "the CPU", "numpy": "the CPU", "cuda": "the GPU", "dask": "Dask's workers"}
_NOT_PASSES = {"eigh"}


class Stage(NamedTuple):
    """What `explain` shows."""

    names: list[str]
    place: str
    passes: list[str]

    def __str__(self) -> str:
        counts = Counter(self.passes).items()
        passes = ", ".join(op if count == 1 else f"{op} ({count} times)" for op, count in counts)
        lines = [" + ".join(self.names) + (", fused" if len(self.names) > 1 else ""), self.place]
        return "\n   ".join([*lines, f"passes: {passes}"] if passes else lines)


class Outcome(NamedTuple):
    result: Container
    y: Container
    stages: list[Stage]


def run_tasks(tasks: Sequence[Task], X: Container, y: Container) -> Outcome:
    """Give each task the result of the one before. Only a fit notes its stages."""
    stages: list[Stage] = []
    while tasks:
        job = list(takewhile(lambda task: isinstance(task.step, Estimator), tasks)) or tasks[:1]
        tasks = tasks[len(job) :]
        with _one_backend(job, X) as choice:
            while job:
                X = held(X) if _ends_on_gpu(job) else X
                with recording(is_timed=False) if job[0].is_fit else nullcontext() as calls:
                    n_done, X, y = _run_stage(job, X, y)
                if calls is not None:
                    stages += _noted(job[:n_done], calls, *choice)
                job = job[n_done:]
    return Outcome(X, y, stages)


def _ends_on_gpu(job: Sequence[Task]) -> bool:
    """Return whether a step's result is wanted on the GPU, and all before it can stay there."""
    for _, step, method, _ in job:
        if not (isinstance(step, Estimator) and is_ours(type(step))):
            break
        if not step._reads_on_card or step._chosen_library():
            break
        if gpu_library(step):
            return method.endswith("transform") and method != "inverse_transform"
    return False


@contextmanager
def _one_backend(job: Sequence[Task], X: Container) -> Iterator[tuple[str, str]]:
    """Choose from the work of all the steps together, and yield the back end and the reason."""
    if is_partitioned(X):
        yield ("dask", "the data lies there") if is_dask(X) else ("cpu", "it reads batch by batch")
        return
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or cells.is_sparse(X) or not isinstance(job[0].step, Estimator):
        yield "cpu", "the step chose for itself"
        return
    itemsize = getattr(getattr(X, "dtype", None), "itemsize", 4)
    load = load_of([(task.step, task.is_fit) for task in job], shape, itemsize)
    load = load._replace(n_trips=1 + sum(not _may_fuse(*pair) for pair in pairwise(job)))
    is_there, is_wanted = device_of(on_card(X)) is not None, _ends_on_gpu(job)
    backend, reason = choose_backend(load, is_there or is_wanted)
    if is_wanted and not is_there and setting("backend") == "auto" and backend == "cuda":
        reason = "set_output asks for the result there"
    with config_context(backend="cuda") if backend == "cuda" else nullcontext():
        yield backend, reason


def _run_stage(job: Sequence[Task], X: Container, y: Container) -> tuple[int, Container, Container]:
    """Return how many steps ran together, and their result.

    A fused stage that fails is run again step by step, so its errors are those of its steps.
    """
    if len(job) > 1 and _may_fuse(job[0], job[1]) and not is_partitioned(X):
        with suppress(ValueError, TypeError):
            n_done, result = _run_fused(job, X, y)
            is_chosen = job[n_done - 1].step._chosen_library()
            return n_done, result if is_chosen else in_container_of(X, result), y
    with naming(job[0].name):
        return 1, *job[0].run(X, y)


def _may_fuse(task: Task, following: Task) -> bool:
    step, after = task.step, following.step
    if (
        task.has_params
        or following.has_params
        or not (is_ours(type(step)) and is_ours(type(after)))
    ):
        return False
    hands_on = isinstance(step, Transformer) and step._hands_on and not gpu_library(step)
    return hands_on and after._takes is not None


def _run_fused(job: Sequence[Task], X: Container, y: Container) -> tuple[int, Container]:
    with open_source(
        X if any(task.step._chosen_library() for task in job) else on_card(X)
    ) as source:
        for k, (task, following) in enumerate(pairwise(job)):
            if not _may_fuse(task, following):
                return k + 1, task.run(source, y)[0]
            if task.is_fit:
                task.step.fit(source, y)
            if (handed := task.step._handed_to(following.step, source, task.is_fit)) is None:
                return k + 1, task.step.transform(source)
            source = handed
        return len(job), job[-1].run(source, y)[0]


def _noted(tasks: Sequence[Task], calls: list[Call], backend: str, reason: str) -> list[Stage]:
    names, step = [task.name for task in tasks], tasks[0].step
    if is_ours(type(step)) and hasattr(step, "_stages"):
        inner = map(Stage._make, step._stages)
        return [x._replace(names=[f"{names[0]}__{name}" for name in x.names]) for x in inner]
    if not isinstance(step, Estimator):
        return [Stage(names, "as it is: the step is another library's", [])]
    ran = {call.backend for call in calls}
    if "cuda" in ran and backend == "cpu":
        backend, reason = "cuda", "the step's own work repays the copy"
    passes = [call.op for call in calls if call.op not in _NOT_PASSES]
    return [Stage(names, f"on {_PLACES[backend]}: {reason}", passes)]
