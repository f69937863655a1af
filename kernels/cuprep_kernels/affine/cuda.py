import math

import numpy as np

from cuprep_kernels.affine import Ends, mapped, or_fill, snapped
from cuprep_kernels.affine.split import FILLED, ROOT, SCALE
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.cell_map import cell_mapper, launch_map
from cuprep_kernels.runtime.cells import Share
from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pairs import gap_from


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


@gpu_helper
def _split_line(column: int, parts: Array, ends: Ends | None) -> tuple:
    own = parts[:, column]
    root, scale = (own[ROOT], own[ROOT + 1], own[ROOT + 2]), (own[SCALE], own[SCALE + 1])
    return root, scale, own[FILLED], ends


@gpu_helper
def _split_result(
    x: float, row: int, root: tuple, scale: tuple, filled: float, ends: Ends | None
) -> float:
    gap, lost = gap_from(x, root)
    rest = fused_multiply_add(lost, scale[0], gap * scale[1])
    result = fused_multiply_add(gap, scale[0], rest + np.float32(0))  # so a zero has no sign
    result = result if math.isfinite(rest) else gap * scale[0]
    if math.isinf(x):  # which must not be clipped, as a result that overflows float32 is
        return result
    return snapped(result if x == x else filled, ends)


_map_split_cells = cell_mapper(_split_line, _split_result)


@gpu_kernel
def _map_split(X: Array, share: Share, out: Array, infinite: Array, parts: Array) -> None:
    _map_split_cells(X, share, out, infinite, (parts, None))


@gpu_kernel
def _map_split_to_ends(
    X: Array, share: Share, out: Array, infinite: Array, parts: Array, ends: Ends
) -> None:
    _map_split_cells(X, share, out, infinite, (parts, ends))


def fill(chunk: Matrix, line: Array, out: Array, ends: Ends | None) -> Array:
    if line.dtype == np.float32:
        if ends is None:
            return launch_map(_map_split, chunk, out, line)
        with np.errstate(over="ignore"):
            ends = Ends._make(np.array(ends).astype(np.float32))
        return launch_map(_map_split_to_ends, chunk, out, line, ends)
    if ends is None:
        return launch_map(_map, chunk, out, line)
    return launch_map(_map_to_ends, chunk, out, line, ends)


def divide(chunk: Matrix, line: Array, out: Array) -> Array:
    return launch_map(_divide, chunk, out, line)
