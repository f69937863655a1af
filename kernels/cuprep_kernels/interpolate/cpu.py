import numpy as np

from cuprep_kernels.interpolate import Cloud, between, jittered
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows

_DRAW_COST = 4  # in cells of a plain pass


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


@cpu_kernel
def _fill_around(start: int, stop: int, cloud: Cloud, out: Array) -> None:
    for i in range(start, stop):
        seed, new = cloud.seeds[i], out[i]
        for j in range(len(new)):
            new[j] = jittered(cloud, seed, j, i * len(new) + j)


def fill_around(cloud: Cloud, out: np.ndarray) -> None:
    cloud = cloud._replace(rows=read_only(cloud.rows))
    over_rows(_fill_around, len(out), _DRAW_COST * out.shape[1], cloud, out)
