import numpy as np

from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store, unflushed


def can_fuse(X: Matrix, n_outputs: int) -> bool:
    return X.unmapped()[1] is None


def fused(chunk: Matrix, line: Array, weights: Array, out: Array) -> Flag:
    """Write `(chunk - centre) @ weights`. The line's offset makes up for the centre's rounding."""
    (centre, _, offset), weights = unflushed(line), unflushed(weights)
    product = (chunk.cells - centre) @ weights
    store(product if line.dtype == np.float64 else product + offset @ weights, out)
    return ~chunk.xp.isfinite(out).all()


def multiply(tile: Array, weights: Array, offset: Array | None, out: Array) -> Array:
    xp, product = namespace(out), tile @ weights
    out[...] = product if offset is None else product + xp.asarray(offset)
    return ~xp.isfinite(out).all()


def first_largest(scores: Array, out: Array) -> None:
    out[...] = scores.argmax(axis=0)
