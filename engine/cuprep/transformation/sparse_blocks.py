"""Dask arrays whose blocks are sparse matrices, as a lazy one-hot result is."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from cuprep.data import is_dask
from cuprep.transformation.indicator_tables import is_sparse
from cuprep_kernels.runtime.partitions import as_task

Class = TypeVar("Class")
Method = Callable[..., Any]


def with_sparse_blocks(cls: Class) -> Class:
    """Let a class's lazy methods give and take such arrays. No block is made dense."""
    wrappers = {"transform": _giving, "fit_transform": _giving, "inverse_transform": _taking}
    for name, wrapper in wrappers.items():
        method = getattr(cls, name)
        setattr(cls, name, functools.wraps(method)(wrapper(method)))
    return cls


def _giving(method: Method) -> Method:
    """Dask takes any array that comes from a frame for a dense one."""

    def call(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        result = method(self, X, *arguments, **options)
        if not (is_dask(result) and self.sparse_output) or is_sparse(result._meta):
            return result
        meta = scipy.sparse.csr_matrix((0, 0), dtype=result.dtype)
        return type(result)(result.dask, result.name, result.chunks, meta=meta)

    return call


def _taking(method: Method) -> Method:
    def call(self: Any, X: Any) -> Any:
        if not (is_dask(X) and is_sparse(X._meta)):
            return method(self, X)
        empty = self._example_result("inverse_transform", np.ones((1, X.shape[1]), X.dtype))[:0]
        task = as_task(functools.partial(_on_block, copy.copy(self).inverse_transform, empty))
        X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
        return X.map_blocks(task, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)

    return call


def _on_block(function: Method, empty: np.ndarray, block: Any) -> np.ndarray:
    return function(block).astype(empty.dtype, copy=False) if block.shape[0] else empty.copy()
