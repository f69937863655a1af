import operator

import numpy as np

from cuprep_kernels.repeats import EqualPairs, Words, canonical, cell_hash
from cuprep_kernels.runtime.arrays import Array, read_only, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import fold, for_each

_TASK_ROWS = 2**15  # their hashes stay in the cache while each column is added
_BUCKET_ROWS = 2**14  # the table for so many stays in the cache
_MOST_BUCKETS = 2**10
_BATCH = 256


@cpu_kernel
def _add_hashes(cells: Array, magnitude: int, infinity: int, salts: Array, hashes: Array) -> None:
    if len(salts) == 1:
        salt = salts[0]
        for i in range(len(cells)):
            hashes[i] += cell_hash(canonical(cells[i, 0], magnitude, infinity), salt)
        return
    for i in range(len(cells)):
        total = hashes[i]
        for j in range(len(salts)):
            total += cell_hash(canonical(cells[i, j], magnitude, infinity), salts[j])
        hashes[i] = total


def hash_rows(parts: list[Words], salts: list[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(parts[0].cells), np.uint64)

    def task(rows: slice) -> None:
        for (cells, *form), salt in zip(parts, salts, strict=True):
            _add_hashes(read_only(cells[rows]), *form, salt, hashes[rows])

    for_each(task, spans(len(hashes), _TASK_ROWS))
    return hashes


@cpu_kernel
def _deal(own: Array, start: int, ends: Array, hashes: Array, rows: Array) -> None:
    """Sort one task's rows into buckets, stably. Bucket b gets `ends[b]` to `ends[b + 1]`."""
    last = np.uint64(len(ends) - 2)
    for i in range(len(own)):
        ends[own[i] & last] += 1
    ends[0] += start
    for bucket in range(1, len(ends)):
        ends[bucket] += ends[bucket - 1]
    for i in range(len(own) - 1, -1, -1):
        place = ends[own[i] & last] - 1
        ends[own[i] & last] = place
        hashes[np.uint64(place)], rows[np.uint64(place)] = own[i], start + i


@cpu_kernel
def _link(
    ends: Array, bucket: int, hashes: Array, rows: Array, slots: Array, previous: Array
) -> None:
    last = np.uint64(len(slots) - 1)
    for task in range(len(ends)):
        for place in range(np.uint64(ends[task, bucket]), np.uint64(ends[task, bucket + 1])):
            wanted = hashes[place]
            slot = (wanted >> np.uint64(24)) & last
            while slots[slot] >= 0:
                holder = np.uint32(slots[slot])
                if hashes[holder] == wanted:
                    previous[np.uint32(rows[place])] = rows[holder]
                    break
                slot = (slot + np.uint64(1)) & last
            slots[slot] = place


@cpu_kernel
def _gather_pairs(previous: Array, later: Array) -> np.uint64:
    """List the rows that repeat another in `later`, and return their number.

    The rows that they repeat move to the front of `previous`.
    """
    count = np.uint64(0)
    for i in range(len(previous)):
        earlier = previous[i]
        later[count], previous[count] = i, earlier
        count += np.uint64(earlier >= 0)
    return count


def link(hashes: np.ndarray) -> EqualPairs:
    """Pair each row with the last one that has its hash.

    Equal hashes share a bucket, so each thread has buckets of its own. Reorders `hashes`.
    """
    n_rows, tasks = len(hashes), spans(len(hashes), _TASK_ROWS)
    n_buckets = min(1 << (n_rows // _BUCKET_ROWS).bit_length(), _MOST_BUCKETS)
    ends = np.zeros((len(tasks), n_buckets + 1), np.int64)
    rows, previous = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)

    def deal(task: int) -> None:
        previous[tasks[task]] = -1
        _deal(hashes[tasks[task]].copy(), tasks[task].start, ends[task], hashes, rows)

    def link_bucket(bucket: int) -> None:
        size = int((ends[:, bucket + 1] - ends[:, bucket]).sum())
        slots = np.full((4 if size < 2**16 else 2) << size.bit_length(), -1, np.int32)
        _link(ends, bucket, hashes, rows, slots, previous)

    for_each(deal, range(len(tasks)))
    for_each(link_bucket, range(n_buckets))
    count = _gather_pairs(previous, rows)
    return EqualPairs(rows[:count], previous[:count])


@cpu_helper
def _differing_bits(cells: Array, rows: Array, others: Array) -> int:
    bits = cells.dtype.type(0)
    if cells.shape[1] != 1:
        for i in range(len(rows)):
            for j in range(cells.shape[1]):
                bits |= cells[rows[i], j] ^ cells[others[i], j]
            if bits:
                break
    elif rows[-1] - rows[0] == len(rows) - 1:  # where every row is a repeat, loads are fewer
        own = cells[rows[0] :]
        for i in range(len(rows)):
            bits |= own[i, 0] ^ cells[others[i], 0]
    else:
        for i in range(len(rows)):
            bits |= cells[rows[i], 0] ^ cells[others[i], 0]
    return bits


@cpu_kernel
def _differ(cells: Array, magnitude: int, infinity: int, rows: Array, others: Array) -> bool:
    """Return whether any pair of rows differs.

    Bits are compared first, since equal rows nearly always have the same.
    """
    for start in range(0, len(rows), _BATCH):
        stop = min(start + _BATCH, len(rows))
        if not _differing_bits(cells, rows[start:stop], others[start:stop]):
            continue
        for i in range(start, stop):
            for j in range(cells.shape[1]):
                a, b = cells[rows[i], j], cells[others[i], j]
                if canonical(a, magnitude, infinity) != canonical(b, magnitude, infinity):
                    return True
    return False


def any_differ(parts: list[Words], pairs: EqualPairs) -> bool:
    """Return whether any pair differs.

    It goes a column at a time, so that the cache holds the earlier rows' cells.
    """
    rows, others = (each.view(np.uint32) for each in pairs)

    def task(item: tuple[Words, slice]) -> bool:
        (cells, *form), which = item
        return _differ(read_only(cells), *form, rows[which], others[which])

    items = [
        (part, which)
        for part in parts
        for which in spans(len(rows), max(1, 2**20 // part.cells.shape[1]))
    ]
    return fold(task, operator.or_, items, len(items) if len(rows) > 2**12 else 1)
