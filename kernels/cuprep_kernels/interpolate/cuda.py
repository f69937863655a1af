from cuprep_kernels.interpolate import Cloud, between, jitter_pair
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()

_CELLS_A_THREAD = 4


@gpu_kernel
def _fill(rows: Array, starts: Array, ends: Array, shares: Array, team: int, out: Array) -> None:
    """A team of `2**team` threads writes each row."""
    i, member = cuda.grid(1) >> team, cuda.grid(1) & (1 << team) - 1
    if i < len(out):
        a, b, share = rows[starts[i]], rows[ends[i]], shares[i]
        for j in range(member, out.shape[1], 1 << team):
            out[i, j] = between(a[j], b[j], share)


def fill(rows: Array, starts: Array, ends: Array, shares: Array, out: Array) -> None:
    team = ((out.shape[1] - 1) // _CELLS_A_THREAD).bit_length()
    launch_each(_fill, len(out) << team, rows, starts, ends, shares, team, out)


@gpu_kernel
def _fill_around(cloud: Cloud, n_pairs: int, out: Array) -> None:
    i, pair = cuda.grid(1) // n_pairs, cuda.grid(1) % n_pairs
    if i < len(out):
        jitter_pair(cloud, i, 2 * pair, out)


def fill_around(cloud: Cloud, out: Array) -> None:
    n_pairs = ceil_div(out.shape[1], 2)
    launch_each(_fill_around, len(out) * n_pairs, cloud, n_pairs, out)
