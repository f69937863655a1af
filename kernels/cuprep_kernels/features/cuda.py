import math
from types import ModuleType

import numpy as np

from cuprep_kernels.features import COSINE, DAY, EQUALS, LOG_SCORE, MISSING, SINE, WEEKDAY, score
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix

cuda = import_cuda()


@gpu_helper
def _on_circle(turns: float, is_cosine: bool) -> float:
    """Return the sine or cosine by a series, as the library's own would take local memory."""
    turns += 0.25 if is_cosine else 0.0
    turns -= math.floor(turns + 0.5)
    turns = math.copysign(min(abs(turns), 0.5 - abs(turns)), turns)
    angle, total = 2 * math.pi * turns, 1.0
    for k in range(22, 0, -2):
        total = 1.0 - total * angle * angle / (k * (k + 1))
    return angle * total


@gpu_helper
def _value(x: float, kind: int, constants: Array, f: int) -> float:
    value, centre, unit = constants[f, 0], constants[f, 1], constants[f, 5]
    if kind == MISSING:
        return 1.0 if x != x else 0.0
    if kind == EQUALS:
        return 1.0 if x == value else 0.0
    if kind == WEEKDAY:
        days = math.floor((x + centre) / DAY)
        return 1.0 if x == x and days - 7.0 * math.floor(days / 7.0) == value else 0.0
    if kind in (SINE, COSINE):
        turns = (x + centre) / DAY / unit
        return _on_circle(turns - math.floor(turns), kind == COSINE) if x == x else 0.0
    if abs(x) == math.inf:
        return x
    x = x if x == x else value
    x = math.asinh((x - value) / unit) if kind == LOG_SCORE else x
    return score(x, centre, constants[f, 2], constants[f, 3], constants[f, 4])


@gpu_kernel
def _fill(X: Array, routes: Array, constants: Array, out: Array, infinite: Array) -> None:
    i = cuda.grid(1)
    if i < len(X):
        for f in range(len(routes)):
            out[i, routes[f, 1]] = _value(
                np.float64(X[i, routes[f, 0]]), routes[f, 2], constants, f
            )
            if math.isinf(out[i, routes[f, 1]]):
                infinite[0] = True


def prepare(routes: np.ndarray, constants: np.ndarray, xp: ModuleType) -> tuple[Array, Array]:
    return xp.asarray(routes), xp.asarray(constants)


def fill(chunk: Matrix, prepared: tuple[Array, Array], out: Array) -> Array:
    infinite = chunk.xp.zeros(1, bool)
    launch_each(_fill, chunk.n_rows, chunk.data, *prepared, out, infinite)
    return infinite[0]
