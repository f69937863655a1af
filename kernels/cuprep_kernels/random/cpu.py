import numpy as np

from cuprep_kernels.random import draw
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows


@cpu_kernel
def _fill(start: int, stop: int, key: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        out[i] = draw(key, i)


def fill(key: int, out: np.ndarray) -> None:
    over_rows(_fill, len(out), 1, key, out)
