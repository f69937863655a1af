from cuprep_kernels.runtime.arrays import Array, Flag
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store, unflushed


def fill(chunk: Matrix, line: Array, out: Array) -> Flag:
    xp, cells = chunk.xp, chunk.cells
    store(xp.where(xp.isnan(cells), unflushed(line), cells), out)
    return xp.isinf(out).any()


def fill_by_group(chunk: Matrix, values: Array, groups: Array, out: Array) -> Flag:
    return fill(chunk, values[groups], out)


def count(chunk: Matrix, out: Array) -> None:
    out[...] = chunk.xp.isnan(chunk.data if chunk.is_on_gpu else chunk.cells).sum(axis=1)
