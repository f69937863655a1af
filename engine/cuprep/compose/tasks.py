"""One call of one step: its data, its errors, and the undoing of a fit that fails."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from cuprep.base.estimator import Estimator
from cuprep.base.pickles import Versioned
from cuprep.data.foreign import for_estimator
from cuprep.data.types import Container

Step = Any  # scikit-learn's estimators share methods, and no base class
Routed = Mapping[str, Mapping[str, object]]  # keyword arguments, by the method that takes them


def is_sampler(step: Step) -> bool:
    return hasattr(step, "fit_resample")


class Task(NamedTuple):
    """A step, and the method of it that the job needs."""

    name: str
    step: Step
    method: str
    params: Routed

    @property
    def is_fit(self) -> bool:
        return self.method.startswith("fit")

    @property
    def has_params(self) -> bool:
        return any(self.params.values())

    def run(self, X: Container, y: Container) -> tuple[Container, Container]:
        """Return the method's result, and the `y` for the next step."""
        step, method, given = self.step, self.method, y
        if not isinstance(step, Versioned):
            X, given = for_estimator(step, X), for_estimator(step, y)
        if method == "fit_resample":
            X, y = step.fit_resample(X, given, **self.params.get("fit", {}))
            return X, y
        if method == "fit_transform" and not hasattr(step, method):
            step.fit(X, given, **self.params.get("fit", {}))
            method = "transform"
        data = (X, given) if method.startswith("fit") or method == "score" else (X,)
        return getattr(step, method)(*data, **self.params.get(method, {})), y


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a step's name into any error, whose type stays as it is."""
    try:
        yield
    except Exception as error:
        if error.args == (str(error),):
            error.args = (f"step {name!r}: {error}",)
        else:
            error.add_note(f"in step {name!r}")
        raise


@contextmanager
def all_or_nothing(owner: BaseEstimator, steps: Iterable[Step]) -> Iterator[None]:
    """After an error or Ctrl-C, put back the owner, its steps and every estimator inside them."""
    before = [(owner, vars(owner).copy())]
    for step in steps:
        has_parts = hasattr(step, "get_params") and not isinstance(step, Estimator)
        for each in [step, *(step.get_params(deep=True).values() if has_parts else ())]:
            if hasattr(each, "fit") and hasattr(each, "__dict__") and not isinstance(each, type):
                writes_in_place = getattr(each, "warm_start", False) is True
                before.append((each, (copy.deepcopy if writes_in_place else dict)(vars(each))))
    try:
        yield
    except BaseException:
        for estimator, state in before:
            estimator.__dict__ = state
        raise
