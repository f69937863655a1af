"""A kernel for the features that need no curve. NumPy's curves are vectorised, and Numba's not."""

from types import ModuleType

import numpy as np

from cuprep_kernels.features import EQUALS, MISSING, plain, score
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of, runs_of_array

_Prepared = tuple[np.ndarray, np.ndarray, plain.Groups]


@cpu_helper
def _write(x: np.ndarray, kind: int, constants: np.ndarray, out: np.ndarray) -> bool:
    value, centre, residue = constants[0], constants[1], constants[2]
    scale, knee, infinite = constants[3], constants[4], False
    if kind == MISSING:
        for i in range(len(out)):
            out[i] = x[i] != x[i]
    elif kind == EQUALS:
        for i in range(len(out)):
            out[i] = x[i] == value
    else:
        for i in range(len(out)):
            out[i] = score(x[i] if x[i] == x[i] else value, centre, residue, scale, knee)
            infinite |= (abs(x[i]) == np.inf) | (abs(out[i]) == np.inf)
    return infinite


@cpu_kernel
def _fill(runs: Runs, routes: np.ndarray, constants: np.ndarray, out: Runs) -> bool:
    infinite = False
    for f in range(len(routes)):
        x, place = run(runs, routes[f, 0]), run(out, routes[f, 1])
        infinite |= _write(x, routes[f, 2], constants[f], place)
    return infinite


def prepare(routes: np.ndarray, constants: np.ndarray, xp: ModuleType) -> _Prepared:
    own = routes[:, 2] <= EQUALS
    return routes[own], constants[own], plain.prepare(routes[~own], constants[~own], xp)


def fill(chunk: Matrix, prepared: _Prepared, out: np.ndarray) -> bool:
    routes, constants, curves = prepared
    if chunk.order == "C":
        chunk = Matrix.of(tuple(np.ascontiguousarray(chunk.cells.T)))
    infinite = _fill(runs_of(chunk), routes, constants, runs_of_array(out, "F"))
    with np.errstate(all="ignore"):
        return infinite | bool(plain.fill(chunk, curves, out))
