"""cuDF frames are read as pandas', and the frames in their results go back to cuDF."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from typing import TypeVar, cast

from cuprep.data.types import Container

Function = TypeVar("Function", bound=Callable[..., object])


def is_cudf(data: object) -> bool:
    cudf = sys.modules.get("cudf")
    return cudf is not None and isinstance(data, (cudf.DataFrame, cudf.Series))


def as_pandas(data: Container) -> Container:
    """Integers with nulls stay integers, which cuDF's own conversion would make floats."""
    if data.ndim == 1:
        return data.to_pandas(nullable=_has_null_integers(data))
    frame = data.to_pandas()
    for j, name in enumerate(frame.columns):
        if _has_null_integers(column := data[name]):
            frame.isetitem(j, as_pandas(column).array)
    return frame


def _has_null_integers(column: Container) -> bool:
    return getattr(column.dtype, "kind", "O") in "iub" and bool(column.null_count)


def in_container_of(given: object, result: Container) -> Container:
    """The result, with its pandas frames as cuDF's if that is what was given."""
    if not is_cudf(given):
        return result
    if dataclasses.is_dataclass(result) and not isinstance(result, type):
        return dataclasses.replace(
            result, **{k: in_container_of(given, v) for k, v in vars(result).items()}
        )
    pandas = sys.modules["pandas"]
    if not isinstance(result, (pandas.DataFrame, pandas.Series)):
        return result
    try:
        return sys.modules["cudf"].from_pandas(result)
    except (TypeError, ValueError):  # cuDF has no column that holds both numbers and text
        return result


def giving_cudf(function: Function) -> Function:
    """For a function or method whose result, or pair `(X, y)`, follows its first table."""
    signature = inspect.signature(function)
    first = next(name for name in signature.parameters if name != "self")

    @functools.wraps(function)
    def call(*arguments: object, **options: object) -> Container:
        result = function(*arguments, **options)
        if "cudf" not in sys.modules:
            return result
        given = signature.bind(*arguments, **options).arguments
        if type(result) is tuple:
            X, y = result[:2]
            return in_container_of(given[first], X), in_container_of(given.get("y"), y)
        is_chosen = getattr(given.get("self"), "_chosen_library", lambda: None)()
        return result if is_chosen else in_container_of(given[first], result)

    return cast(Function, call)
