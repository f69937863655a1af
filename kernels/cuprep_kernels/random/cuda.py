from cuprep_kernels.random import draw
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()


@gpu_kernel
def _fill(key: int, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = draw(key, i)


def fill(key: int, out: Array) -> None:
    launch_each(_fill, len(out), key, out)
