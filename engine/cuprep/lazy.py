"""A fitted estimator's methods on a Dask collection: partition by partition, and lazily."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cuprep.tables import is_dask
from cuprep_kernels.runtime.partitions import as_task

ROW_BY_ROW = (
    "transform",
    "inverse_transform",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
)
AFTER_FIT = {"fit_transform": "transform", "fit_predict": "predict"}


def make_lazy(cls: type) -> None:
    """Wrap the methods from outside, where scikit-learn's `set_output` cannot collect a result."""
    for name in (*ROW_BY_ROW, *AFTER_FIT):
        if hasattr(cls, name) and hasattr(cls, AFTER_FIT.get(name, name)):
            setattr(cls, name, _lazy(getattr(cls, name), name))


def _lazy(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *arguments, **options)
        if name in AFTER_FIT:
            return by_partition(self.fit(X, *arguments, **options), AFTER_FIT[name], X)
        return by_partition(self, name, X)

    return call


def by_partition(fitted: Any, name: str, X: Any) -> Any:
    """Nothing is computed, and fitting the estimator again does not change the result."""
    from cuprep.tables.dask_table import DaskTable

    table = DaskTable(X)
    example = fitted._example_result(name, table.example.native)
    return mapped(table, getattr(copy.copy(fitted), name), example)


def mapped(table: Any, function: Callable[[Any], Any], example: Any) -> Any:
    """`function` of each partition, which gives as many rows, in the example's types."""
    is_frame = hasattr(example, "iloc")
    if not is_frame and not hasattr(example, "dtype"):
        raise TypeError(f"Dask cannot hold a {type(example).__name__}: leave set_output unset")
    empty = example.iloc[:0] if is_frame else example[:0]
    task, X = as_task(functools.partial(_conformed, function, empty)), table.native
    if table.is_frame:
        return X.map_partitions(task, meta=empty, enforce_metadata=False)
    if is_frame:
        raise TypeError("a Dask array gives a Dask array: leave set_output unset")
    if example.ndim == 1:
        return X.map_blocks(task, drop_axis=1, meta=empty)
    return X.map_blocks(task, chunks=(X.chunks[0], example.shape[1:]), meta=empty)


def _conformed(function: Callable[[Any], Any], empty: Any, part: Any) -> Any:
    if not len(part):
        return empty
    result = function(part)
    if not hasattr(result, "iloc"):
        return result.astype(empty.dtype, copy=False)
    return result if np.all(result.dtypes == empty.dtypes) else result.astype(empty.dtypes)
