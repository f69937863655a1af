"""The scatter of float32 rows to float64's accuracy, in one read and with no float64 product.

A block takes two panels of columns, and a stretch of rows at a time. It scales each column's gaps
from their anchors by a power of two, and cuts each into a whole number of 27 bits and a float32
rest. Products of the whole numbers add up exactly in 64 bits. The rests' products are 2**-28 of
those, so their float32 sums err by about 2**-52 of the stretch's largest products.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, int64

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.by_label import add_by_label, order_by_label
from cuprep_kernels.runtime.intrinsics import load_four, peek, poke
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pairs import exponent_of, power_of_two, two_sum, wide_power_of_two

cuda = gpu.import_cuda()

_BITS = 27  # a thread sums at most 256 products, which leaves one bit to spare
_THREADS, _PANEL = 64, 32  # a thread has 4 by 4 pairs of columns
_TILE = 512  # cells of a panel in shared memory, each as a whole number, a rest and a float
_TURNS = _TILE // _THREADS
_STRETCH = 16 * _TILE
_SHARED = 2 * 3 * _TILE
_MOST_ROWS, _BUCKETS = _STRETCH // 4, 256  # for `order_by_label`, in that same memory
_BLOCKS_A_MULTIPROCESSOR, _LEAST_STRETCHES = 4, 4
_PARTIAL_BYTES = 2**28
_TOTALS_CELLS = 2**19


class Anchors(NamedTuple):
    """What is taken from each row."""

    points: Array  # float32, a row for each class
    codes: Array  # each row's class, or empty if there is one
    holes: Array  # a missing cell's gap in each column, as two float32 rows: NaN, or a fill's


@gpu_helper
def _own_cells(by_rows: bool, n_lanes: int) -> tuple[int, int, int]:
    """Return this thread's column in a panel, its first row in a tile, and its step."""
    me, step = cuda.threadIdx.x, _THREADS // n_lanes
    return (me % n_lanes, me // n_lanes, step) if by_rows else (me // step, me % step, step)


@gpu_helper
def _cell_and_anchor(X: Array, anchors: Anchors, i: int, j: int) -> tuple[float, float]:
    code = peek(anchors.codes, i * 4) if len(anchors.codes) else 0
    x = peek(X, i * X.strides[0] + j * X.strides[1])
    return x, peek(anchors.points, (code * X.shape[1] + j) * 4)


@gpu_helper
def _largest_exponent(X: Array, anchors: Anchors, j: int, first: int, stop: int, step: int) -> int:
    hole, exponent = anchors.holes[0, j], -126
    for top in range(first, stop, _TURNS * step):
        for turn in range(_TURNS):
            x, anchor = _cell_and_anchor(X, anchors, min(top + turn * step, stop - 1), j)
            exponent = max(exponent, exponent_of(x - anchor if x == x else hole))
    return exponent


@gpu_helper
def _stage(X: Array, anchors: Anchors, j: int, rows: tuple, exponent: int, tile: Array) -> None:
    """Cut this thread's cells of a tile. The first goes to `tile[0]`. Spare rows are zero."""
    first, stop, step = rows
    is_halved = exponent > 127  # so that a gap cannot overflow
    half, power = float32(0.5 if is_halved else 1), _BITS - exponent + is_halved
    near, far = power_of_two(power >> 1), power_of_two(power - (power >> 1))
    hole = anchors.holes[0, j] * half, anchors.holes[1, j] * half
    batch = cuda.local.array((_TURNS, 2), float32)
    for turn in range(_TURNS):
        cell = _cell_and_anchor(X, anchors, min(first + turn * step, stop - 1), j)
        batch[turn, 0], batch[turn, 1] = cell
    for turn in range(_TURNS):
        x, weight = batch[turn, 0], far if first + turn * step < stop else float32(0)
        gap, lost = two_sum(x * half, -batch[turn, 1] * half) if x == x else hole
        gap, lost = gap * near * weight, lost * near * weight
        whole = cuda.libdevice.rintf(gap)
        more = cuda.libdevice.rintf((gap - whole) + lost)
        rest, place = ((gap - whole) - more) + lost, turn * _THREADS * 4
        # Each side takes half of the product of two rests.
        rough = float32(gap + cuda.fma(float32(-0.5), rest, lost))
        poke(tile, place, int32(int32(whole) + int32(more)))
        poke(tile, place + _TILE * 4, float32(rest).view(int32))
        poke(tile, place + _TILE * 8, rough.view(int32))


@gpu_helper
def _multiply(tiles: Array, left: int, right: int, wholes: Array, rests: Array) -> None:
    """Add the products of four cells of a row with four others."""
    a, b = load_four(tiles, left), load_four(tiles, right)
    a_rest, b_rest = load_four(tiles, left + _TILE), load_four(tiles, right + _TILE)
    a_rough, b_rough = load_four(tiles, left + 2 * _TILE), load_four(tiles, right + 2 * _TILE)
    for p in range(4):
        for q in range(4):
            wholes[p, q] += int64(a[p]) * int64(b[q])
            rest = cuda.fma(_float(a_rough[p]), _float(b_rest[q]), rests[p, q])
            rests[p, q] = cuda.fma(_float(a_rest[p]), _float(b_rough[q]), rest)


@gpu_helper
def _float(bits: int) -> np.floating:
    return np.int32(bits).view(np.float32)


@gpu_helper
def _add_totals(X: Array, codes: Array, points: Array, totals: Array, scratch: Array) -> None:
    cuda.syncthreads()
    order_by_label(codes, scratch[_MOST_ROWS : _MOST_ROWS + _BUCKETS + 1], scratch)
    add_by_label(X, codes, scratch, points, totals, None)


@gpu_kernel
def _fixed_products(
    X: Array, by_rows: bool, anchors: Anchors, n_lanes: int, out: Array, totals: Array
) -> None:
    """Write a split's sums for a pair of panels, which are `n_lanes` wide.

    In a narrow panel, groups of threads share out the rows, and each group writes its own sums.
    """
    split, left, right = cuda.blockIdx.x, cuda.blockIdx.y * n_lanes, cuda.blockIdx.z * n_lanes
    if left > right:
        return
    tiles = cuda.shared.array(_SHARED, int32, alignment=16)
    exponents = cuda.shared.array((2, _PANEL), int32)
    wholes, rests = cuda.local.array((4, 4), int64), cuda.local.array((4, 4), float32)
    me, other, side = cuda.threadIdx.x, int(left < right), n_lanes // 4
    group, a, b = me // (side * side), me // side % side * 4, me % side * 4
    lane, first, step = _own_cells(by_rows, n_lanes)
    height, length = _TILE // n_lanes, _STRETCH // n_lanes
    for start in range(split * length, len(X), len(out) * length):
        stop = min(start + length, len(X))
        cuda.syncthreads()
        exponents[me // _PANEL, me % _PANEL] = -126
        cuda.syncthreads()
        for panel in range(other + 1):
            j = min((right if panel else left) + lane, X.shape[1] - 1)  # the rest is padding
            found = _largest_exponent(X, anchors, j, start + first, stop, step)
            cuda.atomic.max(exponents, (panel, lane), found)
        for p in range(4):
            for q in range(4):
                wholes[p, q], rests[p, q] = 0, 0
        for top in range(start, stop, height):
            cuda.syncthreads()
            for panel in range(other + 1):
                j = min((right if panel else left) + lane, X.shape[1] - 1)
                own = tiles[panel * 3 * _TILE + first * n_lanes + lane :]
                _stage(X, anchors, j, (top + first, stop, step), exponents[panel, lane], own)
            cuda.syncthreads()
            for row in range(group * n_lanes, _TILE, out.shape[1] * n_lanes):
                _multiply(tiles, row + a, other * 3 * _TILE + row + b, wholes, rests)
        for p in range(4):
            sums = out[split, group, left + a + p, right + b :]
            for q in range(4):
                unit = wide_power_of_two(exponents[0, a + p] + exponents[other, b + q] - 2 * _BITS)
                total = float64(wholes[p, q]) + float64(rests[p, q])
                poke(sums, q * 8, cuda.fma(total, unit, peek(sums, q * 8)))
        if len(anchors.codes) and not other:
            columns, mine = slice(left, left + n_lanes), totals[split % len(totals)]
            codes, points = anchors.codes[start:stop], anchors.points[:, columns]
            _add_totals(X[start:, columns], codes, points, mine[:, columns], tiles)


def fixed_products(chunk: Matrix, anchors: Anchors) -> tuple[Array, Array]:
    """Return the classes' totals, if there are codes, and the products, of rows less anchors."""
    xp, (n_rows, width) = chunk.xp, chunk.shape
    n_lanes = min(max(1 << (width - 1).bit_length(), 4), _PANEL)
    n_panels, n_groups = ceil_div(width, n_lanes), _THREADS // (n_lanes // 4) ** 2
    n_pairs, padded = math.comb(n_panels + 1, 2), n_panels * n_lanes
    n_splits = min(
        gpu.current().n_multiprocessors * _BLOCKS_A_MULTIPROCESSOR // n_pairs,
        n_rows * n_lanes // (_LEAST_STRETCHES * _STRETCH),
        _PARTIAL_BYTES // (8 * n_groups * padded**2),
    )
    out = xp.zeros((max(1, n_splits), n_groups, padded, padded))
    n_copies = max(1, min(n_splits, _TOTALS_CELLS // anchors.points.size))
    totals = xp.zeros((n_copies, *anchors.points.shape))
    arguments = chunk.data, chunk.order == "C", anchors, n_lanes, out, totals
    gpu.launch(_fixed_products, (len(out), n_panels, n_panels), _THREADS, *arguments)
    upper = out.reshape(-1, padded, padded).sum(axis=0)[:width, :width]
    return totals.sum(axis=0), xp.triu(upper) + xp.triu(upper, 1).T
