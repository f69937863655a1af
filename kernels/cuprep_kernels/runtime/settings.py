"""The settings: process-wide values, and overrides local to a thread."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, Literal, TypedDict, Unpack

from cuprep_kernels.runtime import cgroups


class Settings(TypedDict, total=False):
    backend: Literal["auto", "cpu", "cuda", "numpy", "numba"]
    device: int | None
    n_threads: int | None
    memory_limit: float | None
    progress: bool | Literal["auto"]


def _none_or(kind: Any, least: int) -> Callable[[object], bool]:
    return lambda v: v is None or (isinstance(v, kind) and not isinstance(v, bool) and v >= least)


_RULES = {
    "backend": (
        lambda v: v in ("auto", "cpu", "cuda", "numpy", "numba"),
        '"auto", "cpu", "cuda", "numpy" or "numba"',
    ),
    "device": (_none_or(Integral, 0), "None or the number of a GPU"),
    "n_threads": (_none_or(Integral, 1), "None or a positive integer"),
    "memory_limit": (_none_or(Real, 1), "None or a positive number of bytes"),
    "progress": (lambda v: v in ("auto", True, False), '"auto", True or False'),
}
_DEFAULTS = {"device": None, "n_threads": None, "memory_limit": None, "progress": "auto"}

_process: dict[str, object] = dict(_DEFAULTS)
_local: ContextVar[Mapping[str, object]] = ContextVar(
    "cuprep settings", default=MappingProxyType({})
)


def _checked(changes: Mapping[str, object], source: str = "") -> Mapping[str, object]:
    for name, value in changes.items():
        if name not in _RULES:
            raise TypeError(f"there is no setting {name!r}; the settings are {', '.join(_RULES)}")
        is_valid, expected = _RULES[name]
        if not is_valid(value):
            raise ValueError(f"{source or name} must be {expected}, not {value!r}")
    return changes


def setting(name: str) -> Any:
    local = _local.get()
    if name in local:
        return local[name]
    if name in _process:
        return _process[name]
    return _backend_named(os.environ.get("CUPREP_BACKEND", ""))


@functools.cache
def _backend_named(variable: str) -> object:
    return _checked({"backend": variable.strip().lower() or "auto"}, "CUPREP_BACKEND")["backend"]


def keeps_to_cpu() -> bool:
    """Return whether the back end that is set rules out the GPU."""
    return setting("backend") not in ("auto", "cuda")


def get_config() -> dict[str, Any]:
    """Return the settings in force in this thread. See `set_config`."""
    return {name: setting(name) for name in _RULES}


def set_config(**changes: Unpack[Settings]) -> None:
    """Change settings for the whole process. An open `config_context` still wins in its thread.

    Parameters
    ----------
    backend : {"auto", "cpu", "cuda", "numpy", "numba"}
        "auto" leaves GPU data on the GPU, and moves host data there when the work outweighs
        the transfer. On the CPU, small tables run on NumPy and large ones on Numba's kernels;
        "numpy" and "numba" force one of the two. The default is the variable `CUPREP_BACKEND`,
        or else "auto".
    device : int or None
        The GPU that host data goes to. None is CuPy's current device.
    n_threads : int or None
        CPU threads. None is `OMP_NUM_THREADS`, or else every core that the process may use,
        within a container's CPU quota. A process that `multiprocessing` started takes one.
    memory_limit : int or None
        Bytes of working memory, beyond the input and the result. None is 1 GB on the host
        (or a third of its memory, if that is less) and a third of the free memory on a GPU.
    progress : {"auto", True, False}
        Whether long work shows a bar. "auto" shows it on a terminal or in a notebook.
    """
    _process.update(_checked(changes))


@contextmanager
def config_context(**changes: Unpack[Settings]) -> Iterator[None]:
    """Change settings inside a `with` block, for this thread alone. See `set_config`."""
    token = _local.set({**_local.get(), **_checked(changes)})
    try:
        yield
    finally:
        _local.reset(token)


def _chosen_threads() -> int:
    """Return the number of threads that is set, or 0 if none is.

    joblib and Dask set `OMP_NUM_THREADS` in their workers, to share out the cores.
    """
    if chosen := setting("n_threads"):
        return int(chosen)
    shared = os.environ.get("OMP_NUM_THREADS", "")
    return int(shared) if shared.isdigit() else 0


def is_unmanaged_worker() -> bool:
    """Return whether `multiprocessing` started this process with no set share of the cores."""
    processes = sys.modules.get("multiprocessing.process")
    return bool(processes and processes.parent_process()) and not _chosen_threads()


def thread_count() -> int:
    if chosen := _chosen_threads():
        return chosen
    if is_unmanaged_worker():  # it cannot know how many others there are
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cgroups.cpu_quota() or sys.maxsize)
