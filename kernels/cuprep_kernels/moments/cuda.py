import math

import numpy as np
from numba import float32, float64, int32

from cuprep_kernels.moments import HIGH, LOW, N_FIELDS, combine, distance, summarise
from cuprep_kernels.moments.plain import weighted
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.cells import (
    BATCH,
    Share,
    cell_count,
    first_and_hop,
    share_out,
    slot_and_column,
)
from cuprep_kernels.runtime.gpu import current, import_cuda, launch_each
from cuprep_kernels.runtime.intrinsics import peek
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pairs import (
    add_pair,
    exponent_of,
    gap_from,
    power_of_two,
    two_product,
    two_sum,
    wide_power_of_two,
)

__all__ = ["partial", "total_distance", "weighted"]

cuda = import_cuda()

_FAN_IN = 64
_PAIRED = 2 * BATCH  # cells whose sums are pairs of float32, before they go to float64


@gpu_helper
def _store(fields: Array, sums: tuple, low: float, high: float) -> None:
    fields[0], fields[1], fields[2], fields[3] = sums
    fields[LOW], fields[HIGH] = low, high


@gpu_helper
def _add(sums: tuple, x: float, shift: float) -> tuple:
    count, total, squares, low, high = sums
    deviation = x - shift if x == x else 0.0
    count, squares = int32(count + (x == x)), cuda.fma(deviation, deviation, squares)
    return count, total + deviation, squares, min(low, x), max(high, x)  # these two skip NaN


@gpu_helper
def _from_first_value(X: Array, share: Share, slot: int, column: int) -> tuple[int, int, int]:
    """Return the place, hop and number of a thread's cells, less any NaN that they start with."""
    place, hop = first_and_hop(X, share, slot, column)
    n_cells = cell_count(X, share, slot)
    while n_cells and math.isnan(peek(X, place)):
        n_cells, place = n_cells - 1, place + hop
    return place, hop, n_cells


