import functools
import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.order.buckets import (
    COLLECT,
    SKIP,
    BucketCounts,
    BucketTree,
    Grid,
    empty_tally,
    first_bucket,
    key_of,
    last_link,
    slot_about,
    slot_in_node,
)
from cuprep_kernels.order.plain import search_rows as search_rows
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import Lowering, Operands
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import over_rows
from cuprep_kernels.runtime.runs import Runs, run, runs_of

State = TypeVar("State")
Stage = tuple[np.ndarray, np.ndarray]  # a thread's cells for each row of a result, and how many

MOST_SLOTS = 24_000  # of one column
THRIFT = 7  # at most one cell in so many is collected

_TILE = 512
_STAGED = 64  # candidates of a column that a thread gathers before it claims room for them


@intrinsic
def _claim(
    typing: Context, cursors: types.Array, column: types.Integer, count: types.Integer
) -> Lowering:
    """Add to a cursor that threads share, and return its old value."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        data = context.make_array(cursors)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "monotonic")

    return types.int64(cursors, types.int64, types.int64), generate


@cpu_helper
def _find_slots(part: np.ndarray, r: int, width: int, grid: Grid, work: np.ndarray) -> None:
    """Fill `work[0]`. This is apart from the use of the slots, so that it vectorises."""
    slots, columns = work[0], work[1]
    centres, scales, half = grid.centre, grid.scale, grid.half
    stride = np.uint32(2 * half + 1)
    if width == 1:
        centre, scale, start = centres[r], scales[r], np.uint32(r * stride)
        for i in range(len(part)):
            slots[i] = start + first_bucket(part[i], centre, scale, half)
    else:
        for i in range(len(part)):
            slots[i] = columns[i] * stride + first_bucket(part[i], centres[i], scales[i], half)
    if grid.parts == 3:
        pivots = grid.pivots
        for i in range(len(part)):
            slots[i] = slot_about(part[i], pivots[slots[i]], slots[i])


@cpu_kernel
def _count(runs: Runs, grid: Grid, work: np.ndarray, counts: np.ndarray) -> None:
    slots = work[0]
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        for start in range(0, len(values), len(slots)):
            part = values[start : start + len(slots)]
            _find_slots(part, r, runs.width, grid, work)
            for i in range(len(part)):
                counts[slots[i]] += 1


@cpu_helper
def flush(row: int, stage: Stage, cursors: np.ndarray, out: np.ndarray) -> None:
    """Move staged cells to a row of `out`. Its cursor also counts those that find no room."""
    staged, n_staged = stage
    room = out[row, _claim(cursors, row, n_staged[row]) :]
    for i in range(min(n_staged[row], len(room))):
        room[i] = staged[row, i]
    n_staged[row] = 0


@cpu_helper
def stage_cell(x: float, row: int, stage: Stage, cursors: np.ndarray, out: np.ndarray) -> None:
    staged, n_staged = stage
    n = n_staged[row]
    staged[row, n], n_staged[row] = x, n + 1
    if n + 1 == _STAGED:
        flush(row, stage, cursors, out)


def new_stage(out: np.ndarray) -> Stage:
    return np.empty((len(out), _STAGED), out.dtype), np.zeros(len(out), np.uint32)


@cpu_kernel
def _sift(
    runs: Runs,
    grid: Grid,
    work: np.ndarray,
    tree: BucketTree,
    tally: BucketCounts,
    stage: Stage,
    cursors: np.ndarray,
    out: np.ndarray,
) -> None:
    slots, columns, hits = work[0], work[1], work[2]
    (links, nodes, first_open), (counts, least, most) = tree, tally
    for r in range(len(runs.offsets)):
        values = run(runs, r)
        for start in range(0, len(values), len(slots)):
            part, n_hits = values[start : start + len(slots)], np.uint64(0)
            _find_slots(part, r, runs.width, grid, work)
            for i in range(len(part)):  # with no branch to mispredict
                hits[n_hits] = i
                n_hits += np.uint64(links[slots[i]] != SKIP)
            for i in hits[:n_hits]:
                key = key_of(part[i])
                link = last_link(key, links[slots[i]], links, nodes, first_open)
                if link == COLLECT:
                    stage_cell(part[i], r + columns[i], stage, cursors, out)
                elif link != SKIP:
                    node = np.uint64(link - first_open)
                    counts[
                        np.uint64(slot_in_node(key, nodes, link) + len(counts) - len(links))
                    ] += 1
                    least[node], most[node] = min(least[node], key), max(most[node], key)
    for column in range(len(out)):
        flush(column, stage, cursors, out)


def _scan(
    X: Matrix, grid: Grid, new_state: Callable[[], State], visit: Callable[..., None]
) -> list[State]:
    """Call `visit(runs, grid, work, state)` on each chunk. Each thread has one state."""
    states: dict[int, State] = {}

    def scan(chunk: Matrix) -> None:
        if (me := threading.get_ident()) not in states:
            states[me] = new_state()
        runs = runs_of(chunk)
        work = np.empty((3, max(1, _TILE // runs.width) * runs.width), np.uint32)
        work[1] = columns = np.arange(work.shape[1]) % runs.width
        repeated = grid._replace(centre=grid.centre[columns], scale=grid.scale[columns])
        visit(runs, grid if runs.width == 1 else repeated, work, states[me])

    reduce_rows(scan, lambda *_: None, X)
    return list(states.values())


def count(X: Matrix, grid: Grid) -> np.ndarray:
    dtype = np.int32 if X.n_rows < 2**31 else np.int64
    return functools.reduce(np.add, _scan(X, grid, lambda: np.zeros(grid.n_slots, dtype), _count))


def sift(
    X: Matrix, grid: Grid, tree: BucketTree, n_slots: int, capacity: int
) -> tuple[np.ndarray, BucketCounts]:
    out, cursors = np.empty((X.n_columns, capacity), X.dtype), np.zeros(X.n_columns, np.int64)

    def visit(runs: Runs, grid: Grid, work: np.ndarray, tally: BucketCounts) -> None:
        _sift(runs, grid, work, tree, tally, new_stage(out), cursors, out)

    def sort(start: int, stop: int) -> None:
        for column in range(start, stop):
            out[column, : cursors[column]].sort()
            out[column, cursors[column] :] = np.inf

    counts, least, most = zip(
        *_scan(X, grid, lambda: empty_tally(tree, n_slots, np), visit), strict=True
    )
    over_rows(sort, X.n_columns, 4 * capacity)
    return out, BucketCounts(np.sum(counts, axis=0), np.min(least, axis=0), np.max(most, axis=0))
