import numpy as np

from cuprep_kernels.indicators import Compressed
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.intrinsics import peek, poke
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = gpu.import_cuda()


@gpu_kernel
def _mark(
    codes: Array, bases: Array, one: np.unsignedinteger, down: int, across: int, out: Array
) -> None:
    i = cuda.grid(1)
    if i < codes.shape[1]:
        for j in range(len(codes)):
            code = peek(codes, j * codes.strides[0] + i * codes.strides[1])
            if code:
                out[i * down + (bases[j] + code) * across] = one


def mark(
    codes: Array, bases: Array, one: np.unsignedinteger, down: int, across: int, out: Array
) -> None:
    if len(out):
        gpu.launch_each(_mark, codes.shape[1], codes, bases, one, down, across, out)


@gpu_kernel
def _count(codes: Array, counts: Array) -> None:
    i = cuda.grid(1)
    if i < codes.shape[1]:
        count = 0
        for j in range(len(codes)):
            count += peek(codes, j * codes.strides[0] + i * codes.strides[1]) != 0
        counts[i + 1] = count


@gpu_kernel
def _list(codes: Array, bases: Array, starts: Array, indices: Array) -> None:
    i = cuda.grid(1)
    if i < codes.shape[1]:
        target = starts[i] * indices.strides[0]
        for j in range(len(codes)):
            code = peek(codes, j * codes.strides[0] + i * codes.strides[1])
            if code:
                poke(indices, target, indices.dtype.type(bases[j] + code))
                target += indices.strides[0]


def compressed(codes: Array, bases: Array, dtype: np.dtype, index: type) -> Compressed:
    xp, n_rows = namespace(codes), codes.shape[1]
    counts = xp.zeros(n_rows + 1, index)
    gpu.launch_each(_count, n_rows, codes, counts)
    starts = counts.cumsum(dtype=index)
    indices = xp.empty(int(starts[-1]), index)
    if len(indices):
        gpu.launch_each(_list, n_rows, codes, bases, starts, indices)
    return xp.ones(len(indices), dtype), indices, starts
