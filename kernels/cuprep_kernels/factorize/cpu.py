import numpy as np

from cuprep_kernels.factorize import OUTSIDE, RowSets, group_rows
from cuprep_kernels.factorize.hashing import are_equal, bits_of, empty_slots, home_slot, window_code
from cuprep_kernels.random import scramble
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows

_STRETCH_CELLS = 2**13  # these stay in the cache while each of their columns is read
_LONG_STRETCH = 2**12
_SMALL_TABLES = 2**12, 2**18  # slots, of which a quarter may be used


@cpu_kernel
def _find_homes(start: int, stop: int, rows: Array, n_slots: int, homes: Array) -> None:
    for i in range(start, stop):
        homes[i] = home_slot(rows[i], n_slots)


@cpu_kernel
def _insert(rows: Array, homes: Array, slots: Array, leaders: Array) -> None:
    for i in range(len(rows)):
        slot = homes[i]
        while slots[slot] >= 0 and not (
            homes[slots[slot]] == homes[i] and are_equal(rows[slots[slot]], rows[i])
        ):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = i
        leaders[i] = slots[slot]


def first_equal(rows: np.ndarray) -> np.ndarray:
    rows, slots = read_only(rows), empty_slots(rows)[0]
    homes, leaders = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int32)
    over_rows(_find_homes, *rows.shape, rows, len(slots), homes)
    _insert(rows, homes, slots, leaders)
    return leaders


@cpu_kernel
def _group_few(column: Array, keys: Array, groups: Array, firsts: Array, codes: Array) -> int:
    """Return the number of groups, or -1 as soon as there are more than `firsts` holds."""
    count, last = 0, np.uint64(len(keys) - 1)
    for i in range(len(column)):
        key = bits_of(column[i])
        slot = scramble(key) & last
        while groups[slot] >= 0 and keys[slot] != key:
            slot = (slot + np.uint64(1)) & last
        if groups[slot] < 0:
            if count == len(firsts):
                return -1
            keys[slot], groups[slot], firsts[count] = key, count, i
            count += 1
        codes[i] = groups[slot]
    return count


def group_values(column: np.ndarray, width: int) -> RowSets:
    """Group a column's equal values. A batch on the CPU has a `width` of 1.

    Small hash tables, which stay in the cache, are tried first, since nominal columns have few
    values.
    """
    codes = np.empty(len(column), np.int32)
    for size in _SMALL_TABLES:
        keys, groups = np.empty(size, np.uint64), np.full(size, -1, np.int32)
        firsts = np.empty(size // 4, np.int64)
        if (count := _group_few(read_only(column), keys, groups, firsts, codes)) >= 0:
            return RowSets(firsts[:count], codes)
    return group_rows(column[:, None])


@cpu_helper
def _note(codes: Array, seen: Array) -> None:
    """Mark these codes as seen. Mostly their whole range already is, which is quick to tell."""
    low, high = np.uint8(OUTSIDE), np.uint8(0)
    for i in range(len(codes)):
        low, high = min(low, np.uint8(codes[i] - 1)), max(high, codes[i])  # 0 wraps out of the way
    is_known = True
    for code in range(low + 1, high + 1):
        is_known &= seen[code] != 0
    if not is_known:
        for i in range(len(codes)):
            if not seen[codes[i]]:  # threads share `seen`, so they write to it seldom
                seen[codes[i]] = 1


@cpu_kernel
def _code(
    start: int,
    stop: int,
    columns: Array,
    stretch: int,
    are_integers: bool,
    bases: Array,
    codes: Array,
    seen: Array,
) -> None:
    for first in range(start, stop, stretch):
        last = min(first + stretch, stop)
        for j in range(len(columns)):
            values, out, base = columns[j, first:last], codes[j, first:last], bases[j]
            if are_integers:  # `window_code`, with no conversions
                for i in range(len(values)):
                    gap = np.uint64(np.int64(values[i]) - base - 1)
                    out[i] = np.uint8(min(gap, np.uint64(OUTSIDE - 1))) + 1
            else:
                for i in range(len(values)):
                    out[i] = window_code(values[i], base)
            _note(out, seen[j])


def code_in_window(X: np.ndarray, bases: Array, codes: Array, seen: Array) -> None:
    stretch = _LONG_STRETCH if X.flags.f_contiguous else max(_STRETCH_CELLS // X.shape[1], 128)
    stretch, are_integers = stretch // 128 * 128, np.can_cast(X.dtype, np.int64)
    over_rows(_code, *X.shape, read_only(X.T), stretch, are_integers, bases, codes, seen)


@cpu_kernel
def _translate(start: int, stop: int, codes: Array, new_codes: Array) -> None:
    for j in range(len(codes)):
        column, new = codes[j, start:stop], new_codes[j]
        shift, count = 0, new[OUTSIDE]
        while shift < OUTSIDE and not new[shift + 1]:
            shift += 1
        if new[shift + count] == count:  # no code between the least and the greatest is unused
            least = np.uint8(shift)
            for i in range(len(column)):
                column[i] = max(column[i], least) - least
        else:
            for i in range(len(column)):
                column[i] = new[column[i]]


def translate(codes: np.ndarray, new_codes: np.ndarray) -> None:
    over_rows(_translate, codes.shape[1], len(codes), codes, new_codes)
