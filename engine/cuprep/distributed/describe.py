"""`describe` on Dask. One pass finds the groups, one samples the cells, and one shuffles them.

The shuffle moves each partition's distinct values with their counts: at most some 24 bytes a cell.
A task then holds about as many cells as a partition does, and the client only the result.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cuprep.data import Table, as_table, cells
from cuprep.data.categories import positions_among
from cuprep.data.labels import concat_labels, union_labels
from cuprep.data.sources.dask_source import DaskSource
from cuprep.data.sources.shuffle import Parcels, concat_partitions, shuffle, task
from cuprep.data.types import Container
from cuprep.distributed.value_runs import ColumnTotals, ValueRuns, as_numbers
from cuprep.statistics.describing.groups import groups_of, ranked
from cuprep.statistics.describing.table import Described, report
from cuprep.statistics.description import describe_columns
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.runtime.arrays import ceil_div
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.summary import GroupLayout, sortable
from cuprep_kernels.summary.counted import HIGH, LOW, N_LANDMARKS, measures_of

if TYPE_CHECKING:
    from dask.delayed import Delayed

_SAMPLED = 64  # rows for each range

_ByRange = dict[tuple[int, int], Any]  # by a column's number, and that of one of its ranges


class _Groups(NamedTuple):
    rows: Container  # one of each group, in the groups' order
    sizes: np.ndarray
    keys: Sequence[int]
    not_numeric: frozenset[int]  # columns

    @classmethod
    def of(cls, part: Table, keys: Sequence[int], sizes: np.ndarray | int = 1) -> "_Groups":
        codes = _codes(part, keys)
        totals, rows = np.zeros((2, codes.max() + 1), np.int64)
        np.add.at(totals, codes, sizes)
        rows[codes] = np.arange(len(codes))
        others = frozenset(j for j in range(part.n_columns) if part.kind(j) != "numeric")
        return cls(part.take(rows).native, totals, keys, others)

    def merge(self, other: "_Groups") -> "_Groups":
        both = _Groups.of(self._before(other.rows), self.keys, np.append(self.sizes, other.sizes))
        return both._replace(not_numeric=self.not_numeric | other.not_numeric)

    def codes_of(self, part: Table) -> np.ndarray:
        own = _codes(part, self.keys)
        rows = np.zeros(own.max() + 1, np.int64)
        rows[own] = np.arange(len(own))
        return _codes(self._before(part.take(rows).native), self.keys)[len(self.sizes) :][own]

    def _before(self, rows: Container) -> Table:
        return as_table(concat_partitions([self.rows, rows]))


def _codes(part: Table, keys: Sequence[int]) -> np.ndarray:
    grouping = groups_of(part, keys, "cpu")
    return np.zeros(part.n_rows, np.int32) if grouping is None else grouping.codes


@describe_columns.register(DaskSource)
def _describe_columns(source: DaskSource, keys: list[int], columns: list[int]) -> Container:
    partitions = source.table.as_two_dimensional().partitions
    groups = partitions.reduce(partial(_Groups.of, keys=keys), _Groups.merge)
    if groups is None:
        raise ValueError("the table is empty: it has no rows (0 samples)")
    example, n_groups = as_table(groups.rows), len(groups.sizes)
    orders = {j: example.declared_order(j) for j in columns}
    read, borders = partial(_runs_in, groups, orders), None
    if (n_ranges := ceil_div(len(partitions.parts), len(columns))) > 1:
        step = max(1, int(groups.sizes.sum()) // (_SAMPLED * n_ranges))
        sample = partitions.reduce(
            lambda part: read(part.take(np.arange(0, part.n_rows, step))),
            lambda a, b: list(map(ValueRuns.merge, a, b)),
        )
        borders = [runs.borders(n_ranges) for runs in sample]
    pieces = partitions.lazily(partial(_pieces, read, borders, len(partitions.parts)))
    sent = [task(lambda parcels: parcels or {})(each) for each in pieces]
    ranges = list(map(task(_whole_ranges), shuffle(sent, len(sent))))
    numeric = [j not in groups.not_numeric for j in columns]
    found = _summaries(ranges, numeric, n_groups)
    described = list(map(partial(_described, example, n_groups), columns, numeric, *found))
    grouping = Grouping(np.arange(n_groups), n_groups) if keys else None
    return report(example, keys, GroupLayout("cpu", grouping, groups.sizes, None, None), described)


def _runs_in(groups: _Groups, orders: dict[int, list | None], part: Table) -> list[ValueRuns]:
    """Where a column's type declares an order, its values are their places in that."""
    codes, found = groups.codes_of(part), []
    for j, order in orders.items():
        own, labels = ranked(part, j, "cpu")
        if order:
            labels = positions_among(labels, cells.objects(order))
        elif part.kind(j) == "numeric" and len(labels) and np.isinf(as_numbers(labels)).any():
            raise ValueError(f"{part.label(j)} has infinite values")
        found.append(ValueRuns.of(codes, to_host(own), labels))
    return found


