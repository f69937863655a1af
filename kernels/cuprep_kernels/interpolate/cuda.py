from cuprep_kernels.interpolate import Cloud, between, jittered
from cuprep_kernels.interpolate.plain import sparse_segments as sparse_segments
from cuprep_kernels.runtime.arrays import Array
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
def _fill_around(cloud: Cloud, out: Array) -> None:
    cell = cuda.grid(1)
    i, j = cell // out.shape[1], cell % out.shape[1]
    if i < len(out):
        out[i, j] = jittered(cloud, cloud.seeds[i], j, cell)


def fill_around(cloud: Cloud, out: Array) -> None:
    launch_each(_fill_around, out.size, cloud, out)
