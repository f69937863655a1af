import numpy as np

from cuprep_kernels.factorize import RowSets, require_few_enough, sets_of
from cuprep_kernels.factorize.hashing import are_equal, empty_slots, home_slot, window_code
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel

cuda = import_cuda()


@gpu_kernel
def _insert(rows: Array, tables: Array, places: Array) -> None:
    """Insert each row into its hash table. The tables take equal stretches of the rows.

    A slot belongs to the first row that claims it, and ends up holding its earliest equal.
    """
    i = cuda.grid(1)
    if i >= len(rows):
        return
    own = i // (len(rows) // len(tables))
    slots = tables[own]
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
    places[i] = own * len(slots) + slot


def first_equal(rows: Array, n_tables: int = 1) -> Array:
    tables, places = empty_slots(rows, n_tables), namespace(rows).empty(len(rows), np.int64)
    launch_each(_insert, len(rows), rows, tables, places)
    return tables.take(places)


def group_values(cells: Array, width: int) -> RowSets:
    require_few_enough(len(cells))
    return sets_of(first_equal(namespace(cells).ascontiguousarray(cells)[:, None], width))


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
