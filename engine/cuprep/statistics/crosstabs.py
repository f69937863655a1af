"""The contingency tables of all pairs of a source's columns, within the memory limit."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations_with_replacement

import numpy as np

from cuprep.accumulators import gather
from cuprep.accumulators.joint_counts import (
    COUNT_WORK,
    PairBlock,
    PairStripe,
    PairTables,
    SparseCounts,
)
from cuprep.accumulators.value_counts import CategoryCounts, TableCounts, ValueCounts
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.sources import Source
from cuprep_kernels.runtime.arrays import Array, backend_of, spans
from cuprep_kernels.runtime.by_column import nonzero_by_row
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.runtime.settings import thread_count

_BATCH_CELLS = 2**20
_CACHED_CELLS = 2**17
_CELL_BYTES = 64  # for a cell of a table, while it is counted and tested
_ROW_BYTES = 128  # for a row, where only the occupied cells are counted
_SHORT = 2**14  # rows, up to which threads share out the pairs and not the rows
_MERGED_COPIES = 10  # of its tables, that a task which merges partitions holds


class _RawValueCounts(ValueCounts):
    """Infinity is a label too, and the codes lie where the pairs will be counted."""

    def update(self, batch: Source) -> TableCounts:
        table, columns = batch.table, range(batch.table.n_columns)
        found = CodedColumns.of(table, columns, batch.raw_codes(_work(batch)))
        counts = found.counts() if self.counted else [None] * len(columns)
        each = list(map(CategoryCounts, found.labels, found.has_missing, counts))
        return TableCounts(table.n_rows, list(map(table.label, columns)), each)


def tabulate_pairs(
    source: Source,
    use: Callable[[np.ndarray, Array], None],
    use_sparse: Callable[[tuple[int, int], Iterable[SparseCounts]], None],
) -> tuple[np.ndarray, np.ndarray]:
    """Call `use` on pairs of different columns and their tables, from any number of threads.

    A table that would be large and mostly empty goes to `use_sparse`, in stripes of whole rows.
    Return each column's number of labels, and of cells that have one.
    """
    found, work = gather(_RawValueCounts(counted=source.is_streamed), source), _work(source)
    labels = [each.labels for each in found.columns]
    if source.is_streamed:
        backend = "cpu"
        counts = np.array([x.counts[1:].sum() for x in found.columns if x.counts is not None])
    else:  # the codes are at hand, and this is far quicker than counting each label
        backend = backend_of(codes := source.raw_codes(work).codes)
        counts = nonzero_by_row(codes)
    sizes, room = np.array(list(map(len, labels))), working_bytes(backend)
    is_sparse, most_cells = _are_sparse(sizes, found.n_rows, room), room // _CELL_BYTES

    def count(*blocks: PairBlock) -> None:
        results = gather(PairTables(blocks, labels, work), source)
        for block, tables in zip(blocks, results, strict=True):
            use(block.pairs, tables)

    blocks = _blocks(sizes, is_sparse, min(_BATCH_CELLS, most_cells))
    is_short = found.n_rows <= _SHORT and sizes.max() ** 2 <= _CACHED_CELLS
    if source.is_streamed:
        for some in _passes(blocks, room // _MERGED_COPIES):
            count(*some)
    elif is_short and backend == "cpu" and _CACHED_CELLS * thread_count() <= most_cells:
        for_each(count, list(_blocks(sizes, is_sparse, _CACHED_CELLS)))
    else:
        for block in blocks:
            count(block)
    for i, j in np.argwhere(np.triu(is_sparse, 1)).tolist():
        height = max(sizes[i] * room // (_ROW_BYTES * max(counts[i], 1)), 1)
        stripes = (PairStripe(rows.start, rows.stop) for rows in spans(sizes[i], height))
        requests = (PairTables([each], [labels[i], labels[j]], 1, (i, j)) for each in stripes)
        use_sparse((i, j), (gather(each, source)[0] for each in requests))
    return sizes, counts


def _work(source: Source) -> float:
    return COUNT_WORK * source.table.n_columns / 2


def _are_sparse(sizes: np.ndarray, n_rows: int, room: int) -> np.ndarray:
    """Return which pairs need a sparse table. Blocks pad one to at most four times its cells."""
    most_cells = min(room // _CELL_BYTES // 4, max(_BATCH_CELLS, 4 * n_rows))
    return sizes[:, None] > most_cells // np.maximum(sizes, 1)


def _blocks(sizes: np.ndarray, is_left_out: np.ndarray, n_cells: int) -> Iterator[PairBlock]:
    """Yield the pairs of different columns, in blocks whose tables are of like shape."""
    classes = np.ceil(np.log2(np.maximum(sizes, 4))).astype(int)
    groups = [np.flatnonzero(classes == size_class) for size_class in np.unique(classes)]
    for first, second in combinations_with_replacement(groups, 2):
        is_pair = first[:, None] < second if first is second else first[:, None] != second
        i, j = np.nonzero(is_pair & ~is_left_out[np.ix_(first, second)])
        pairs = np.c_[first[i], second[j]]
        height, width = int(sizes[first].max()), int(sizes[second].max())
        for some in spans(len(pairs), max(1, n_cells // (height + 1) // (width + 1))):
            yield PairBlock(pairs[some], (height, width))


def _passes(waiting: Iterable[PairBlock], room: int) -> Iterator[list[PairBlock]]:
    """Yield as many blocks at a time as have room for their tables."""
    blocks: list[PairBlock] = []
    n_bytes = 0
    for block in waiting:
        added = 8 * len(block.pairs) * (block.shape[0] + 1) * (block.shape[1] + 1)
        if blocks and n_bytes + added > room:
            yield blocks
            blocks, n_bytes = [], 0
        blocks.append(block)
        n_bytes += added
    if blocks:
        yield blocks
