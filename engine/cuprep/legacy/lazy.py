import functools
from collections.abc import Callable
from typing import Any

from cuprep.base.estimator import by_partition
from cuprep.data import is_dask
from cuprep.legacy.atomic import replace_method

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
        X: Any = arguments[0] if arguments else options.get("X")
        # With no row-by-row method to follow the fit, `fit_predict` must take Dask by itself.
        if not (is_dask(X) and hasattr(self, AFTER_FIT.get(name, name))):
            return method(self, *arguments, **options)
        if name not in AFTER_FIT:
            return by_partition(self, name, *arguments, **options)
        return by_partition(self.fit(*arguments, **options), AFTER_FIT[name], X)

    return call
