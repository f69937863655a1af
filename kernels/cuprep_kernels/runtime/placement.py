"""Chooses the back end for one public call, and brings the data there once."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import fits_on_gpu
from cuprep_kernels.runtime.settings import is_unmanaged_worker, keeps_to_cpu, setting, thread_count
from cuprep_kernels.runtime.transfer import to_host, upload

_CORE_RATE = 6e10  # float32 multiply-adds a second
_TRANSFER_RATE = 1e10  # bytes a second, there and back, staging included
_CALL_SECONDS = 0.02  # the fixed cost of a call on the GPU
_START_SECONDS = 0.5  # less work than this does not pay for starting CUDA


def _pays_to_move(n_bytes: int, work: float) -> bool:
    core_seconds = n_bytes / 4 * work / _CORE_RATE
    gpu_seconds = (
        _CALL_SECONDS if gpu.has_started() else _START_SECONDS
    ) + n_bytes / _TRANSFER_RATE
    return core_seconds > gpu_seconds and core_seconds > gpu_seconds * thread_count()


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"cuprep runs on the CPU, because {reason}", RuntimeWarning, stacklevel=2)


def choose_backend(n_bytes: int, work: float, is_on_gpu: bool) -> tuple[str, str]:
    """Return the back end for `work` multiply-adds on each cell of some data, and the reason."""
    chosen = setting("backend")
    is_optional, reason = chosen == "auto" and not is_on_gpu, f"backend={chosen!r} is set"
    if keeps_to_cpu():
        return "cpu", reason
    if is_optional and not _pays_to_move(n_bytes, work):
        return "cpu", "the work would not repay a copy to a GPU"
    found = gpu.usable()
    if isinstance(found, gpu.Gpu):
        if not is_optional:
            return "cuda", "the data lies there" if is_on_gpu else reason
        if not (lack := gpu.why_no_kernels()):
            return "cuda", "the work repays the copy"
        found = lack  # the plain form on CuPy would not repay the transfer
    if chosen == "cuda":
        raise found.error()
    if found.fixable:
        _warn_once(found.reason)
    return "cpu", found.reason


@contextmanager
def chosen_backend(n_bytes: int, work: float, gpu_data: Array | None) -> Iterator[str]:
    """Yield the back end for a call that spends `work` multiply-adds on each cell of its data."""
    backend, _ = choose_backend(n_bytes, work, gpu_data is not None)
    if backend == "cpu" and is_unmanaged_worker():
        with single_threaded_blas():
            yield backend
    else:
        yield backend


@contextmanager
def placed(X: Matrix, work: float = 1) -> Iterator[Matrix]:
    """Yield X on the chosen back end. Host data too large for the GPU stays, and ops stream it."""
    with chosen_backend(X.nbytes, work, X.data if X.is_on_gpu else None) as backend:
        if backend == X.backend:
            yield X
        elif backend == "cpu":
            yield replace(X, data=to_host(X.data), backend=backend)
        else:
            yield replace(X, data=_uploaded_if_it_fits(X), backend=backend)


def _uploaded_if_it_fits(X: Matrix) -> Array:
    if fits_on_gpu(X.nbytes):
        with suppress(MemoryError):
            return upload(X)
    return X.data
