import math

import numpy as np

from cuprep_kernels.moments import HIGH, LOW, N_FIELDS, distance, summarise
from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import cpu_helper, cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of
from cuprep_kernels.runtime.simd import aligned_rows


@cpu_helper
def _first_value(values: np.ndarray, column: int, width: int) -> float:
    for i in range(column, len(values), width):
        if not math.isnan(values[i]):
            return np.float64(values[i])
    return 0.0


@cpu_helper
def _accumulate(values: np.ndarray, wide: np.ndarray, narrow: np.ndarray) -> None:
    shift, total, squares = wide[0], wide[1], wide[2]
    count, low, high = narrow[0], narrow[1], narrow[2]
    for start in range(0, len(values), len(shift)):
        part = values[start : start + len(shift)]
        for lane in range(len(part)):
            x = part[lane]
            deviation = x - shift[lane]
            deviation = deviation if x == x else 0.0
            total[lane] += deviation
            squares[lane] = fused_multiply_add(deviation, deviation, squares[lane])
            count[lane] += np.float32(x == x)  # exact: a chunk has under 2**24 rows
            low[lane] = x if x < low[lane] else low[lane]
            high[lane] = x if x > high[lane] else high[lane]


@cpu_kernel
def _scan(runs: Runs, wide: np.ndarray, narrow: np.ndarray, out: np.ndarray) -> None:
    """Each column has several lanes of sums, which are added up at the end."""
    period = wide.shape[1]
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        for j in range(runs.width):
            shift = _first_value(values, j, runs.width)
            for lane in range(j, period, runs.width):
                wide[0, lane], wide[1, lane], wide[2, lane] = shift, 0.0, 0.0
                narrow[0, lane], narrow[1, lane], narrow[2, lane] = 0.0, np.inf, -np.inf
        _accumulate(values, wide, narrow)
        for j in range(runs.width):
            count, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
            for lane in range(j, period, runs.width):
                count += narrow[0, lane]
                total += wide[1, lane]
                squares += wide[2, lane]
                low = narrow[1, lane] if narrow[1, lane] < low else low
                high = narrow[2, lane] if narrow[2, lane] > high else high
            fields = out[:, r * runs.width + j]
            fields[0], fields[1], fields[2], fields[3] = summarise(
                count, wide[0, j], total, squares
            )
            fields[LOW], fields[HIGH] = low, high


def partial(chunk: Matrix) -> np.ndarray:
    runs, out = runs_of(chunk), np.empty((N_FIELDS, chunk.n_columns))
    wide, narrow = (aligned_rows(3, runs.period, dtype) for dtype in (out.dtype, chunk.dtype))
    _scan(runs, wide, narrow, out)
    return out


@cpu_kernel
def _add_distances(runs: Runs, mean: np.ndarray, lanes: np.ndarray, out: np.ndarray) -> None:
    shift, offset, unit, total = lanes[0], lanes[1], lanes[2], lanes[3]
    for r in range(len(runs.offsets)):
        values, first = run(runs, r), r * runs.width
        for j in range(runs.width):
            for lane in range(j, len(total), runs.width):
                shift[lane], offset[lane], total[lane] = mean[0, first + j], mean[1, first + j], 0.0
                unit[lane] = mean[2, first + j]
        for start in range(0, len(values), len(total)):
            part = values[start : start + len(total)]
            for lane in range(len(part)):
                total[lane] += distance(part[lane], shift[lane], offset[lane], unit[lane])
        for j in range(runs.width):
            for lane in range(j, len(total), runs.width):
                out[first + j] += total[lane]


def total_distance(chunk: Matrix, mean: np.ndarray) -> np.ndarray:
    runs, out = runs_of(chunk), np.zeros(chunk.n_columns)
    _add_distances(runs, mean, aligned_rows(4, runs.period, out.dtype), out)
    return out
