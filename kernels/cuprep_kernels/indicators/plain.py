import numpy as np

from cuprep_kernels.indicators import Compressed
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks


def mark(
    codes: Array, bases: Array, one: np.unsignedinteger, down: int, across: int, out: Array
) -> None:
    for rows in in_blocks(codes.shape[1], len(codes), backend_of(codes)):
        j, i = namespace(codes).nonzero(block := codes[:, rows])
        out[(rows.start + i) * down + (bases[j] + block[j, i]) * across] = one


def compressed(codes: Array, bases: Array, dtype: np.dtype, index: type) -> Compressed:
    xp, is_set = namespace(codes), codes.T != 0
    indices = (codes.T + bases.astype(index))[is_set]
    starts = xp.zeros(codes.shape[1] + 1, index)
    starts[1:] = is_set.sum(axis=1).cumsum()
    return xp.ones(len(indices), dtype), indices, starts
