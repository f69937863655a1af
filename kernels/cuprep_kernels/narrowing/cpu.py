import numpy as np

from cuprep_kernels.narrowing import SINGLE, traits
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.runs import Runs, run, runs_of


@cpu_kernel
def _gather(runs: Runs, tolerance: float, wanted: int, out: np.ndarray) -> None:
    """Add the cells' traits to `out`, which has a row for each run and a period's columns."""
    for r in range(len(out)):
        cells, found = run(runs, r), out[r]
        for start in range(0, len(cells), len(found)):
            stretch = cells[start : start + len(found)]
            if wanted & ~SINGLE:
                for i in range(len(stretch)):
                    found[i] |= traits(np.float64(stretch[i]), tolerance)
            else:  # the compiler drops the work behind the other bits
                for i in range(len(stretch)):
                    found[i] |= traits(np.float64(stretch[i]), tolerance) & SINGLE


def partial(chunk: Matrix, tolerance: float, wanted: int) -> np.ndarray:
    runs = runs_of(chunk)
    out = np.zeros((len(runs.offsets), runs.period), np.int64)
    _gather(runs, tolerance, wanted, out)
    return np.bitwise_or.reduce(out.reshape(len(out), -1, runs.width), axis=1).ravel()
