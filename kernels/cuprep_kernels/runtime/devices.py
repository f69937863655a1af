"""Makes the right GPU current, on a machine that has several."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.settings import setting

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


def device_for(arguments: Iterable[object]) -> AbstractContextManager[object]:
    """Return a block in which the arguments' GPU is current, or else the one in the settings."""
    given = (value for value in arguments if value is not None and type(value) is not np.ndarray)
    numbers = {device_of(array) for value in given for array in _arrays_in(value)}
    numbers.discard(None)
    if len(numbers) > 1:
        listed = " and ".join(sorted(map(str, numbers)))
        raise ValueError(f"the arguments lie on GPUs {listed}: move them all to one")
    if numbers:
        return gpu.current().xp.cuda.Device(numbers.pop())
    chosen = setting("device")
    if chosen is None or setting("backend") == "cpu" or isinstance(gpu.probe(), gpu.NoGpu):
        return nullcontext()
    return gpu.current().xp.cuda.Device(chosen)
