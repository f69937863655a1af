import numpy as np

from cuprep_kernels.runtime.arrays import read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array


@cpu_helper
def _write(x: float, value: float, out: np.ndarray, i: int) -> bool:
    result = x if x == x else value
    out[i] = result
    return abs(result) == np.inf


@cpu_helper
def _write_all(part: np.ndarray, values: np.ndarray, out: np.ndarray) -> bool:
    infinite = False
    for i in range(len(part)):
        infinite |= _write(part[i], values[i], out, i)
    return infinite


@cpu_kernel
def _fill(runs: Runs, line: np.ndarray, out: Runs) -> bool:
    infinite = False
    for r in range(len(runs.offsets)):
        cells, results = run(runs, r), run(out, r)
        if runs.width == 1:
            value = line[r]
            for i in range(len(cells)):
                infinite |= _write(cells[i], value, results, i)
        else:
            for start in range(0, len(cells), len(line)):
                infinite |= _write_all(cells[start : start + len(line)], line, results[start:])
    return infinite


def fill(chunk: Matrix, line: np.ndarray, out: np.ndarray) -> bool:
    runs = runs_of(chunk)
    line = line if runs.width == 1 else np.tile(line, runs.period // runs.width)
    return _fill(runs, line, runs_of_array(out, chunk.order))


@cpu_kernel
def _fill_by_group(runs: Runs, values: Runs, groups: np.ndarray, out: Runs) -> bool:
    infinite, width = False, runs.width
    for r in range(len(runs.offsets)):
        cells, choices, results = run(runs, r), run(values, r), run(out, r)
        if width == 1:
            for i in range(len(cells)):
                infinite |= _write(cells[i], choices[np.uint32(groups[i])], results, i)
        else:
            for i in range(len(groups)):
                row = cells[i * width : (i + 1) * width]
                infinite |= _write_all(row, choices[groups[i] * width :], results[i * width :])
    return infinite


def fill_by_group(chunk: Matrix, values: np.ndarray, groups: np.ndarray, out: np.ndarray) -> bool:
    choices, results = (runs_of_array(array, chunk.order) for array in (values, out))
    return _fill_by_group(runs_of(chunk), choices, read_only(groups), results)


@cpu_kernel
def _count(runs: Runs, out: np.ndarray) -> None:
    width = runs.width
    for r in range(len(runs.offsets)):
        cells = run(runs, r)
        if width == 1:
            for i in range(len(cells)):
                out[i] += np.int32(cells[i] != cells[i])
        else:
            for i in range(len(out)):
                row, count = cells[i * width : (i + 1) * width], np.int32(0)
                for j in range(len(row)):
                    count = np.int32(count + (row[j] != row[j]))
                out[i] = count


def count(chunk: Matrix, out: np.ndarray) -> None:
    out.fill(0)
    _count(runs_of(chunk), out)
