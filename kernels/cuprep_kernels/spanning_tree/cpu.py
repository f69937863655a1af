"""A query walks the tree by itself, and measures each leaf's rows a vector at a time."""

import numpy as np

from cuprep_kernels.neighbors.exact import NO_ROW
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.memory import is_within_limit
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.spanning_tree.search import (
    LARGEST,
    PRODUCT_RATIO,
    SQUARES,
    SUM_RATIO,
    Asked,
    EdgeSearch,
)
from cuprep_kernels.spanning_tree.walk import gap_of, next_leaf, offer

_SLACK = 1 + 1e-14  # for the rounding of a ratio
_WIDE, _ROWS_A_COLUMN = 32, 8
_TASK_CELLS = 2**28  # the most that a task can read, if the tree rules nothing out


@cpu_helper
def _measure(kind: int, point: Array, leaves: Array, start: int) -> tuple[simd.Vector, simd.Vector]:
    """Return the sums of `add_column` over all columns, for a vector of rows."""
    top = bottom = simd.zeros(leaves)
    for j in range(len(point)):
        a, b = simd.splat(point[j]), simd.load(leaves, start + j * LEAF)
        d = simd.absolute(simd.subtract(a, b))
        if kind == SQUARES:
            top = simd.multiply_add(d, d, top)
        elif kind == LARGEST:
            top = simd.maximum(top, d)
        elif kind == PRODUCT_RATIO:
            top = simd.multiply_add(d, simd.minimum(a, b), top)
            bottom = simd.multiply_add(a, b, bottom)
        else:
            top, bottom = simd.add(top, d), simd.add(bottom, simd.add(a, b))
    return top, bottom


@cpu_kernel
def _answer(start: int, stop: int, search: EdgeSearch, asked: Asked, sums: Array) -> None:
    kind, sign, leaves = search.kind, search.sign, search.leaves
    for i in range(start, stop):
        point, place = asked.points[i], asked.places[i]
        home, owner = place // LEAF, search.owners[place]
        best, partner, step = asked.gaps[i], np.int64(NO_ROW), np.int64(0)
        while True:
            step = next_leaf(search, point, home, owner, best, step)
            if step < 0:
                break
            leaf = home ^ step
            for first in range(0, LEAF, simd.lanes(leaves)):
                top, bottom = _measure(kind, point, leaves, leaf * LEAF * len(point) + first)
                limit = simd.splat(best)
                if kind >= SUM_RATIO:  # finite, as a row of zeros makes `bottom` 0
                    limit = simd.multiply(bottom, simd.splat(2.0 if best >= 1 else best * _SLACK))
                hopeful = simd.at_most(simd.multiply(top, simd.splat(sign)), limit)
                simd.store(sums, 0, top)
                simd.store(sums, LEAF, bottom)
                while hopeful:
                    lane = lowest_bit(hopeful)
                    hopeful &= hopeful - 1
                    gap, row = sign * gap_of(kind, sums[lane], sums[LEAF + lane]), first + lane
                    best, partner = offer(search, leaf * LEAF + row, owner, gap, best, partner)
            step += 1
        asked.gaps[i], asked.partners[i] = best, partner


@cpu_kernel
def _fill_gap_matrix(
    leaf: int, rows: Array, columns: Array, kind: int, sums: Array, out: Array
) -> None:
    """Write the gaps between a leaf's rows and all rows before the leaf's end."""
    start, lanes = leaf * LEAF, simd.lanes(columns)
    for first in range(start, min(start + LEAF, len(rows)), lanes):
        for i in range(min(first + lanes, len(rows))):
            top, bottom = _measure(kind, rows[i], columns, first - start)
            simd.store(sums, 0, top)
            simd.store(sums, LEAF, bottom)
            for lane in range(min(lanes, len(rows) - first)):
                gap = gap_of(kind, sums[lane], sums[LEAF + lane])
                out[i, first + lane] = out[first + lane, i] = gap


def all_gaps(rows: np.ndarray, kind: int) -> np.ndarray | None:
    """Return the matrix of gaps between all rows, or None unless the table is very wide.

    Beside such a table the matrix is small, and a tree rules nothing out.
    """
    n_rows, width = rows.shape
    is_wide = width >= _WIDE and n_rows <= _ROWS_A_COLUMN * width
    if not is_wide or not is_within_limit(n_rows**2 * rows.itemsize, "cpu"):
        return None
    out = np.empty((n_rows, n_rows))

    def task(leaf: int) -> None:
        own, columns = rows[leaf * LEAF :][:LEAF], simd.aligned_rows(width, LEAF, rows.dtype)
        columns[:, : len(own)] = own.T
        _fill_gap_matrix(leaf, rows, columns, kind, simd.aligned_zeros(2 * LEAF, rows.dtype), out)

    for_each(task, range(ceil_div(n_rows, LEAF))[::-1])
    return out


def answer(search: EdgeSearch, asked: Asked) -> None:
    def task(rows: slice) -> None:
        _answer(rows.start, rows.stop, search, asked, simd.aligned_zeros(2 * LEAF, np.dtype("f8")))

    for_each(task, spans(len(asked.places), min(1 + _TASK_CELLS // search.leaves.size, 256)))
