from typing import Any

import numpy as np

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


def compressed(
    codes: Array, bases: Array, dtype: np.dtype, index: type, shape: tuple[int, int]
) -> Any:
    if dtype.char not in "?fdFD":
        raise ValueError(
            f"a sparse result on the GPU cannot have dtype {dtype}: use bool, float32 or float64"
        )
    if index is not np.int32:
        raise ValueError("a sparse result on the GPU holds under 2**31 entries: pass fewer rows")
    xp = namespace(codes)
    counts = xp.zeros(shape[0] + 1, index)
    gpu.launch_each(_count, shape[0], codes, counts)
    starts = counts.cumsum(dtype=index)
    indices = xp.empty(int(starts[-1]), index)
    if len(indices):
        gpu.launch_each(_list, shape[0], codes, bases, starts, indices)
    data = xp.ones(len(indices), dtype)
    return gpu.current().sparse.csr_matrix((data, indices, starts), shape=shape)
