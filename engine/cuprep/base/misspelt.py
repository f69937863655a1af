"""Python's errors for wrong arguments, made to name what the user called and what they meant."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from cuprep.messages import did_you_mean

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@functools.cache
def _keywords(function: Callable[..., object]) -> frozenset[str] | None:
    """Return the names that a function takes, or None if it takes any."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    return frozenset(each.name for each in parameters) - {"self"}


def require_known(function: Callable[..., object], keywords: Iterable[str], called: str) -> None:
    """Refuse a keyword that the function lacks. `called` is what the user wrote."""
    for name in keywords:
        if (known := _keywords(function)) is not None and name not in known:
            hint = did_you_mean(name, known)
            raise TypeError(f"{called}() got an unexpected keyword argument {name!r}{hint}")


def named(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a base class's method name the user's class, if it is given a wrong keyword."""

    @functools.wraps(method)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if options:
            require_known(method, options, f"{type(arguments[0]).__name__}.{method.__name__}")
        return method(*arguments, **options)

    return call
