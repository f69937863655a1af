import numpy as np

from cuprep_kernels.interpolate import between
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows


@cpu_kernel
def _fill(
    start: int, stop: int, rows: Array, starts: Array, ends: Array, shares: Array, out: Array
) -> None:
    for i in range(start, stop):
        a, b, share, new = rows[starts[i]], rows[ends[i]], shares[i], out[i]
        for j in range(len(new)):
            new[j] = between(a[j], b[j], share)


def fill(rows: Array, starts: Array, ends: Array, shares: Array, out: np.ndarray) -> None:
    over_rows(_fill, *out.shape, read_only(rows), starts, ends, shares, out)
