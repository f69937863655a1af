"""Reading any contender's tables, whichever library they come from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.harness.libraries import cp


def library(table: Any) -> str:
    return type(table).__module__.partition(".")[0]


def namespace(array: Any) -> Any:
    return cp if library(array) == "cupy" else np


def as_array(table: Any) -> Any:
    """A CuPy array if the table is on the GPU, else a NumPy array."""
    if library(table) == "torch":
        return cp.from_dlpack(table)
    return table if library(table) == "cupy" else np.asarray(table)


def to_host(table: Any) -> np.ndarray:
    array = as_array(table)
    return array.get() if library(array) == "cupy" else array


def columns(table: Any) -> list[Any]:
    if hasattr(table, "columns"):
        return [table[name] for name in table.columns]
    return list(table.T)


def blocks(X: Any, cells: int = 2**23) -> Iterator[Any]:
    """Views of consecutive rows, about `cells` cells each."""
    rows = max(cells // X.shape[1], 1)
    return (X[start : start + rows] for start in range(0, len(X), rows))


def size_in_bytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(size_in_bytes, value))
    if library(value) == "scipy":
        return size_in_bytes((value.data, value.indices, value.indptr))
    if library(value) == "pandas":
        return int(np.sum(value.memory_usage()))
    if library(value) == "polars":
        return int(value.estimated_size())
    return int(getattr(value, "nbytes", 0))
