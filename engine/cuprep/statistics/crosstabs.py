"""Joint counts of labels, in memory or over the partitions of a Dask collection."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from cuprep.accumulators.value_counts import CategoryCounts, TableCounts, ValueCounts
from cuprep.data import Table, as_column, is_dask
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.labels import union_labels
from cuprep.data.nominal import coded
from cuprep.data.sources.pairing import read_together
from cuprep_kernels.contingency import contingency
from cuprep_kernels.factorize import Coded
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.memory import require_room, working_bytes
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.runtime.settings import thread_count
from cuprep_kernels.runtime.transfer import to_host

_BATCH_CELLS = 2**20
_CACHED_CELLS = 2**17
_CELL_BYTES = 64  # for a cell of a table, while it is counted and tested
_ROW_BYTES = 128  # for a row, where only the occupied cells are counted
_SHORT = 2**14  # rows, up to which threads share out the pairs and not the rows
_COUNT_WORK = 16  # one count costs about as much as this many multiply-adds
_MERGED_COPIES = 10  # of its tables, that a task which merges partitions holds

_Batch = tuple[np.ndarray, tuple[int, int]]  # pairs of columns, and the shape of their tables
_Use = Callable[[np.ndarray, Array], None]  # takes pairs of columns, and a table for each


class Crosstab(NamedTuple):
    counts: Array
    rows: np.ndarray
    columns: np.ndarray

    def merge(self, other: "Crosstab", copies: int) -> "Crosstab":
        rows, down = union_labels(self.rows, other.rows)
        columns, across = union_labels(self.columns, other.columns)
        _require_room(len(rows), len(columns), "cpu", copies)
        counts = np.zeros((len(rows), len(columns)), np.int64)
        for part, i, j in zip((self, other), down, across, strict=True):
            counts[np.ix_(i, j)] += part.counts
        return Crosstab(counts, rows, columns)


class SparseCounts(NamedTuple):
    """The occupied cells of a table, in order. A cell's two codes are its high and low 32 bits."""

    cells: np.ndarray
    counts: np.ndarray

    def merge(self, other: "SparseCounts") -> "SparseCounts":
        cells, places = np.unique(np.append(self.cells, other.cells), return_inverse=True)
        return SparseCounts(cells, np.bincount(places, np.append(self.counts, other.counts)))


# Takes a pair of columns, and their table in parts that each hold whole rows of it.
_UseSparse = Callable[[tuple[int, int], Iterable[SparseCounts]], None]


class Margins(NamedTuple):
    sizes: np.ndarray  # each column's number of labels
    counts: np.ndarray  # and of cells that have one


@contextmanager
def crosstab(a: Any, b: Any, copies: int) -> Iterator[tuple[Table, Crosstab]]:
    """A table that takes results to the caller's device, and the counts of two columns."""
    if is_dask(a) or is_dask(b):
        yield _crosstab_of_partitions(a, b, copies)
        return
    left, right = _two_columns(a, b)
    with coded(left, right, work=_COUNT_WORK) as (codes, (rows, columns)):
        _require_room(len(rows), len(columns), backend_of(codes), copies)
        counts = contingency(codes, np.array([[0, 1]]), (len(rows), len(columns)))[0]
        down, across = counts.any(axis=1), counts.any(axis=0)  # a label may only meet gaps
        yield left, Crosstab(counts[down][:, across], rows[to_host(down)], columns[to_host(across)])


def _two_columns(a: Any, b: Any) -> tuple[Table, Table]:
    left, right = as_column(a, "a"), as_column(b, "b")
    if left.n_rows != right.n_rows:
        raise ValueError(f"a and b differ in length: {left.n_rows:,} and {right.n_rows:,} rows")
    if left.library == right.library == "pandas" and not left.native.index.equals(
        right.native.index
    ):
        raise ValueError(
            "a and b have different indexes: align them, or pass .to_numpy() to pair by position"
        )
    return left, right


def _require_room(height: int, width: int, backend: str, copies: int) -> None:
    what = f"the contingency table of a and b, with {height:,} and {width:,} distinct values,"
    require_room(what, 8 * int(height) * int(width), backend, copies)


def _crosstab_of_partitions(a: Any, b: Any, copies: int) -> tuple[Table, Crosstab]:
    from cuprep.data.sources.dask import DaskTable, aligned_partitions

    a, b = read_together(a, b)
    step = 1 if is_dask(a) else -1  # the first that is a Dask collection sets the partitions
    (first, second), names = (a, b)[::step], "ab"[::step]
    table = DaskTable(first)
    example = as_column(table.example.native, names[0])

    def count(part: Table, other: Any) -> Crosstab:
        left, right = (part.native, other)[::step]
        with crosstab(left, right, copies) as (_, found):
            return found._replace(counts=to_host(found.counts))

    others = aligned_partitions(table, second, names[1])
    return example, table.partitions.reduce(count, partial(Crosstab.merge, copies=copies), others)


def tabulate_pairs(table: Table, use: _Use, use_sparse: _UseSparse) -> Margins:
    """Call `use` on batches of all pairs of different columns, from any number of threads.

    A pair whose table would be large and mostly empty goes to `use_sparse` instead.
    """
    if table.library == "dask":
        return _pairs_of_partitions(table, use, use_sparse)
    with coded(table, work=_COUNT_WORK * table.n_columns / 2) as (codes, labels):
        sizes, room = np.array(list(map(len, labels))), working_bytes(backend_of(codes))
        is_sparse = _are_sparse(sizes, table.n_rows, room)

        def count(batch: _Batch) -> None:
            use(batch[0], contingency(codes, *batch))

        most_cells = room // _CELL_BYTES
        is_short = table.n_rows <= _SHORT and sizes.max() ** 2 <= _CACHED_CELLS
        if is_short and not is_on_gpu(codes) and _CACHED_CELLS * thread_count() <= most_cells:
            for_each(count, list(_batches(sizes, is_sparse, _CACHED_CELLS)))
        else:
            for batch in _batches(sizes, is_sparse, min(_BATCH_CELLS, most_cells)):
                count(batch)
        for i, j in np.argwhere(np.triu(is_sparse, 1)).tolist():
            stripes = _stripes(sizes[i], table.n_rows, room)
            use_sparse((i, j), (_occupied(codes[i], codes[j], each) for each in stripes))
        return Margins(sizes, np.array([int(namespace(codes).count_nonzero(x)) for x in codes]))


