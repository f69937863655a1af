"""What a public call takes from its arguments: the GPU to use, and the size of the job."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.forms import working_on
from cuprep_kernels.runtime.settings import keeps_to_cpu, setting

_DLPACK_CUDA = (2, 13)  # device memory and managed memory
_MOST_MEMBERS = 64  # a longer list holds the rows of one table, and not tables


def device_of(value: object) -> int | None:
    """Return the number of the GPU that holds an array of any library, or else None."""
    locate = getattr(type(value), "__dlpack_device__", None)
    if locate is None:
        return None
    try:
        kind, number = locate(value)
    except (TypeError, ValueError):  # Arrow's answer for text and for nulls
        return None
    return int(number) if kind in _DLPACK_CUDA else None


def _arrays_in(value: object) -> Iterable[object]:
    if isinstance(value, (list, tuple, dict)):
        return islice(value.values() if isinstance(value, dict) else value, _MOST_MEMBERS)
    return (getattr(value, "data", None) if hasattr(type(value), "tocsr") else value,)


def _n_cells(value: object) -> int:
    """Return the size of an array or a frame. A Dask task counts its own partition."""
    is_lazy = hasattr(type(value), "__dask_graph__") or hasattr(type(value), "sql_query")
    shape = None if is_lazy else getattr(value, "shape", None)
    return math.prod(shape) if type(shape) is tuple else 0


@contextmanager
def call_with(arguments: Iterable[object]) -> Iterator[None]:
    """Make the arguments' GPU current, or else the one in the settings, and note their size."""
    arrays = [array for value in arguments if value is not None for array in _arrays_in(value)]
    with _device_for(arrays), working_on(max(map(_n_cells, arrays), default=0)):
        yield


def _device_for(arrays: list[object]) -> AbstractContextManager[object]:
    numbers = {device_of(array) for array in arrays if type(array) is not np.ndarray}
    numbers.discard(None)
    if len(numbers) > 1:
        listed = " and ".join(sorted(map(str, numbers)))
        raise ValueError(f"the arguments lie on GPUs {listed}: move them all to one")
    if numbers:
        return gpu.current().xp.cuda.Device(numbers.pop())
    chosen = setting("device")
    if chosen is None or keeps_to_cpu() or isinstance(gpu.probe(), gpu.NoGpu):
        return nullcontext()
    return gpu.current().xp.cuda.Device(chosen)
