"""Chooses the back end for one public call, and brings the data there once."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.hardware import CardFigures, card_figures, physical_cores
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import fits_on_gpu
from cuprep_kernels.runtime.settings import is_unmanaged_worker, keeps_to_cpu, setting, thread_count
from cuprep_kernels.runtime.transfer import to_host, upload

if TYPE_CHECKING:
    from cuprep_kernels.runtime.sparse import SparseMatrix

# Work is counted in multiply-adds at this rate. `python -m bench.costs` measures both.
CORE_RATE = 6e10  # a second, on one core
STAGING_WORK = 30  # for each float32 cell, into a pinned buffer and out of another

# These are estimates: none has been measured.
_HOST_BANDWIDTH = 5e10  # bytes a second, which all cores share
_TRANSFER_RATE = 1e10  # bytes a second, there and back
_CALL_SECONDS = 0.02  # the fixed cost of a call on the GPU
_START_SECONDS = 0.5  # that of starting CUDA
_WORK_A_BYTE = 10  # what a card computes in the time that it takes to read a byte
_FLOAT64_SHARE = 1 / 8  # of the work on float64 data, that which is float64 arithmetic
_LEAST_GAIN = 1.5  # so that a close call stays on the CPU, whose figures are measured


class Load(NamedTuple):
    """What a job asks of either processor."""

    n_bytes: int  # of its table
    work: float  # multiply-adds a cell
    n_passes: float = 3  # reads and writes of the whole table
    n_trips: int = 1  # to the GPU and back, if the table is on the host
    is_float64: bool = False


def _pays_to_move(load: Load, card: CardFigures) -> bool:
    n_cells = load.n_bytes / 4  # a float64 cell costs a core as much as two
    total, traffic = n_cells * load.work, load.n_bytes * load.n_passes
    fixed = _CALL_SECONDS if gpu.has_started() else _START_SECONDS
    if total / CORE_RATE < fixed:
        return False
    cpu_rate = CORE_RATE * min(thread_count(), physical_cores())
    on_cpu = max(total / cpu_rate, traffic / _HOST_BANDWIDTH)
    trip = max(load.n_bytes / _TRANSFER_RATE, n_cells * STAGING_WORK / cpu_rate)
    slowdown = 1 + _FLOAT64_SHARE * (card.float64_ratio / 2 - 1) if load.is_float64 else 1
    on_card = max(total * slowdown / _WORK_A_BYTE, traffic) / card.bandwidth
    return on_cpu > _LEAST_GAIN * (fixed + load.n_trips * trip + on_card)


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"cuprep runs on the CPU, because {reason}", RuntimeWarning, stacklevel=2)


def choose_backend(load: Load, is_on_gpu: bool) -> tuple[str, str]:
    """Return the back end for a job, and the reason."""
    chosen = setting("backend")
    is_optional, reason = chosen == "auto" and not is_on_gpu, f"backend={chosen!r} is set"
    if keeps_to_cpu():
        return "cpu", reason
    if is_optional and not _pays_to_move(load, CardFigures()):
        return "cpu", "the work would not repay a copy to a GPU"
    found = gpu.usable()
    if isinstance(found, gpu.Gpu):
        if not is_optional:
            return "cuda", "the data lies there" if is_on_gpu else reason
        if not (lack := gpu.why_no_kernels()):
            if _pays_to_move(load, card_figures()):
                return "cuda", "the work repays the copy"
            return "cpu", "the work would not repay a copy to this GPU"
        found = lack  # the plain form on CuPy would not repay the transfer
    if chosen == "cuda":
        raise found.error()
    if found.fixable:
        _warn_once(found.reason)
    return "cpu", found.reason


@contextmanager
def chosen_backend(
    n_bytes: int, work: float, gpu_data: Array | None, is_float64: bool = False
) -> Iterator[str]:
    """Yield the back end for a call that spends `work` multiply-adds on each cell of its data."""
    backend, _ = choose_backend(Load(n_bytes, work, is_float64=is_float64), gpu_data is not None)
    if backend == "cpu" and is_unmanaged_worker():
        with single_threaded_blas():
            yield backend
    else:
        yield backend


@contextmanager
def placed(X: Matrix, work: float = 1) -> Iterator[Matrix]:
    """Yield X on the chosen back end.

    Host data too large for the GPU stays, and ops stream it. If it is sparse, the CPU takes it.
    """
    with chosen_backend(
        X.nbytes, work, X if X.is_on_gpu else None, X.dtype.itemsize == 8
    ) as backend:
        if backend == X.backend:
            yield X
        elif X.is_sparse:
            is_moved = backend == "cpu" or fits_on_gpu(3 * X.nbytes)
            yield cast(Matrix, cast("SparseMatrix", X).on(backend)) if is_moved else X
        elif backend == "cpu":
            yield replace(X, data=to_host(X.data), backend=backend)
        else:
            yield replace(X, data=_uploaded_if_it_fits(X), backend=backend)


def _uploaded_if_it_fits(X: Matrix) -> Array:
    if fits_on_gpu(X.nbytes):
        with suppress(MemoryError):
            return upload(X)
    return X.data
