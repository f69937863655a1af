import numpy as np

from cuprep_kernels.affine import Ends
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store


def _checked(values: Array, out: Array) -> Flag:
    store(values, out)
    return namespace(out).isinf(out).any()


def snap(values: Array, ends: Ends | None) -> Array:
    """Move values onto the ends, in place."""
    if ends is not None:
        is_low = (ends.low_start <= values) & (values <= ends.low_stop)
        values[(ends.high_start <= values) & (values <= ends.high_stop)] = ends.high
        values[is_low] = ends.low
    return values


def fill(chunk: Matrix, line: Array, out: Array, ends: Ends | None) -> Flag:
    centre, scale, offset, *fills = line
    values = chunk.cells.astype(np.float64)
    if fills:
        values = chunk.xp.where(values == values, values, fills[0])
    if centre.any():  # each step is a pass, and few callers need all three
        values -= centre
    values *= scale
    if offset.any():
        values += offset
    return _checked(snap(values, ends), out)


def divide(chunk: Matrix, line: Array, out: Array) -> Flag:
    return _checked((chunk.cells - line[0]) / line[1] + line[2], out)
