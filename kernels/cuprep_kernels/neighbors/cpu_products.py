"""The CPU's search where boxes rule little out: a float32 matrix product scores every pair.

Rows x and y are taken about a median, so that no offset counts. With g = (columns + 8) / 2**24,
|x|²/2 + |y|²/2 - x·y is within g (|x|² + |y|²) of half their squared distance, in whatever order
BLAS sums. A query's upper bounds give a limit that its nearest rows cannot pass, and only the rows
whose lower bounds are within it are measured. That is few more than its list holds, unless it lies
in a tight cluster far from the median. Such a query is left to the walk.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.neighbors.exact import (
    EUCLIDEAN,
    TIE,
    Lists,
    Queries,
    RadiusSums,
    add_row,
    distance_of,
    insert,
)
from cuprep_kernels.neighbors.tree import LEAF, Tree
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array, ceil_div, spans
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import Lowering, Operands, lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import for_each, over_rows
from cuprep_kernels.runtime.settings import thread_count

_SINGLE = np.dtype("f4")
_WIDEST = 2**18  # columns; the error bound is of the first order
_LONGEST, _UNDERFLOW = 2.0**120, 2.0**-100  # squared lengths
_BLOCK_ROWS, _MOST_QUERIES = 2**14, 256  # in one product
_TASK_CELLS = 2**35  # the most that a task may come to multiply, so that Ctrl-C is heard
_MEDIAN_ROWS = 15
_GROUPS_A_PLACE = 4  # see `_bound`
_BLUNT_SHARE = 1 / 8  # of a block's rows, beyond which the walk's filter costs less


class _Side(NamedTuple):
    """One side of the matrix product: the queries or the rows."""

    rows: Array
    ids: Array
    centred: Array
    least: Array  # |x|² (1/2 - g)
    most: Array  # |x|² (1/2 + g)


class Wanted(NamedTuple):
    """Where the results go. Either the lists or the tally is empty."""

    lists: Lists
    tally: RadiusSums
    needed: int
    metric: int


class _Scratch(NamedTuple):
    minima: Array
    found: Array  # a query's survivors: their places, and then their ids
    distances: Array
    is_blunt: Array  # for each query of the task


def _side(rows: np.ndarray, ids: np.ndarray, middle: np.ndarray) -> _Side:
    centred, squares = np.empty(rows.shape, _SINGLE), np.empty(len(rows), _SINGLE)

    def centre(start: int, stop: int) -> None:
        part = centred[start:stop]
        with np.errstate(over="ignore"):
            np.subtract(rows[start:stop], middle, out=part)
            np.einsum("ij,ij->i", part, part, out=squares[start:stop])

    over_rows(centre, *rows.shape)
    error = 1.25 * (rows.shape[1] + 8) * 2.0**-24  # to spare, for the bounds' own rounding
    return _Side(rows, ids, centred, squares * (0.5 - error), squares * (0.5 + error))


@intrinsic
def _four_totals(
    typing: Context, A: types.Array, a: types.Integer, B: types.Array, others: types.UniTuple
) -> Lowering:
    """Return the sums of squares in `measure`, bit for bit, from row `a` of A to four rows of B.

    Each step of one sum waits for the last, so four sums take little longer than one.
    """

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        left, right = (context.make_array(A)(context, builder, args[i]) for i in (0, 2))
        width, whole = builder.extract_value(left.shape, 1), ir.IntType(64)
        cells, wide = (ir.VectorType(context.get_data_type(t), 4) for t in (A.dtype, types.float64))
        kind = ir.FunctionType(wide, [wide] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fma.v4f64")

        def load(array: Any, row: ir.Value, j: ir.Value) -> ir.Value:
            place = builder.gep(array.data, [builder.add(builder.mul(row, width), j)])
            values = builder.load(builder.bitcast(place, cells.as_pointer()), align=1)
            return values if cells == wide else builder.fpext(values, wide)

        def total(sums: ir.Value) -> ir.Value:
            s = [builder.extract_element(builder.load(sums), whole(i)) for i in range(4)]
            return builder.fadd(builder.fadd(s[0], s[2]), builder.fadd(s[1], s[3]))

        rows = cgutils.unpack_tuple(builder, args[3])
        all_sums = [cgutils.alloca_once_value(builder, wide(None)) for _ in rows]
        with cgutils.for_range_slice(builder, whole(0), width, whole(4)) as (j, _):
            x = load(left, args[1], j)
            for row, sums in zip(rows, all_sums, strict=True):
                gap = builder.fsub(x, load(right, row, j))
                builder.store(builder.call(fused, [gap, gap, builder.load(sums)]), sums)
        return context.make_tuple(builder, signature.return_type, list(map(total, all_sums)))

    return types.UniTuple(types.float64, 4)(A, types.int64, A, types.UniTuple(types.int64, 4)), emit


@cpu_helper
def _bound(products: Array, most: Array, n_rows: int, length: int, minima: Array) -> float:
    """Return a score that at least `length` of the rows are within, and few more.

    The rows are dealt into groups. With several groups to a place in the list, the nearest rows
    seldom share one, so the least score of each group is all that need be looked at.
    """
    if n_rows < length:
        return np.inf
    for group in range(0, min(len(minima), n_rows), simd.lanes(minima)):
        best = simd.splat(np.float32(np.inf))
        for i in range(group, n_rows, len(minima)):
            best = simd.minimum(simd.subtract(simd.load(most, i), simd.load(products, i)), best)
        simd.store(minima, group, best)
    scores = minima[:n_rows]
    low = high = scores[0]
    for i in range(len(scores)):
        low, high = min(low, scores[i]), max(high, scores[i])
    for _ in range(24):
        middle, count = np.float32(0.5) * (low + high), np.int32(0)
        for i in range(len(scores)):
            count = np.int32(count + (scores[i] <= middle))
        low, high = (middle, high) if count < length else (low, middle)
        if count == length:
            break
    return high


@cpu_helper
def _survivors(
    products: Array, least: Array, top: int, n_rows: int, limit: float, found: Array
) -> int:
    limits, count = simd.splat(np.float32(limit)), 0
    for i in range(0, n_rows, simd.lanes(least)):
        bits = simd.at_most(simd.subtract(simd.load(least, i), simd.load(products, i)), limits)
        while bits:
            row = i + lowest_bit(bits)
            found[count] = top + row
            bits, count = bits & bits - 1, count + (row < n_rows)
    return count


@cpu_helper
def _measure(
    asking: _Side, query: int, known: _Side, count: int, metric: int, scratch: _Scratch
) -> None:
    found = scratch.found
    found[count : count + 3] = 0
    for i in range(0, count, 4):
        rows = found[i], found[i + 1], found[i + 2], found[i + 3]
        totals = _four_totals(asking.rows, query, known.rows, rows)
        for n in range(4):
            scratch.distances[i + n] = distance_of(totals[n], metric)
            found[i + n] = known.ids[rows[n]]


@cpu_helper
def _place(distances: Array, rows: Array, listed: Array, listed_rows: Array) -> None:
    """Sort rows into an empty list by counting those before each, which takes no branch."""
    for i in range(len(rows)):
        distance, row, place = distances[i], rows[i], 0
        for j in range(len(rows)):
            place += (distances[j] < distance) | ((distances[j] == distance) & (rows[j] < row))
        if place < len(listed):
            listed[place], listed_rows[place] = distance, row


@cpu_kernel
def _offer(
    asking: _Side,
    first: int,
    known: _Side,
    top: int,
    products: Array,
    out: Wanted,
    scratch: _Scratch,
) -> None:
    """Measure and record the pairs that the products do not rule out.

    The products are of the queries from `first` with the rows from `top`.
    """
    lists, tally, length = out.lists, out.tally, out.lists.rows.shape[1]
    n_rows, is_tally = min(products.shape[1], len(known.ids) - top), len(tally.radii) > 0
    for q in range(len(products)):
        query, owner = first + q, asking.ids[first + q]
        radius = TIE * (tally.radii[owner] if is_tally else lists.distances[owner, out.needed - 1])
        limit = 0.5 * radius * radius if out.metric == EUCLIDEAN else radius
        if not is_tally:
            bound = _bound(products[q], known.most[top:], n_rows, out.needed, scratch.minima)
            limit = min(limit, np.float64(bound) + asking.most[query])
        limit += _UNDERFLOW - asking.least[query]
        count = _survivors(products[q], known.least[top:], top, n_rows, limit, scratch.found)
        scratch.is_blunt[q] |= count > 2 * length + LEAF + _BLUNT_SHARE * n_rows
        if scratch.is_blunt[q]:
            continue
        _measure(asking, query, known, count, out.metric, scratch)
        distances, rows = scratch.distances, scratch.found[:count]
        if is_tally:
            for i in range(count):
                add_row(tally, owner, distances[i], rows[i])
        elif top == 0 and count <= 4 * length:
            _place(distances, rows, lists.distances[owner], lists.rows[owner])
        else:
            for i in range(count):
                insert(lists.distances[owner], lists.rows[owner], distances[i], rows[i])


def _tasks(n_queries: int, rows: np.ndarray) -> list[slice]:
    """Split the queries into tasks.

    A product of few columns must stay in the cache. One of many must repay its packing.
    """
    most = min(max(rows.shape[1], LEAF, 2**18 // len(rows)), _MOST_QUERIES)
    n_tasks = ceil_div(n_queries, min(most, max(_TASK_CELLS // rows.size, LEAF)))
    if n_queries * rows.size > 2**24:
        n_tasks = ceil_div(n_tasks, thread_count()) * thread_count()
    return spans(n_queries, ceil_div(n_queries, n_tasks))


def multiply(tree: Tree, queries: Queries, out: Wanted) -> np.ndarray:
    """Search by matrix products, into results that have been cleared.

    Returns the places of the queries that must search again.
    """
    n_queries, sample = len(queries.ids), tree.rows[:: ceil_div(len(tree.rows), _MEDIAN_ROWS)]
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    known = _side(tree.rows, tree.ids, middle)
    asking = known if queries.rows is tree.rows else _side(queries.rows, queries.ids, middle)
    if len(middle) > _WIDEST or max(known.most.max(), asking.most.max()) > _LONGEST:
        return np.arange(n_queries)
    known.most[len(tree.ids) :] = np.inf  # the padding must not pass for more near rows
    n_groups = ceil_div(_GROUPS_A_PLACE * out.needed, LEAF) * LEAF
    blocks, is_blunt = spans(len(tree.rows), _BLOCK_ROWS), np.zeros(n_queries, bool)
    room = blocks[0].stop + 4

    def task(some: slice) -> None:
        minima, found = np.empty(n_groups, _SINGLE), np.empty(room, np.int64)
        scratch = _Scratch(minima, found, np.empty(room), is_blunt[some])
        for block in blocks:
            products = asking.centred[some] @ known.centred[block].T
            _offer(asking, some.start, known, block.start, products, out, scratch)

    with single_threaded_blas():
        for_each(task, _tasks(n_queries, tree.rows))
    return np.flatnonzero(is_blunt)
