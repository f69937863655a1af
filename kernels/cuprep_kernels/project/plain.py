from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix


def can_fuse(X: Matrix, n_outputs: int) -> bool:
    return False


def multiply(tile: Array, weights: Array, offset: Array | None, out: Array) -> Array:
    xp, product = namespace(out), tile @ weights
    out[...] = product if offset is None else product + xp.asarray(offset)
    return ~xp.isfinite(out).all()


def first_largest(scores: Array, out: Array) -> None:
    out[...] = scores.argmax(axis=0)
