"""Binary search in a batch of sorted columns."""

from types import ModuleType
from typing import Literal

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op

Side = Literal["left", "right"]


def search_rows(ordered: Array, probes: list[np.ndarray], side: Side) -> Array:
    """Join each row's `searchsorted` for its own probes, which are of the rows' type."""
    xp = namespace(ordered)
    if len(ordered) == 1:
        return xp.searchsorted(ordered[0], xp.asarray(probes[0]), side)
    return _search_rows(ordered, probes, side)


@op
def _search_rows(
    kernels: ModuleType, ordered: Array, probes: list[np.ndarray], side: Side
) -> Array:
    return kernels.search_rows(ordered, probes, side)