def _pieces(
    read: Callable[[Table], list[ValueRuns]],
    borders: list[ValueRuns] | None,
    n_tasks: int,
    part: Table,
) -> Parcels:
    """Return each task's pieces. The ranges of all columns go to the tasks in turn."""
    found, parcels = read(part), defaultdict[int, _ByRange](dict)
    for c, runs in enumerate(found):
        for r, piece in enumerate(runs.cut(borders[c]) if borders else [runs]):
            if len(piece.groups):
                parcels[(r * len(found) + c) % n_tasks][c, r] = piece
    return dict(parcels)


def _whole_ranges(received: Parcels) -> _ByRange:
    pieces = defaultdict(list)
    for parcel in received.values():
        for key, piece in parcel.items():
            pieces[key].append(piece)
    return {key: ValueRuns.merge(*each) for key, each in pieces.items()}


def _summaries(ranges: list["Delayed"], numeric: list[bool], n_groups: int) -> tuple[list, ...]:
    """Return each column's totals, landmarks and sums, each of which needs the one before."""
    from dask import compute, delayed

    def ask(question: Callable, settle: Callable, known: object) -> "Delayed":
        answers = [delayed(partial(_answers, question))(x, known) for x in ranges]
        return delayed(partial(_settled, settle, len(numeric), n_groups))(answers)

    def numbers(marks: list[np.ndarray | None]) -> list[np.ndarray | None]:
        pairs = zip(marks, numeric, strict=True)
        return [as_numbers(x) if wanted and x is not None else None for x, wanted in pairs]

    totals = ask(lambda runs, r, _: runs.outline(), ColumnTotals.of, [True] * len(numeric))
    marks = ask(lambda runs, r, x: runs.landmarks(x.counts, x.n_before[r]), _all_marks, totals)
    sums = ask(
        lambda runs, r, x: runs.sums(x.reshape(n_groups, -1)), _all_sums, delayed(numbers)(marks)
    )
    return compute(totals, marks, sums)


def _answers(question: Callable, ranges: _ByRange, known: list) -> _ByRange:
    return {
        (c, r): question(x, r, known[c]) for (c, r), x in ranges.items() if known[c] is not None
    }


def _settled(settle: Callable, width: int, n_groups: int, answers: list[_ByRange]) -> list:
    """Return each column's answers as one, or None if it gave none. They come in their order."""
    columns: list[dict[int, object]] = [{} for _ in range(width)]
    for (c, r), answer in sorted(item for some in answers for item in some.items()):
        columns[c][r] = answer
    return [settle(each, n_groups) if each else None for each in columns]


def _all_marks(answers: dict[int, tuple], n_groups: int) -> np.ndarray:
    """Return the landmarks of all groups as a flat array. A group with no value borrows one."""
    places, values = map(concat_labels, zip(*answers.values(), strict=True))
    marks = values[:1].repeat(n_groups * N_LANDMARKS)
    marks[places] = values
    return marks


def _all_sums(answers: dict[int, tuple], n_groups: int) -> np.ndarray:
    total = np.zeros((n_groups, 3))
    for span, sums in answers.values():
        total[span] += sums
    return total


def _described(
    example: Table,
    n_groups: int,
    j: int,
    is_numeric: bool,
    totals: ColumnTotals | None,
    marks: np.ndarray,
    sums: np.ndarray,
) -> Described:
    measures = np.full((6, n_groups), np.nan)
    if totals is None:
        zeros = np.zeros((3, n_groups), example.values(j).dtype if is_numeric else int)
        labels = None if is_numeric else np.empty(0, object)
        return Described(j, np.zeros((2, n_groups), np.int64), measures, zeros, labels, is_numeric)
    counts, has_values = np.stack([totals.counts, totals.distinct]), totals.counts > 0
    if is_numeric:
        measures = measures_of(totals.counts, as_numbers(marks).reshape(n_groups, -1), sums)
    marks = marks.reshape(n_groups, -1)[has_values]
    labels, places = union_labels(marks[:, LOW], marks[:, HIGH], totals.modes)
    picks = np.zeros((3, n_groups), np.int64)
    picks[:, has_values] = np.array(places) + 1
    if order := example.declared_order(j):
        labels = cells.objects(order)[labels]
    elif is_numeric and (numbers := cells.tightened(labels)).dtype != object:
        numbers = numbers if numbers.dtype == bool else sortable(numbers) + 0  # the zeros tie
        return Described(j, counts, measures, np.insert(numbers, 0, 0)[picks])
    return Described(j, counts, measures, picks, labels, is_numeric)
