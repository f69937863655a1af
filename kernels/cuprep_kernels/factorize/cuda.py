import numpy as np

from cuprep_kernels.factorize import RowSets, group_rows
from cuprep_kernels.factorize.hashing import are_equal, empty_slots, home_slot, window_code
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()


@gpu_kernel
def _insert(rows: Array, slots: Array, places: Array) -> None:
    """Insert each row into the hash table.

    A slot belongs to the first row that claims it, and ends up holding its earliest equal.
    """
    i = cuda.grid(1)
    if i >= len(rows):
        return
    slot = home_slot(rows[i], len(slots))
    while True:
        holder = slots[slot]
        if holder < 0:
            holder = cuda.atomic.cas(slots, slot, -1, i)
        if holder < 0 or are_equal(rows[holder], rows[i]):
            break
        slot = (slot + 1) & (len(slots) - 1)
    if holder > i:
        cuda.atomic.min(slots, slot, i)
    places[i] = slot


def first_equal(rows: Array) -> Array:
    slots, places = empty_slots(rows), namespace(rows).empty(len(rows), np.int64)
    launch_each(_insert, len(rows), rows, slots, places)
    return slots[places]


def group_values(column: Array) -> RowSets:
    return group_rows(column[:, None])


@gpu_kernel
def _code(X: Array, bases: Array, codes: Array, seen: Array) -> None:
    i = cuda.grid(1)
    if i < len(X):
        for j in range(X.shape[1]):
            code = window_code(X[i, j], bases[j])
            codes[j, i] = code
            if not seen[j, code]:
                seen[j, code] = 1


def code_in_window(X: Array, bases: Array, codes: Array, seen: Array) -> None:
    launch_each(_code, len(X), X, bases, codes, seen)


@gpu_kernel
def _translate(codes: Array, new_codes: Array) -> None:
    i = cuda.grid(1)
    if i < codes.shape[1]:
        for j in range(len(codes)):
            codes[j, i] = new_codes[j, codes[j, i]]


def translate(codes: Array, new_codes: Array) -> None:
    launch_each(_translate, codes.shape[1], codes, new_codes)
