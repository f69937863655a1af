import numpy as np

from cuprep_kernels.affine import Ends, mapped, or_fill, snapped
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array
from cuprep_kernels.runtime.simd import aligned_rows

_BLOCK, _DEPTH = 1024, 16  # so many columns' coefficients stay in the cache, for so many rows


def repeated(line: np.ndarray, runs: Runs) -> np.ndarray:
    """Return the coefficients for `map_run`. A row-major table's are repeated to fill a period."""
    if runs.width == 1 or runs.width == runs.period > _BLOCK:
        return np.ascontiguousarray(line)
    out = aligned_rows(len(line), runs.period, line.dtype)
    out.reshape(len(line), -1, runs.width)[...] = line[:, None]
    return out


@cpu_helper
def map_run(
    values: np.ndarray,
    r: int,
    width: int,
    line: np.ndarray,
    out: np.ndarray,
    ends: Ends | None,
    divides: bool | None = None,
) -> bool:
    """Map whole rows of run `r` into `out`. Returns whether any result is infinite."""
    centre, scale, offset, fill = line[0], line[1], line[2], line[-1]
    infinite, has_fill = False, len(line) > 3
    if width == 1:
        a, b, c, d = centre[r], scale[r], offset[r], fill[r]
        for i in range(len(values)):
            out[i] = snapped(mapped(or_fill(values[i], d, has_fill), a, b, c, divides), ends)
            infinite |= abs(out[i]) == np.inf
        return infinite
    period = len(centre)
    for top in range(0, len(values), _DEPTH * period):
        for lane in range(0, period, _BLOCK):
            centres, scales, offsets = centre[lane : lane + _BLOCK], scale[lane:], offset[lane:]
            fills = fill[lane:]
            for start in range(top + lane, min(top + _DEPTH * period, len(values)), period):
                part, results = values[start : start + len(centres)], out[start:]
                for i in range(len(part)):
                    x = or_fill(part[i], fills[i], has_fill)
                    result = mapped(x, centres[i], scales[i], offsets[i], divides)
                    results[i] = snapped(result, ends)
                    infinite |= abs(results[i]) == np.inf
    return infinite


@cpu_helper
def load_tile(
    runs: Runs, start: int, stop: int, line: np.ndarray, tile: np.ndarray, step: int
) -> None:
    """Map some rows into flat scratch, where each run starts `step` after the last."""
    for r in range(len(runs.offsets)):
        values = run(runs, r)[start * runs.width : stop * runs.width]
        map_run(values, r, runs.width, line, tile[r * step :], None)


@cpu_kernel
def _map(runs: Runs, line: np.ndarray, out: Runs, ends: Ends | None, divides: bool | None) -> bool:
    infinite = False
    for r in range(len(runs.offsets)):
        infinite |= map_run(run(runs, r), r, runs.width, line, run(out, r), ends, divides)
    return infinite


def fill(
    chunk: Matrix, line: np.ndarray, out: np.ndarray, ends: Ends | None, divides: bool | None = None
) -> bool:
    runs = runs_of(chunk)
    return _map(runs, repeated(line, runs), runs_of_array(out, chunk.order), ends, divides)


def divide(chunk: Matrix, line: np.ndarray, out: np.ndarray) -> bool:
    return fill(chunk, line, out, None, divides=True)
