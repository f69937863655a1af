"""What steps cost, as they declare it, and the back end that `"auto"` takes from that."""

from collections.abc import Sequence, Sized
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Protocol

from cuprep.data.sources import Source
from cuprep_kernels.runtime.placement import Load, choose_backend
from cuprep_kernels.runtime.settings import config_context, setting

_FEW_CELLS = 2**14  # for which the estimate would be a large part of the call


class Costed(Protocol):
    """An estimator, as far as its cost goes."""

    @property
    def _is_host_bound(self) -> bool: ...

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float: ...

    def _n_passes(self, is_fit: bool) -> float: ...


def load_of(calls: Sequence[tuple[Costed, bool]], shape: Sequence[int], itemsize: int) -> Load:
    """Return what a GPU could take over of some steps, each with whether it is to be fitted."""
    n_rows, width = shape
    work = n_passes = 0.0
    for step, is_fit in calls:
        columns = getattr(step, "columns", None)
        is_listed = isinstance(columns, Sized) and not isinstance(columns, str)
        with suppress(ValueError, TypeError, AttributeError, ArithmeticError):  # the step will say
            n_read = min(len(columns), width) if is_listed else width  # type: ignore[arg-type]
            share = 0 if step._is_host_bound else n_read / width
            work += share * step._work(n_rows, n_read, is_fit)
            n_passes += share * step._n_passes(is_fit)
    return Load(n_rows * width * itemsize, work, n_passes, is_float64=itemsize == 8)


def placed_step(step: Costed, source: Source, is_fit: bool) -> AbstractContextManager[None]:
    """Send all of a lone step to the GPU, if its whole work repays the copy of a host table."""
    table = source.table
    if type(source) is not Source or setting("backend") != "auto" or table.gpu_data is not None:
        return nullcontext()
    if table.n_rows * table.n_columns < _FEW_CELLS or table.is_sparse:
        return nullcontext()
    itemsize = getattr(table.number_type, "itemsize", 4)
    backend, _ = choose_backend(load_of([(step, is_fit)], table.shape, itemsize), is_on_gpu=False)
    return config_context(backend="cuda") if backend == "cuda" else nullcontext()
