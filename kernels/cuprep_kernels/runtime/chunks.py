"""Runs a function over a matrix in chunks of rows: on threads, or through a GPU.

Chunk borders and the order of merging depend on the table and `memory_limit` alone, so results
do not change with the number of threads. Only a GPU that runs out of memory moves the borders.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import product
from typing import Any, TypeVar

import numpy as np

from cuprep_kernels.runtime import transfer
from cuprep_kernels.runtime.arrays import Array, Flag, spans
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import in_pieces_that_fit, is_within_limit, working_bytes
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.settings import setting

Partial = TypeVar("Partial")

_SMALL_TASK = 2**18  # cells; a converted copy of this many stays in a core's cache
_LARGE_TASK = 2**23
_MIN_ROWS = 2048  # columns are read in runs at least this long
_GPU_TILE = 2**26
_BYTES_A_CELL = 32  # a few float64 copies of a chunk


def _task_cells(X: Matrix) -> int:
    return min(max(X.size // 48, 2 * _SMALL_TASK), _LARGE_TASK)


def _plan(X: Matrix, copies: bool) -> tuple[list[slice], int]:
    """Return the chunks, and how many may be in work at once."""
    copies = copies or not X.is_ready or is_plain()
    if X.backend == "cpu":
        cells = _SMALL_TASK if copies else _task_cells(X)
    elif not X.is_on_gpu:
        cells, copies = transfer.STAGE_BYTES // X.dtype.itemsize, True
    else:
        cells = _GPU_TILE if copies else X.size
    rows = min(max(cells // X.n_columns, _MIN_ROWS), X.n_rows)
    row_bytes = X.n_columns * _BYTES_A_CELL
    if not copies:
        return spans(X.n_rows, rows), X.n_rows
    if rows == X.n_rows and is_within_limit(rows * row_bytes, X.backend):
        return spans(X.n_rows, rows), 1
    rows_in_work = max(1, working_bytes(X.backend) // row_bytes)
    rows = min(rows, rows_in_work)
    return spans(X.n_rows, rows), rows_in_work // rows


def _on_gpu(X: Matrix, pieces: list[slice]) -> Iterator[tuple[slice, Matrix]]:
    if X.is_on_gpu:
        chunks = (X.rows(rows).ready() for rows in pieces)
    else:
        chunks = (X.holding(values) for values in transfer.stream(X, pieces))
    with Progress(X.n_rows) as progress:
        for rows, chunk in zip(pieces, chunks, strict=True):
            yield rows, chunk
            progress.reach(rows.stop)


def _fold_on_gpu(
    task: Callable[[slice, Matrix], Partial],
    merge: Callable[[Partial, Partial], Partial],
    X: Matrix,
    pieces: list[slice],
) -> Partial:
    """Run the tasks on the GPU, and merge their results in order.

    A task that runs out of memory is run again, so it must allocate before it accumulates.
    """
    total: Any = None
    done = 0

    def work(pieces: list[slice]) -> None:
        nonlocal total, done
        for rows, chunk in _on_gpu(X, pieces):
            partial = task(rows, chunk)
            earlier, total, done = total, None, 0  # a merge that fails may have spoilt the total
            total, done = merge(earlier, partial) if rows.start else partial, rows.stop
            del earlier, partial

    in_pieces_that_fit(work, pieces, lambda: done)
    return total


def fold_rows(
    task: Callable[[slice, Matrix], Partial],
    merge: Callable[[Partial, Partial], Partial],
    X: Matrix,
    tiled: bool,
) -> Partial:
    """Work as `reduce_rows` does, for a `task(rows, chunk)` that must know which rows it has."""
    if X.backend == "cpu" and X.size <= _SMALL_TASK and not setting("memory_limit"):
        return task(slice(0, X.n_rows), X.ready())  # as planned, but in less time
    pieces, at_once = _plan(X, tiled)
    if X.backend == "cuda":
        return _fold_on_gpu(task, merge, X, pieces)
    if len(pieces) == 1:
        return task(pieces[0], X.ready())
    with single_threaded_blas() if tiled or is_plain() else nullcontext():
        return fold(lambda rows: task(rows, X.rows(rows).ready()), merge, pieces, at_once)


def reduce_rows(
    partial: Callable[[Matrix], Partial],
    merge: Callable[[Partial, Partial], Partial],
    X: Matrix,
    *,
    tiled: bool = False,
) -> Partial:
    """Merge `partial(chunk)` over all chunks. `tiled` says that it copies them and calls BLAS."""
    return fold_rows(lambda _, chunk: partial(chunk), merge, X, tiled)


def map_rows(
    fill: Callable[[Matrix, Array], Flag],
    X: Matrix,
    n_columns: int,
    dtype: np.dtype,
    *,
    tiled: bool = False,
) -> Array:
    """Return a new array on X's device and in its layout, written by `fill(chunk, out)`.

    `fill` returns whether it met a value that it cannot pass on.
    """
    out = (X.xp if X.is_on_gpu else np).empty((X.n_rows, n_columns), dtype, X.order)

    def task(rows: slice, chunk: Matrix) -> Flag:
        if chunk.is_on_gpu == X.is_on_gpu:
            return fill(chunk, out[rows])
        piece = X.xp.empty((chunk.n_rows, n_columns), dtype, X.order)
        failed = fill(chunk, piece)
        out[rows] = transfer.to_host(piece)
        return failed

    return _checked(out, fold_rows(task, operator.or_, X, tiled))


def map_cells(fill: Callable[[Matrix, slice, Array], Flag], X: Matrix) -> Array:
    """Work as `map_rows` does, for a `fill(chunk, its columns, out)` that maps each cell alone.

    Columnar data goes a few columns at a time, so that each thread fills pages of its own.
    """
    if is_plain() or not (X.backend == "cpu" and X.order == "F" and X.is_ready):
        return map_rows(lambda chunk, out: fill(chunk, slice(None), out), X, X.n_columns, X.dtype)
    out, cells = np.empty(X.shape, X.dtype, "F"), _task_cells(X)
    pieces = list(product(spans(X.n_columns, max(1, cells // X.n_rows)), spans(X.n_rows, cells)))

    def task(piece: tuple[slice, slice]) -> Flag:
        columns, rows = piece
        return fill(X.columns(columns).rows(rows), columns, out[rows, columns])

    return _checked(out, fold(task, operator.or_, pieces))


def _checked(out: Array, failed: Flag) -> Array:
    if failed:
        raise NotFiniteError(f"the result is too large for {out.dtype}")
    return out
