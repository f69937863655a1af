import numpy as np

from cuprep_kernels.grouped import counts_of, sums_by_group
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.scatter.pairwise import N_FIELDS


def gram(tile: Array) -> Array:
    wide = tile.astype(np.float64, copy=False)
    return wide.T @ wide


def padded_zeros(X: Matrix, dtype: np.dtype) -> Array:
    """Return zeros of X's shape. BLAS needs no padding."""
    return X.xp.zeros(X.shape, dtype)


def gram_times(rows: Array, vectors: Array) -> Array:
    return (vectors @ rows.T) @ rows


def pair_sums(columns: Array, pairs: Array, centres: Array) -> Array:
    xp = namespace(columns)
    out = xp.empty((len(pairs), N_FIELDS))
    for some in in_blocks(len(pairs), 2 * columns.shape[1], backend_of(columns)):
        sides = columns[pairs[some]]
        is_shared = ~xp.isnan(sides).any(axis=1, keepdims=True)
        gaps = xp.where(is_shared, sides - centres[some, :, None], 0.0)
        out[some, :2], out[some, 2:4] = gaps.sum(axis=2), (gaps * gaps).sum(axis=2)
        out[some, 4] = (gaps[:, 0] * gaps[:, 1]).sum(axis=1)
        out[some, 5:7] = xp.where(is_shared, -sides, -np.inf).max(axis=2)
        out[some, 7:] = xp.where(is_shared, sides, -np.inf).max(axis=2)
    return out


def class_members(codes: Array, n_classes: int) -> tuple[Array, Array]:
    """Return the size of each class, and its last row."""
    xp = namespace(codes)
    members = xp.zeros(n_classes, np.int32)
    xp.maximum.at(members, codes, xp.arange(len(codes), dtype=np.int32))
    return counts_of(codes, n_classes), members


def class_sums(X: Matrix, codes: Array, anchors: Array) -> tuple[Array, Array]:
    """Return each class's total and the sums of products, both of the rows less their anchors."""

    def partial(rows: slice, chunk: Matrix) -> tuple[Array, Array]:
        gaps = chunk.cells - anchors[codes[rows]]
        return sums_by_group(gaps, codes[rows], len(anchors)), gram(gaps)

    return fold_rows(partial, lambda a, b: (a[0] + b[0], a[1] + b[1]), X, tiled=True)
