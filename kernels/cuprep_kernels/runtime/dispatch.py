"""Sends each op to its back end, and records the calls."""

import functools
import importlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Concatenate, ParamSpec, TypeVar

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import backend_of
from cuprep_kernels.runtime.progress import running_op

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Call:
    op: str
    backend: str
    seconds: float


_dask_entries: dict[Callable[..., object], Callable[..., Any]] = {}
_traces: ContextVar[tuple[list[Call], ...]] = ContextVar("cuprep traces", default=())


@contextmanager
def trace() -> Iterator[list[Call]]:
    """List each op that this thread runs inside the block, with `.op`, `.backend`, `.seconds`.

    The GPU is synchronised around each op, so that the times are true.
    """
    calls: list[Call] = []
    token = _traces.set((*_traces.get(), calls))
    try:
        yield calls
    finally:
        _traces.reset(token)


@functools.cache
def backend_module(package: str, backend: str) -> ModuleType:
    """Return an op's `cpu` or `cuda` module, imported on first use."""
    try:
        return importlib.import_module(f"{package}.{backend}")
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{backend}":
            raise
        raise NotImplementedError(f"{package} has no {backend} back end") from None


def op(
    function: Callable[Concatenate[ModuleType, Arguments], Result],
) -> Callable[Arguments, Result]:
    """Make `function(kernels, data, ...)` an op, which is called without `kernels`.

    It gets the `cpu` or `cuda` module of its own folder, whichever suits `data`: a matrix,
    an array, or anything else with a `backend`. The op goes by the folder's name in traces.
    """
    package = ".".join(function.__module__.split(".")[:2])
    name = package.partition(".")[2]

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        backend = getattr(args[0], "backend", None) or backend_of(args[0])
        if backend == "dask":
            run = _dask_entry(call)
        else:
            run = functools.partial(function, backend_module(package, backend))
        if running_op.get():  # part of another op
            return run(*args, **kwargs)
        token, traces = running_op.set(name), _traces.get()
        try:
            start = _clock(backend) if traces else 0.0
            result = run(*args, **kwargs)
        finally:
            running_op.reset(token)
        if traces:
            record = Call(name, backend, _clock(backend) - start)
            for calls in traces:
                calls.append(record)
        return result

    return call


def across(an_op: Callable[..., Result]) -> Callable[[Callable[..., Result]], None]:
    """Register an op's form for a `PartitionedMatrix`, which merges the op's partial results."""
    return functools.partial(_dask_entries.__setitem__, an_op)


def _dask_entry(an_op: Callable[..., Result]) -> Callable[..., Result]:
    if an_op not in _dask_entries:
        raise TypeError(
            f"with these arguments, this step needs the whole table in memory ({an_op.__name__}), "
            "and X is a Dask collection: pass X.compute()"
        )
    return _dask_entries[an_op]


def _clock(backend: str) -> float:
    if backend == "cuda":
        gpu.synchronize()
    return time.perf_counter()
