from cuprep_kernels.affine import Ends
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix


def _store(values: Array, out: Array) -> Flag:
    out[...] = values
    return namespace(out).isinf(out).any()


def fill(chunk: Matrix, line: Array, out: Array, ends: Ends | None) -> Flag:
    values = chunk.cells - line[0]
    values *= line[1]
    values += line[2]
    if ends is not None:
        is_low = (ends.low_start <= values) & (values <= ends.low_stop)
        values[(ends.high_start <= values) & (values <= ends.high_stop)] = ends.high
        values[is_low] = ends.low
    return _store(values, out)


def divide(chunk: Matrix, line: Array, out: Array) -> Flag:
    return _store((chunk.cells - line[0]) / line[1] + line[2], out)
