import operator
from collections.abc import Callable

import numpy as np

from cuprep_kernels.grouped import Grouping, counts_of
from cuprep_kernels.grouped.cpu_select import select_groups
from cuprep_kernels.runtime.arrays import ceil_div, read_only, spans
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import fold, for_each
from cuprep_kernels.runtime.runs import Runs, run, runs_of

_LINE = 16  # columns of a row-major table that are read together
_FEW_CELLS = 2**16
_TASK_CELLS = 2**19
_CACHED_SUMS = 2**11  # pairs of a count and a total


def _blocks(X: Matrix, most: int) -> list[slice]:
    if X.n_rows * X.n_columns <= _FEW_CELLS:
        return [slice(0, X.n_columns)]
    return spans(X.n_columns, max(1, most if X.order == "C" else _FEW_CELLS // X.n_rows))


def _readable(X: Matrix, columns: slice) -> tuple[Matrix, int]:
    """Return a matrix that holds these columns and is ready, and where in it they start."""
    if X.is_ready and X.order == "C":
        return X, columns.start
    return X.columns(columns).ready(), 0


@cpu_kernel
def _add_up(runs: Runs, first: int, codes: np.ndarray, out: np.ndarray) -> None:
    width, n_columns = runs.width, out.shape[2]
    for r in range(len(runs.offsets)):
        cells = run(runs, r)
        if width == 1:
            for i in range(len(cells)):
                x, group = cells[i], np.uint32(codes[i])
                out[group, 0, r] += x == x
                out[group, 1, r] += x if x == x else 0.0
        else:
            for i in range(len(codes)):
                row, counts, totals = cells[i * width + first :], out[codes[i], 0], out[codes[i], 1]
                for j in range(n_columns):
                    counts[j] += row[j] == row[j]
                for j in range(n_columns):
                    totals[j] += row[j] if row[j] == row[j] else 0.0


def totals(X: Matrix, grouping: Grouping) -> np.ndarray:
    """Return the counts and sums.

    Few groups are summed over stretches of rows, and many over a few columns at a time.
    """
    codes, n_groups = read_only(grouping.codes.astype(np.int32, copy=False)), grouping.n_groups
    step = max(_TASK_CELLS // X.n_columns, 64 * n_groups, 2**14)
    if step < X.n_rows and (X.is_ready or X.order == "C"):
        blocks = [slice(0, X.n_columns)]
    else:
        cached = min(_CACHED_SUMS // n_groups, _TASK_CELLS // X.n_rows)
        blocks = _blocks(X, max(_LINE, cached))

    def add_up(rows: slice) -> np.ndarray:
        stretch, out = X.rows(rows), np.empty((2, X.n_columns, n_groups))

        def block(columns: slice) -> None:
            part, first = _readable(stretch, columns)
            sums = np.zeros((n_groups, 2, columns.stop - columns.start))
            _add_up(runs_of(part), first, codes[rows], sums)
            out[:, columns] = sums.transpose(1, 2, 0)

        for_each(block, blocks)
        return out

    return fold(add_up, operator.iadd, spans(X.n_rows, step)).transpose(0, 2, 1)


@cpu_kernel
def _arrange(codes: np.ndarray, cursors: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(codes)):
        order[cursors[codes[i]]] = i
        cursors[codes[i]] += 1


@cpu_kernel
def _gather(runs: Runs, first: int, order: np.ndarray, out: np.ndarray) -> None:
    """Copy columns with their rows in `order`, in tiles, so that each row is fetched once."""
    for start in range(0, len(order), 256):
        rows = order[start : start + 256]
        for j in range(len(out)):
            cells = run(runs, j) if runs.width == 1 else run(runs, 0)[first + j :]
            results = out[j, start:]
            for i in range(len(rows)):
                results[i] = cells[np.uint64(rows[i] * runs.width)]


def _each_column(
    X: Matrix, grouping: Grouping, task: Callable[[int, np.ndarray, np.ndarray], None]
) -> None:
    """Call `task(j, cells, borders)` with a copy of each column, in the order of the groups."""
    codes = read_only(grouping.codes.astype(np.int32, copy=False))
    borders = np.concatenate([[0], counts_of(codes, grouping.n_groups).cumsum()])
    order = np.empty(X.n_rows, np.int32)
    _arrange(codes, borders.copy(), order)

    def block(columns: slice) -> None:
        part, first = _readable(X, columns)
        cells = np.empty((columns.stop - columns.start, X.n_rows), X.dtype)
        _gather(runs_of(part), first, order, cells)
        for j, column in enumerate(cells, columns.start):
            task(j, column, borders)

    room = working_bytes("cpu") // (2 * X.n_rows * X.dtype.itemsize)  # in columns
    blocks = _blocks(X, min(_LINE // 2, ceil_div(X.n_columns, 2), room))
    fold(block, lambda *_: None, blocks, max(1, room // blocks[0].stop))


def neighbours(X: Matrix, grouping: Grouping, shares: np.ndarray, keep: Callable) -> None:
    def task(j: int, cells: np.ndarray, borders: np.ndarray) -> None:
        out = np.full((3, len(shares), grouping.n_groups), np.nan)
        select_groups(cells, borders, shares, np.empty_like(cells), out)
        keep(j, *out)

    _each_column(X, grouping, task)
