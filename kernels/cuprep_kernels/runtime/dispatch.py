"""Sends each op to its back end and its form, and records the calls."""

import functools
import importlib
import importlib.util
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import backend_of
from cuprep_kernels.runtime.forms import is_sooner_compiled, takes_kernels
from cuprep_kernels.runtime.running import RunningOp, running_op
from cuprep_kernels.runtime.settings import setting

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_FORMS = {"cpu": ("numba", "numpy"), "cuda": ("numba-cuda", "cupy"), "dask": ("dask", "dask")}


@dataclass(frozen=True)
class Call:
    op: str
    backend: str
    form: str
    seconds: float


_dask_entries: dict[Callable[..., object], Callable[..., Any]] = {}
_sparse_entries: dict[Callable[..., object], Callable[..., Any]] = {}
_traces: ContextVar[tuple[tuple[list[Call], bool], ...]] = ContextVar("cuprep traces", default=())


@contextmanager
def trace() -> Iterator[list[Call]]:
    """List each op that this thread runs inside the block.

    Each has `.op`, `.backend`, `.form` and `.seconds`. The back end is "cpu", "cuda" or "dask", or
    "numpy" where that is set. The form is "numba" or "numba-cuda" for kernels, and "numpy" or
    "cupy" for the plain form. The GPU is synchronised around each op, so that the times are true.
    Under `accelerate`, a method that is left to the original has the form "sklearn" or "imblearn".
    """
    with recording(is_timed=True) as calls:
        yield calls


@contextmanager
def recording(is_timed: bool) -> Iterator[list[Call]]:
    """Work as `trace` does. Unless it is timed, the GPU is never waited for."""
    calls: list[Call] = []
    token = _traces.set((*_traces.get(), (calls, is_timed)))
    try:
        yield calls
    finally:
        _traces.reset(token)


@contextmanager
def traced_as(name: str, library: str) -> Iterator[None]:
    """List a call that another library runs in place of the ops."""
    start = time.perf_counter()
    try:
        yield
    finally:
        for calls, _ in _traces.get():
            calls.append(Call(name, "cpu", library, time.perf_counter() - start))


@functools.cache
def form_module(name: str, form: str) -> ModuleType:
    """Return an op's `plain`, `cpu` or `cuda` module. An op with no kernels is always plain."""
    module = f"cuprep_kernels.{name}.{form}"
    is_missing = form != "plain" and importlib.util.find_spec(module) is None
    return form_module(name, "plain") if is_missing else importlib.import_module(module)


def op(
    function: Callable[Concatenate[ModuleType, Arguments], Result],
    plain_seconds: Callable[..., float] | None = None,
) -> Callable[Arguments, Result]:
    """Make `function(kernels, data, ...)` an op, which is called without `kernels`.

    It gets the `plain`, `cpu` or `cuda` module of its own folder, whichever suits `data`: a matrix,
    an array, or anything else with a `backend` and a `size`. It goes by the folder's name.
    """
    name = function.__module__.split(".")[1]

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        data: Any = args[0]
        if name != "sparse" and getattr(data, "is_sparse", False):
            with np.errstate(all="ignore"):  # each entry checks its own result
                return _sparse_entries.get(call, _needs_dense)(*args, **kwargs)
        backend, outer = getattr(data, "backend", None) or backend_of(data), running_op.get()
        if backend == "dask" and data.partitions.is_local:  # each batch's own ops are traced
            return _dask_entry(call)(*args, **kwargs)
        if backend == "dask":
            return _run(RunningOp(name, backend, False), _dask_entry(call), args, kwargs)
        if outer and outer.backend == backend and not outer.is_plain:
            seconds = math.inf  # part of an op that is compiled
        else:
            seconds = plain_seconds(*args, **kwargs) if plain_seconds else 0.0
        kernels = form_module(
            name, backend if takes_kernels(backend, data.size, seconds) else "plain"
        )
        running = RunningOp(name, backend, kernels.__name__.endswith(".plain"))
        if not running.is_plain:
            return _run(running, function, (kernels, *args), kwargs)
        with np.errstate(all="ignore"):  # as in a kernel: each op checks its own result
            return _run(running, function, (kernels, *args), kwargs)

    return call


def costly_op(
    plain_seconds: Callable[..., float],
) -> Callable[[Callable[Concatenate[ModuleType, Arguments], Result]], Callable[Arguments, Result]]:
    """Work as `op` does, where the work can outgrow the data.

    `plain_seconds` takes the op's arguments, and roughly gives the time of its plain form.
    """
    return lambda function: op(function, plain_seconds)


def sooner(kernels: ModuleType, plain_seconds: float) -> ModuleType:
    """Return the module for a step of the running op whose forms all give the same bits."""
    running = running_op.get()
    is_open = running and running.is_plain and running.backend == "cpu"
    if running and is_open and is_sooner_compiled(running.name, plain_seconds):
        running.took_kernels = True
        return form_module(running.name, "cpu")
    return kernels


def _run(
    running: RunningOp, function: Callable[..., Result], args: tuple, kwargs: dict[str, object]
) -> Result:
    outer = running_op.get()
    traces, token = () if outer else _traces.get(), running_op.set(running)
    try:
        is_timed = bool(traces) and any(is_timed for _, is_timed in traces)
        start = _clock(running.backend) if is_timed else 0.0
        result = function(*args, **kwargs)
    finally:
        running_op.reset(token)
    if traces:
        seconds, backend = _clock(running.backend) - start if is_timed else 0.0, running.backend
        form = _FORMS[backend][running.is_plain and not running.took_kernels]
        is_forced = backend == "cpu" and setting("backend") == "numpy"
        for calls, _ in traces:
            calls.append(Call(running.name, "numpy" if is_forced else backend, form, seconds))
    return result


def across(an_op: Callable[..., Result]) -> Callable[[Callable[..., Result]], None]:
    """Register an op's form for a `PartitionedMatrix`, which merges the op's partial results."""
    return functools.partial(_dask_entries.__setitem__, an_op)


def for_sparse(an_op: Callable[..., object]) -> Callable[[Callable[..., object]], None]:
    """Register an op's form for a `SparseMatrix`."""
    return functools.partial(_sparse_entries.__setitem__, an_op)


def _needs_dense(*args: object, **kwargs: object) -> NoReturn:
    raise TypeError("X is sparse, and with these arguments this step needs X.toarray()")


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
