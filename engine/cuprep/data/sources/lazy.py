"""A fitted estimator's methods on a Dask collection: partition by partition, and lazily."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import sklearn

from cuprep.atomic import replace_method
from cuprep.data import as_column, cells, is_dask
from cuprep.data.sources.row_order import shuffles_in, unmatched_rows_error
from cuprep_kernels.runtime.partitions import as_task

ROW_BY_ROW = (
    "transform",
    "inverse_transform",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
)
AFTER_FIT = {"fit_transform": "transform", "fit_predict": "predict"}


def make_lazy(cls: type) -> None:
    """Wrap the methods from outside, where scikit-learn's `set_output` cannot collect a result."""
    for name in (*ROW_BY_ROW, *AFTER_FIT):
        if hasattr(cls, name) and hasattr(cls, AFTER_FIT.get(name, name)):
            replace_method(cls, name, _lazy(getattr(cls, name), name))


def _lazy(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        X = arguments[0] if arguments else options.get("X")
        # With no row-by-row method to follow the fit, `fit_predict` must take Dask by itself.
        if not (is_dask(X) and hasattr(self, AFTER_FIT.get(name, name))):
            return method(self, *arguments, **options)
        if name not in AFTER_FIT:
            return by_partition(self, name, *arguments, **options)
        return by_partition(self.fit(*arguments, **options), AFTER_FIT[name], X)

    return call


def by_partition(fitted: Any, name: str, X: Any, *arguments: Any, **options: Any) -> Any:
    """Nothing is computed, and fitting the estimator again does not change the result."""
    from cuprep.data.sources.dask import DaskTable

    table = DaskTable(X)
    example = fitted._example_result(name, table.example.native)
    method, output = getattr(copy.copy(fitted), name), sklearn.get_config()["transform_output"]

    def on_rows(part: Any) -> Any:
        with sklearn.config_context(transform_output=output):  # a worker has its own setting
            return method(part, *arguments, **options)

    return mapped(table, on_rows, example)


def mapped(table: Any, function: Callable[[Any], Any], example: Any) -> Any:
    """`function` of each partition, which gives as many rows, in the example's types."""
    is_frame = hasattr(example, "iloc")
    if not is_frame and not hasattr(example, "dtype"):
        raise TypeError(f"Dask cannot hold a {type(example).__name__}: leave set_output unset")
    empty = example.iloc[:0] if is_frame else example[:0]
    task, X = as_task(functools.partial(_conformed, function, empty)), table.native
    if table.is_frame:
        result = X.map_partitions(task, meta=empty, enforce_metadata=False)
        if not is_frame and shuffles_in(result.dask):
            raise unmatched_rows_error("the result, an array with no index,")
        return result
    if is_frame:
        raise TypeError("a Dask array gives a Dask array: leave set_output unset")
    if example.ndim == 1:
        return X.map_blocks(task, drop_axis=1, meta=empty)
    return X.map_blocks(task, chunks=(X.chunks[0], example.shape[1:]), meta=empty)


def _conformed(function: Callable[[Any], Any], empty: Any, part: Any) -> Any:
    if not part.shape[0]:
        return empty.copy()
    result = function(part)
    if not hasattr(result, "iloc"):
        if empty.dtype.kind == "f" and result.dtype.kind in "iu":
            _require_unrounded(result, "X")
        return result.astype(empty.dtype, copy=False)
    if result.ndim == 1:
        return _widened(result, empty.dtype)
    if (types := list(empty.dtypes)) == list(result.dtypes):
        return result
    whole = type(result)({j: _widened(result.iloc[:, j], dtype) for j, dtype in enumerate(types)})
    whole.columns = result.columns
    return whole


def _widened(column: Any, dtype: Any) -> Any:
    """In the declared type, unless that would lose cells: Dask only guesses at some types."""
    if column.dtype == dtype or "category" in (str(dtype), str(column.dtype)):
        return column
    if dtype.kind == "f" and column.dtype.kind in "iu":
        _require_unrounded(as_column(column, "X").values(0), f"column {column.name!r}")
    try:
        converted = column.astype(dtype)
        return converted if converted.astype(column.dtype).equals(column) else column
    except (TypeError, ValueError):
        return column


def _require_unrounded(integers: Any, label: str) -> None:
    """Left as integers, they would be rounded when Dask joins them to a partition of floats."""
    if not cells.fits_float(integers):
        raise ValueError(
            f"{label} has integers past 2**53, which the result's floats would round: fit on a "
            "Dask collection that has such integers, or convert them to floats first"
        )