def _are_sparse(sizes: np.ndarray, n_rows: int, room: int) -> np.ndarray:
    """For each pair of columns. Batches pad a table to at most four times its cells."""
    most_cells = min(room // _CELL_BYTES // 4, max(_BATCH_CELLS, 4 * n_rows))
    return sizes[:, None] > most_cells // np.maximum(sizes, 1)


def _stripes(n_labels: int, n_rows: int, room: int) -> list[slice]:
    """Stretches of a column's labels, whose rows can be sorted within the memory limit."""
    return list(spans(n_labels, max(n_labels * room // (_ROW_BYTES * max(n_rows, 1)), 1)))


def _occupied(a: Array, b: Array, stripe: slice) -> SparseCounts:
    xp = namespace(a)
    rows = xp.flatnonzero((a > stripe.start) & (a <= stripe.stop) & (b > 0))
    cells = (a.take(rows).astype(np.int64) << 32) | b.take(rows)
    return SparseCounts(*map(to_host, xp.unique(cells, return_counts=True)))


def _batches(sizes: np.ndarray, is_left_out: np.ndarray, n_cells: int) -> Iterator[_Batch]:
    """Pairs of different columns, in batches whose tables are of like shape."""
    classes = np.ceil(np.log2(np.maximum(sizes, 4))).astype(int)
    groups = [np.flatnonzero(classes == size_class) for size_class in np.unique(classes)]
    for first, second in combinations_with_replacement(groups, 2):
        is_pair = first[:, None] < second if first is second else first[:, None] != second
        i, j = np.nonzero(is_pair & ~is_left_out[np.ix_(first, second)])
        pairs, shape = (
            np.c_[first[i], second[j]],
            (int(sizes[first].max()), int(sizes[second].max())),
        )
        for batch in spans(len(pairs), max(1, n_cells // (shape[0] + 1) // (shape[1] + 1))):
            yield pairs[batch], shape


def _pairs_of_partitions(table: Any, use: _Use, use_sparse: _UseSparse) -> Margins:
    tallies = table.partitions.reduce(_counts_in, ValueCounts().merge).columns
    labels = [each.labels for each in tallies]
    sizes, room = np.array(list(map(len, labels))), working_bytes("cpu")
    counts = np.array([each.counts[1:].sum() for each in tallies if each.counts is not None])
    is_sparse = _are_sparse(sizes, int(counts.max()), room)
    for batches in _passes(_batches(sizes, is_sparse, min(_BATCH_CELLS, room // _CELL_BYTES))):
        found = table.partitions.reduce(
            partial(_tables_in, labels, batches), lambda a, b: list(map(np.add, a, b))
        )
        for (pairs, _), tables in zip(batches, found, strict=True):
            use(pairs, tables)
    for i, j in np.argwhere(np.triu(is_sparse, 1)).tolist():
        stripes = _stripes(sizes[i], int(counts[i]), room)
        tasks = (partial(_occupied_in, {i: labels[i], j: labels[j]}, each) for each in stripes)
        use_sparse((i, j), (table.partitions.reduce(task, SparseCounts.merge) for task in tasks))
    return Margins(sizes, counts)


def _counts_in(part: Table) -> TableCounts:
    with coded(part) as result:
        found = CodedColumns.of(part, range(part.n_columns), result)
        columns = [CategoryCounts(x, False, found.counts(c)) for c, x in enumerate(found.labels)]
    return TableCounts(part.n_rows, list(map(part.label, found.columns)), columns)


def _passes(waiting: Iterable[_Batch]) -> Iterator[list[_Batch]]:
    """As many batches at a time as the memory limit allows."""
    batches: list[_Batch] = []
    n_bytes, room = 0, working_bytes("cpu") // _MERGED_COPIES
    for pairs, (height, width) in waiting:
        added = 8 * len(pairs) * (height + 1) * (width + 1)
        if batches and n_bytes + added > room:
            yield batches
            batches, n_bytes = [], 0
        batches.append((pairs, (height, width)))
        n_bytes += added
    if batches:
        yield batches


def _tables_in(labels: list[np.ndarray], batches: list[_Batch], part: Table) -> list[np.ndarray]:
    with coded(part, work=_COUNT_WORK * part.n_columns / 2) as found:
        codes = _recoded(found, labels)
        return [to_host(contingency(codes, *batch)) for batch in batches]


def _occupied_in(labels: dict[int, np.ndarray], stripe: slice, part: Table) -> SparseCounts:
    with coded(part, columns=list(labels)) as found:
        a, b = _recoded(found, list(labels.values()))
        return _occupied(a, b, stripe)


def _recoded(found: Coded, labels: list[np.ndarray]) -> Array:
    """A partition's codes, over the labels of the whole table."""
    dtype = np.uint8 if max(map(len, labels)) < 256 else np.int32
    places = [union_labels(*both)[1][1] for both in zip(labels, found.labels, strict=True)]
    return lookup(found.codes, [np.append(0, each + 1).astype(dtype) for each in places])
