"""Fitting is all or nothing: after an error or Ctrl-C, the estimator is as it was."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from sklearn.utils.metaestimators import available_if

FITTING = ("fit", "fit_transform", "fit_predict", "fit_resample", "partial_fit")


def make_atomic(cls: type) -> None:
    """Wrap the class's own fitting methods, and those that no base class has wrapped."""
    for name in FITTING:
        method = getattr(cls, name, None)
        if method is None or (name not in vars(cls) and hasattr(method, "_is_atomic")):
            continue
        method = _passing_over_no_rows(method) if name == "partial_fit" else method
        replace_method(cls, name, _atomic(method))


def replace_method(cls: type, name: str, method: Callable[..., Any]) -> None:
    """One that exists only for some arguments, under `available_if`, stays so."""
    declared = inspect.getattr_static(cls, name)
    if not inspect.isfunction(declared):
        method = available_if(functools.partial(declared.__get__, owner=cls))(method)
    setattr(cls, name, method)


def _atomic(method: Callable[..., Any]) -> Callable[..., Any]:
    """A shallow copy is enough, because a fit replaces attributes and never writes into them."""

    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        before = self.__dict__.copy()
        try:
            return method(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    vars(call)["_is_atomic"] = True
    return call


def _passing_over_no_rows(partial_fit: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(partial_fit)
    def call(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        n_rows = len(X) if isinstance(X, list | tuple) else [*getattr(X, "shape", ()), None][0]
        if isinstance(n_rows, int) and not n_rows:
            self._check_arguments()
            return self
        return partial_fit(self, X, *arguments, **options)

    return call
