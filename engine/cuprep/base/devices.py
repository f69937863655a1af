"""Runs a public call on the GPU that holds its data. No code inside a call enters a GPU."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cuprep.base.misspelt import require_known
from cuprep_kernels.runtime.calls import call_with

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def on_device(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Return the function or method, made to run with the GPU of its arguments current."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        require_known(function, options, function.__name__)
        with call_with((*arguments, *options.values())):
            return function(*arguments, **options)

    return call
