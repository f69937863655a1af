from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek, poke
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()


@gpu_kernel
def _fill(codes: Array, entries: Array, starts: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < codes.shape[1]:
        source, target = i * codes.strides[1], i * out.strides[1]
        for j in range(len(codes)):
            entry = peek(starts, j * starts.strides[0]) + peek(codes, source)
            poke(out, target, peek(entries, entry * entries.strides[0]))
            source, target = source + codes.strides[0], target + out.strides[0]


def fill(codes: Array, entries: Array, starts: Array, out: Array) -> None:
    launch_each(_fill, codes.shape[1], codes, entries, starts, out)
