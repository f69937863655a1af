"""Reading a Dask array whose blocks are sparse matrices, as a lazy one-hot result is."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from cuprep.tables import is_dask
from cuprep.transformation.indicator_tables import is_sparse
from cuprep_kernels.runtime.partitions import as_task

Class = TypeVar("Class")


def inverts_sparse_blocks(cls: Class) -> Class:
    """Let a class's lazy `inverse_transform` take such an array. No block is made dense."""
    owner: Any = cls
    method = owner.inverse_transform

    @functools.wraps(method)
    def inverse_transform(self: Any, X: Any) -> Any:
        if not (is_dask(X) and is_sparse(X._meta)):
            return method(self, X)
        empty = self._example_result("inverse_transform", np.ones((1, X.shape[1]), X.dtype))[:0]
        task = as_task(functools.partial(_on_block, copy.copy(self).inverse_transform, empty))
        X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
        return X.map_blocks(task, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)

    owner.inverse_transform = inverse_transform
    return cls


def _on_block(function: Callable[[Any], Any], empty: np.ndarray, block: Any) -> np.ndarray:
    return function(block).astype(empty.dtype, copy=False) if block.shape[0] else empty
