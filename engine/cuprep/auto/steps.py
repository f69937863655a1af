"""Public estimators as steps of another, whose pickle holds only their plain state."""

from typing import Any

import cuprep
from cuprep.estimator import Estimator

Frozen = tuple[str, dict[str, Any]]


def frozen(step: Estimator) -> Frozen:
    return type(step).__name__, step.__getstate__()


def thawed(saved: Frozen) -> Any:
    name, state = saved
    step = getattr(cuprep, name)()
    step.__setstate__(state)
    return step
