"""How GPU threads share out a matrix's cells, so that each keeps to one column.

Thread `slot` of a column takes rows `slot`, `slot + n_slots`, and so on. Neighbouring threads
read neighbouring memory in either layout.
"""

from typing import NamedTuple

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div
from cuprep_kernels.runtime.jit import gpu_helper
from cuprep_kernels.runtime.matrix import Matrix

cuda = gpu.import_cuda()

BATCH = 8  # loads that a thread starts before it uses the first, to keep memory busy
_THREADS_A_MULTIPROCESSOR = 1024


class Share(NamedTuple):
    n_slots: int
    run: int  # how many neighbouring threads are in the same column


def share_out(X: Matrix, cells_a_thread: int = BATCH) -> Share:
    resident = gpu.current().n_multiprocessors * _THREADS_A_MULTIPROCESSOR
    n_slots = max(1, min(resident // X.n_columns, ceil_div(X.n_rows, cells_a_thread)))
    run = 1 if X.order == "C" else min(256, 1 << n_slots.bit_length() - 1)
    return Share(n_slots // run * run, run)


@gpu_helper
def slot_and_column(share: Share, n_columns: int) -> tuple[int, int]:
    """Return this thread's slot and column.

    The last block's spare threads get a slot past the end.
    """
    group, offset = divmod(cuda.grid(1), share.run)
    return group // n_columns * share.run + offset, group % n_columns


@gpu_helper
def first_and_hop(array: Array, share: Share, slot: int, column: int) -> tuple[int, int]:
    """Return the offset of a thread's first cell and the step to each next one, in bytes."""
    return slot * array.strides[0] + column * array.strides[1], share.n_slots * array.strides[0]


@gpu_helper
def cell_count(array: Array, share: Share, slot: int) -> int:
    return (len(array) - slot + share.n_slots - 1) // share.n_slots


def has_short_strides(X: Matrix) -> bool:
    """Return whether strides fit in 32 bits, which makes an address one instruction."""
    return max(*getattr(X.data, "strides", (0,)), X.n_rows * 8) < 2**32
