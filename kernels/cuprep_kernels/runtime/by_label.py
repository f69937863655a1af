"""How a block of GPU threads adds up rows by their labels.

It orders its rows by label first. So a thread keeps each sum in a register, and needs an atomic
only where the label changes.
"""

import numpy as np
from numba import float64, int32

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.intrinsics import fused_multiply_add, peek
from cuprep_kernels.runtime.jit import gpu_helper

cuda = gpu.import_cuda()

_SIGN_AND_SIZE = -(2**63) | 2**60 - 1
_BIAS = 2.0 ** (1023 - 127)


@gpu_helper
def order_by_label(labels: Array, places: Array, order: Array) -> None:
    """Write the rows into `order`, with equal labels together, by a counting sort.

    `places` is scratch: a power of two of buckets, which labels may share, and one more entry.
    """
    me, step, n_buckets = cuda.threadIdx.x, cuda.blockDim.x, len(places) - 1
    for bucket in range(me, len(places), step):
        places[bucket] = 0
    cuda.syncthreads()
    for i in range(me, len(labels), step):
        cuda.atomic.add(places, labels[i] & n_buckets - 1, 1)
    cuda.syncthreads()
    for bucket in range(me, n_buckets, step):
        if places[bucket]:
            places[bucket] = cuda.atomic.add(places, n_buckets, places[bucket])
    cuda.syncthreads()
    for i in range(me, len(labels), step):
        order[cuda.atomic.add(places, labels[i] & n_buckets - 1, 1)] = i
    cuda.syncthreads()


@gpu_helper
def _plus_float32(total: float, x: float) -> float:
    """Return `total + x` by one float64 instruction, where a conversion would make it two.

    The bits move into a float64 with their exponent as it is, and the product corrects its bias.
    """
    bits = np.int64(np.float32(x).view(np.int32)) << 29 & _SIGN_AND_SIZE
    return fused_multiply_add(np.int64(bits).view(np.float64), _BIAS, total)


@gpu_helper
def add_by_label(
    X: Array, labels: Array, order: Array, anchors: Array, totals: Array, counts: Array | None
) -> None:
    """Add finite rows, less their labels' anchors, to `totals`, given `order_by_label`.

    float32 cells are added as they are: if they lie near their anchor, their float64 sum is exact.
    """
    n_lanes, is_single = min(X.shape[1], cuda.blockDim.x), X.dtype.type(1 + 2.0**-30) == 1
    part, lane = divmod(cuda.threadIdx.x, n_lanes)
    length = (len(labels) - 1) // (cuda.blockDim.x // n_lanes) + 1
    stop = min((part + 1) * length, len(labels))
    for j in range(lane, X.shape[1], n_lanes):
        place = part * length
        while place < stop:
            label, count, total = labels[order[place]], int32(0), 0.0
            anchor = float64(anchors[label, j])
            while place < stop and labels[order[place]] == label:
                x = peek(X, order[place] * X.strides[0] + j * X.strides[1])
                total = _plus_float32(total, x) if is_single else total + (x - anchor)
                place, count = place + 1, int32(count + 1)
            if is_single:
                total = fused_multiply_add(float64(-count), anchor, total)
            cuda.atomic.add(totals, (label, j), total)
            if counts is not None and j == 0:
                cuda.atomic.add(counts, label, float64(count))
