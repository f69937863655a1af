"""Runs a function that needs all of a column at once, such as a sort, on each column."""

import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import dense

Result = TypeVar("Result")

_BYTES_A_ROW = 48  # a few sorted copies of a column
_FEW_ROWS = 4096  # the work on shorter columns mostly holds the GIL


def map_columns(
    task: Callable[[int, Array], Result], X: Matrix, which: Sequence[int]
) -> list[Result]:
    """Return `task(j, values)` for these columns.

    It must not change the values, which may be X's own. On the CPU, as many columns run side by
    side as `memory_limit` allows.
    """

    def run(j: int) -> list[Result]:
        return [task(j, dense(X.columns(slice(j, j + 1)))[:, 0])]

    if not which:
        return []
    at_once = 1
    if X.backend == "cpu" and X.n_rows > _FEW_ROWS:
        at_once = max(1, working_bytes("cpu") // (X.n_rows * _BYTES_A_ROW))
    return fold(run, operator.iadd, which, at_once)
