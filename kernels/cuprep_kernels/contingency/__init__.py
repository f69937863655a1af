"""Joint counts of pairs of coded columns."""

from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import costly_op, op


@costly_op(lambda codes, pairs, shape: 5e-9 * len(pairs) * codes.shape[1])
def contingency(
    kernels: ModuleType, codes: Array, pairs: np.ndarray, shape: tuple[int, int]
) -> Array:
    """Return an int64 table of `shape` for each pair of rows of `codes`, which are as in `Coded`.

    Cells with a missing side are left out.
    """
    pairs = namespace(codes).asarray(np.ascontiguousarray(pairs, np.int64))
    return kernels.count(codes, pairs, (len(pairs), shape[0] + 1, shape[1] + 1))[:, 1:, 1:]


@op
def level_counts(kernels: ModuleType, codes: Array, columns: list[int], n_levels: int) -> Array:
    """Count the cells with each code from 0 to `n_levels`, in these rows of `codes`."""
    return kernels.count_each(codes, columns, n_levels + 1)
