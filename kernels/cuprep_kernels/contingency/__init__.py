"""Joint counts of pairs of coded columns."""

from typing import Any

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op


@op
def contingency(kernels: Any, codes: Array, pairs: np.ndarray, shape: tuple[int, int]) -> Array:
    """An int64 table of `shape` for each pair of rows of `codes`, which are as in `Coded`.

    Cells with a missing side are left out.
    """
    pairs = namespace(codes).asarray(np.ascontiguousarray(pairs, np.int64))
    return kernels.count(codes, pairs, (len(pairs), shape[0] + 1, shape[1] + 1))[:, 1:, 1:]
