from cuprep_kernels.affine import Ends, mapped, or_fill, snapped
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix


@gpu_helper
def _line(column: int, lines: Array, ends: Ends | None, divides: bool | None) -> tuple:
    fill = lines[-1, column], len(lines) > 3
    return fill, (lines[0, column], lines[1, column], lines[2, column], divides), ends


@gpu_helper
def _result(x: float, row: int, fill: tuple, line: tuple, ends: Ends | None) -> float:
    return snapped(mapped(or_fill(x, *fill), *line), ends)


_map_cells = cell_mapper(_line, _result)


@gpu_kernel
def _map(X: Array, share: Share, out: Array, infinite: Array, lines: Array) -> None:
    _map_cells(X, share, out, infinite, (lines, None, None))


@gpu_kernel
def _divide(X: Array, share: Share, out: Array, infinite: Array, lines: Array) -> None:
    _map_cells(X, share, out, infinite, (lines, None, True))


@gpu_kernel
def _map_to_ends(
    X: Array, share: Share, out: Array, infinite: Array, lines: Array, ends: Ends
) -> None:
    _map_cells(X, share, out, infinite, (lines, ends, None))


def fill(chunk: Matrix, line: Array, out: Array, ends: Ends | None) -> Array:
    if ends is None:
        return launch_map(_map, chunk, out, line)
    return launch_map(_map_to_ends, chunk, out, line, ends)


def divide(chunk: Matrix, line: Array, out: Array) -> Array:
    return launch_map(_divide, chunk, out, line)
