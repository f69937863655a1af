import numpy as np

from cuprep_kernels.grouped import counts_of
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks


def count(codes: Array, pairs: Array, shape: tuple[int, int, int]) -> Array:
    xp, backend, size = namespace(codes), backend_of(codes), shape[1] * shape[2]
    out = xp.zeros((len(pairs), size), np.int64)
    for some in in_blocks(len(pairs), max(codes.shape[1], size), backend):
        left, right, tables = pairs[some, 0], pairs[some, 1], out[some].reshape(-1)
        corners = xp.arange(0, len(tables), size)[:, None]
        for rows in in_blocks(codes.shape[1], len(left), backend):
            cells = corners + codes[left, rows].astype(np.int64) * shape[2] + codes[right, rows]
            tables += counts_of(cells.ravel(), len(tables))
    return out.reshape(shape)


def count_each(codes: Array, columns: list[int], size: int) -> Array:
    return namespace(codes).stack([counts_of(codes[j], size) for j in columns])
