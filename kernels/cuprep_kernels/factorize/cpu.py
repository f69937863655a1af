import numpy as np

from cuprep_kernels.factorize import are_equal, home_slot, window_code
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows

_STRETCH = 512  # rows that stay in the cache while each of their columns is read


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


def first_equal(rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
    rows = read_only(rows)
    homes, leaders = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int32)
    over_rows(_find_homes, *rows.shape, rows, len(slots), homes)
    _insert(rows, homes, slots, leaders)
    return leaders


@cpu_kernel
def _code(start: int, stop: int, X: Array, anchors: Array, codes: Array, seen: Array) -> None:
    for first in range(start, stop, _STRETCH):
        last = min(first + _STRETCH, stop)
        for j in range(X.shape[1]):
            values, out, marks, anchor = X[first:last, j], codes[j, first:], seen[j], anchors[j]
            for i in range(len(values)):
                out[i] = window_code(values[i], anchor)
            for i in range(len(values)):
                if not marks[out[i]]:  # threads share `seen`, so they write to it seldom
                    marks[out[i]] = 1


def code_in_window(X: np.ndarray, anchors: Array, codes: Array, seen: Array) -> None:
    over_rows(_code, *X.shape, read_only(X), anchors, codes, seen)


@cpu_kernel
def _translate(start: int, stop: int, codes: Array, new_codes: Array) -> None:
    for j in range(len(codes)):
        column, new = codes[j, start:stop], new_codes[j]
        for i in range(len(column)):
            column[i] = new[column[i]]


def translate(codes: np.ndarray, new_codes: np.ndarray) -> None:
    over_rows(_translate, codes.shape[1], len(codes), codes, new_codes)
