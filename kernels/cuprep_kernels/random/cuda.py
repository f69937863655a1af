from cuprep_kernels.random import draw, group_key, permuted, slot_of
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


@gpu_kernel
def _permute(key: int, first: int, stop: int, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = permuted(key, first + i, stop)


def permute(key: int, first: int, stop: int, out: Array) -> None:
    launch_each(_permute, len(out), key, first, stop, out)


@gpu_kernel
def _permute_groups(key: int, groups: Array, ranks: Array, stops: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = permuted(group_key(key, groups[i]), ranks[i], stops[groups[i]])


def permute_groups(key: int, groups: Array, ranks: Array, stops: Array, out: Array) -> None:
    launch_each(_permute_groups, len(out), key, groups, ranks, stops, out)


@gpu_kernel
def _fill_slots(key: int, first: int, size: int, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = slot_of(key, first + i, size)


def fill_slots(key: int, first: int, size: int, out: Array) -> None:
    launch_each(_fill_slots, len(out), key, first, size, out)
