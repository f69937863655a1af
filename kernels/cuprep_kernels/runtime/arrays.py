"""Helpers for code that is written once, for NumPy and CuPy arrays alike."""

from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from cuprep_kernels.runtime import gpu

Array: TypeAlias = Any  # NumPy's or CuPy's
Flag: TypeAlias = bool | Array  # a GPU gives a 0-d array, so that the host need not wait for it
_HOST_TYPES = np.ndarray, np.generic


def is_on_gpu(array: Array) -> bool:
    return not isinstance(array, _HOST_TYPES) and getattr(array, "is_on_gpu", True)


def namespace(array: Array) -> ModuleType:
    """Return the module whose functions take `array`."""
    return gpu.current().xp if is_on_gpu(array) else np


def backend_of(array: Array) -> str:
    return "cuda" if is_on_gpu(array) else "cpu"


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def spans(n: int, step: int) -> list[slice]:
    """Split `range(n)` into slices of length `step`, of which the last may be shorter."""
    return [slice(start, min(start + step, n)) for start in range(0, n, step)]


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view that no kernel can write to. It also spares Numba a second specialisation."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
