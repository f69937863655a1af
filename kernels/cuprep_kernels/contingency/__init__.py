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
def level_counts(kernels: ModuleType, codes: Array, n_levels: int) -> Array:
    """Count the rows at each of a column's few levels.

    The column's two halves are counted as a pair, which halves the work.
    """
    xp, half, size = namespace(codes), len(codes) // 2, n_levels + 1
    counts = (xp.arange(size) == codes[-1]).astype(np.int64) * (len(codes) % 2)
    if half:
        pair = xp.asarray(np.array([[0, 1]], np.int64))
        table = kernels.count(codes[: 2 * half].reshape(2, half), pair, (1, size, size))[0]
        counts += table.sum(axis=0) + table.sum(axis=1)
    return counts[1:]