@gpu_kernel
def _scan(X: Array, share: Share, out: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    place, hop, n_cells = _from_first_value(X, share, slot, column)
    shift = float64(peek(X, place)) if n_cells else 0.0
    batch = cuda.local.array(BATCH, X.dtype)
    sums = int32(0), 0.0, 0.0, X.dtype.type(math.inf), X.dtype.type(-math.inf)
    for _ in range(n_cells // BATCH):
        for b in range(BATCH):
            batch[b], place = peek(X, place), place + hop
        for b in range(BATCH):
            sums = _add(sums, batch[b], shift)
    for _ in range(n_cells % BATCH):
        sums, place = _add(sums, peek(X, place), shift), place + hop
    count, total, squares, low, high = sums
    _store(out[slot, :, column], summarise(float64(count), shift, total, squares), low, high)


@gpu_helper
def _load_batch(X: Array, place: int, hop: int, n_left: int, batch: Array) -> None:
    """Load a thread's next cells, with NaN past its last."""
    for b in range(_PAIRED):
        batch[b] = peek(X, place + b * hop) if b < n_left else float32(math.nan)


@gpu_helper
def _widened(pair: tuple, exponent: int, total: float) -> float:
    return cuda.fma(float64(pair[0]) + float64(pair[1]), wide_power_of_two(exponent), total)


@gpu_kernel
def _scan_in_pairs(X: Array, share: Share, out: Array) -> None:
    """Work as `_scan` does, on float32 cells, with eight float64 instructions for each batch.

    A batch is scaled by a power of two near the largest value so far, so no square leaves
    float32's range unless it is negligible.
    """
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    place, hop, n_cells = _from_first_value(X, share, slot, column)
    zero, batch = float32(0), cuda.local.array(_PAIRED, float32)
    shift = peek(X, place) if n_cells else zero
    count, total, squares, low, high = int32(0), 0.0, 0.0, float32(math.inf), float32(-math.inf)
    for done in range(0, n_cells, _PAIRED):
        _load_batch(X, place + done * hop, hop, n_cells - done, batch)
        for b in range(_PAIRED):
            low, high = min(low, batch[b]), max(high, batch[b])
        exponent = min(exponent_of(max(-low, high)), 126)
        scale, first, second = power_of_two(-exponent), (zero, zero), (zero, zero)
        for b in range(_PAIRED):
            x = batch[b]
            gap, rest = two_sum((x if x == x else shift) * scale, -shift * scale)
            square, lost = two_product(gap, gap)
            first, count = add_pair(first, gap, rest), int32(count + (x == x))
            second = add_pair(second, square, cuda.fma(gap + gap, rest, lost))
        total, squares = _widened(first, exponent, total), _widened(second, 2 * exponent, squares)
    sums = summarise(float64(count), float64(shift), total, squares)
    _store(out[slot, :, column], sums, low, high)


@gpu_kernel
def _fold(parts: Array, out: Array) -> None:
    slot, column = divmod(cuda.grid(1), out.shape[2])
    if slot >= out.shape[0]:
        return
    sums, low, high = (0.0, 0.0, 0.0, 0.0), math.inf, -math.inf
    for i in range(slot, parts.shape[0], out.shape[0]):
        part = parts[i, :, column]
        sums = combine(sums, part)
        low, high = min(low, part[LOW]), max(high, part[HIGH])
    _store(out[slot, :, column], sums, low, high)


def _takes_pairs(chunk: Matrix) -> bool:
    return chunk.dtype == np.float32 and current().has_slow_float64


def partial(chunk: Matrix) -> Array:
    share, width = share_out(chunk), chunk.n_columns
    parts = chunk.xp.empty((share.n_slots, N_FIELDS, width))
    scan = _scan_in_pairs if _takes_pairs(chunk) else _scan
    launch_each(scan, share.n_slots * width, chunk.data, share, parts)
    while len(parts) > 1:
        fewer = chunk.xp.empty((ceil_div(len(parts), _FAN_IN), N_FIELDS, width))
        launch_each(_fold, len(fewer) * width, parts, fewer)
        parts = fewer
    return parts[0]


@gpu_kernel
def _add_distances(X: Array, share: Share, mean: Array, out: Array) -> None:
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    shift, offset, unit, total = mean[0, column], mean[1, column], mean[2, column], 0.0
    place, hop = first_and_hop(X, share, slot, column)
    batch, n_cells = cuda.local.array(BATCH, X.dtype), cell_count(X, share, slot)
    for _ in range(n_cells // BATCH):
        for b in range(BATCH):
            batch[b], place = peek(X, place), place + hop
        for b in range(BATCH):
            total += distance(batch[b], shift, offset, unit)
    for _ in range(n_cells % BATCH):
        total, place = total + distance(peek(X, place), shift, offset, unit), place + hop
    out[column, slot] = total


@gpu_helper
def _distance_pair(gap: float, rest: float, is_cubed: bool) -> tuple[float, float]:
    if not is_cubed:
        return (-gap, -rest) if gap + rest < float32(0) else (gap, rest)
    square, lost = two_product(gap, gap)
    cube, more = two_product(square, gap)
    return cube, cuda.fma(float32(3) * square, rest, cuda.fma(lost, gap, more))


@gpu_kernel
def _add_distances_in_pairs(X: Array, share: Share, mean: Array, out: Array) -> None:
    """Work as `_add_distances` does, on float32 cells, scaled to about 1 at their largest."""
    slot, column = slot_and_column(share, X.shape[1])
    if slot >= share.n_slots:
        return
    exponent, unit = min(exponent_of(mean[3, column]), 126), mean[2, column]
    scale, zero = power_of_two(-exponent), float32(0)
    is_cubed = np.float64(unit).view(np.int64) != 0  # or each cell would compare it in float64
    shift, offset = mean[0, column] * scale, mean[1, column] * scale
    high = float32(shift + offset)
    rest = (shift - high) + offset
    parts = high, float32(rest), float32(rest - float32(rest))
    place, hop = first_and_hop(X, share, slot, column)
    batch, n_cells, total = cuda.local.array(_PAIRED, float32), cell_count(X, share, slot), 0.0
    for done in range(0, n_cells, _PAIRED):
        _load_batch(X, place + done * hop, hop, n_cells - done, batch)
        sums = zero, zero
        for b in range(_PAIRED):
            gap, lost = gap_from(batch[b] * scale, parts)
            if batch[b] == batch[b]:
                sums = add_pair(sums, *_distance_pair(gap, lost, is_cubed))
        total = _widened(sums, 0, total)
    size = wide_power_of_two(exponent)
    out[column, slot] = total * (
        (size * unit) * (size * unit) * (size * unit) if is_cubed else size
    )


def total_distance(chunk: Matrix, mean: Array) -> Array:
    share = share_out(chunk)
    parts = chunk.xp.empty((chunk.n_columns, share.n_slots))
    add = _add_distances_in_pairs if _takes_pairs(chunk) else _add_distances
    launch_each(add, parts.size, chunk.data, share, mean, parts)
    return parts.sum(axis=1)
