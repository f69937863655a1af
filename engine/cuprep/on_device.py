"""Runs each public call on the GPU that holds its data. No code inside a call enters a GPU."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cuprep_kernels.runtime.devices import device_for

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def on_device(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Return the function or method, made to run with the GPU of its arguments current."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with device_for((*arguments, *options.values())):
            return function(*arguments, **options)

    return call


def published(value: Callable[..., object]) -> Callable[..., object]:
    """Return a public function or estimator class, each of whose calls runs `on_device`."""
    if not inspect.isclass(value):
        function = on_device(value)
        function.__module__ = "cuprep"  # where a pickle finds it
        return function
    from cuprep.atomic import replace_method

    for name, method in inspect.getmembers(value, inspect.isfunction):
        if not name.startswith(("_", "get_", "set_")):
            replace_method(value, name, on_device(method))
    return value
