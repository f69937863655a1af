import math

from cuprep_kernels.fill.plain import count as count
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix


@gpu_helper
def _choices(column: int, values: Array, groups: Array | None) -> tuple:
    return values[:, column], groups


@gpu_helper
def _filled(x: float, row: int, choices: Array, groups: Array | None) -> float:
    if math.isnan(x):
        x = choices[0] if groups is None else choices[groups[row]]
    return x


_fill_cells = cell_mapper(_choices, _filled)


@gpu_kernel
def _fill(X: Array, share: Share, out: Array, infinite: Array, values: Array) -> None:
    _fill_cells(X, share, out, infinite, (values, None))


@gpu_kernel
def _fill_by_group(
    X: Array, share: Share, out: Array, infinite: Array, values: Array, groups: Array
) -> None:
    _fill_cells(X, share, out, infinite, (values, groups))


def fill(chunk: Matrix, line: Array, out: Array) -> Array:
    return launch_map(_fill, chunk, out, line[None])


def fill_by_group(chunk: Matrix, values: Array, groups: Array, out: Array) -> Array:
    return launch_map(_fill_by_group, chunk, out, values, groups)
