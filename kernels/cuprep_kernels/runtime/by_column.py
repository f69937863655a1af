"""Work that needs all of a column at once, such as a sort, on batches of columns.

A batch is a C-ordered array with a row for each column. Short columns go together, and share their
calls and waits: on a GPU as many as fill the card. On the CPU, threads share out the long ones.
"""

import operator
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import is_within_limit, working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import dense, to_host, upload

Result = TypeVar("Result")

_BYTES_A_ROW = 48  # a few sorted copies of a column
_FEW_ROWS = 4096  # the work on shorter columns mostly holds the GIL
_BATCH_CELLS = {"cpu": 2**15, "cuda": 2**22}
_BYTES_A_CELL = 96  # CuPy's sort of several rows keeps a key and an index for each, twice


def batch_width(n_rows: int, backend: str) -> int:
    """Return the most columns of a batch."""
    if backend == "cpu" and n_rows > 2 * _FEW_ROWS:
        return 1
    cells = _BATCH_CELLS[backend]
    if not is_within_limit(cells * _BYTES_A_CELL, backend):
        cells = working_bytes(backend) // _BYTES_A_CELL
    return max(1, cells // max(1, n_rows))


def as_index(columns: Sequence[int]) -> slice | list[int]:
    """Return an index for ascending columns, which gives a view if they are adjacent."""
    is_range = columns[-1] - columns[0] == len(columns) - 1
    return slice(columns[0], columns[-1] + 1) if is_range else list(columns)


def map_batches(
    task: Callable[[list[int], Array], list[Result]], X: Matrix, which: Sequence[int]
) -> list[Result]:
    """Join the lists that `task(columns, batch)` gives for these ascending columns.

    It must not change the batch, which may be X's own. On the CPU, as many run side by side as
    `memory_limit` allows.
    """

    def run(columns: list[int]) -> list[Result]:
        part = X.columns(slice(columns[0], columns[-1] + 1))
        if X.backend == "cpu":
            cells = dense(part)
        else:
            cells = part.ready().data if part.is_on_gpu else upload(part)
        wanted = as_index([j - columns[0] for j in columns])
        return task(columns, X.xp.ascontiguousarray(cells.T[wanted]))

    if not which:
        return []
    width, at_once = batch_width(X.n_rows, X.backend), 1
    if X.backend == "cpu" and X.n_rows > _FEW_ROWS:
        at_once = max(1, working_bytes("cpu") // (width * X.n_rows * _BYTES_A_ROW))
    batches = [list(columns) for _, columns in groupby(which, lambda j: j // width)]
    return fold(run, operator.iadd, batches, at_once)


def sorted_rows(batch: Array) -> Array:
    """Return each row in order, with NaN last. CuPy has a quicker sort for one dimension."""
    xp = namespace(batch)
    return xp.sort(batch[0])[None] if len(batch) == 1 else xp.sort(batch, axis=1)


def row_orders(batch: Array) -> Array:
    """Return the stable order of each row, as `sorted_rows` has it."""
    cells = batch[0] if len(batch) == 1 else batch
    return namespace(batch).argsort(cells, axis=-1, kind="stable").reshape(batch.shape)


def nonzero_by_row(batch: Array) -> np.ndarray:
    """Count each row's cells that are not zero. Given an axis, NumPy is many times slower."""
    if is_on_gpu(batch):
        return to_host(namespace(batch).count_nonzero(batch, axis=1))
    return np.array([np.count_nonzero(row) for row in batch], np.int64)
