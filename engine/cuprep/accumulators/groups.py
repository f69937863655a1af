"""The statistics of each column within groups of rows. Code 0 is for rows with no group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cuprep.accumulators.centres import widened
from cuprep.accumulators.driver import Accumulator
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.value_counts import CategoryCounts, require_countable
from cuprep.data import Table, cells
from cuprep.data.categories import positions_among
from cuprep.data.coded_columns import code_table
from cuprep.data.labels import union_labels
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep_kernels.grouped import Grouping, group_pairs, group_totals
from cuprep_kernels.moments import common_origin
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host


class GroupSums(NamedTuple):
    """The count and sum of each group's values. Every array has a row for each column."""

    columns: np.ndarray  # ascending
    counts: np.ndarray
    totals: np.ndarray
    origin: np.ndarray
    low: np.ndarray  # rounding must not take a mean out of range, or a constant column would vary
    high: np.ndarray

    def means(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's mean and those of its groups, less `origin`. NaN is for none."""
        with np.errstate(invalid="ignore"):
            overall = self.totals.sum(axis=1) / self.counts.sum(axis=1)
            means = self.totals / self.counts
        means.clip(self.low[:, None], self.high[:, None], out=means)
        return overall.clip(self.low, self.high), means

    def regrouped(self, columns: np.ndarray, places: np.ndarray, n_codes: int) -> "GroupSums":
        """Return the same sums among more columns and groups."""
        rows, size = columns.searchsorted(self.columns), len(columns) * n_codes
        keys = (rows[:, None] * n_codes + places).ravel()
        sums = [np.bincount(keys, x.ravel(), size) for x in (self.counts, self.totals)]
        ranges = np.tile([[0.0], [np.inf], [-np.inf]], len(columns))
        ranges[:, rows] = self.origin, self.low, self.high
        return GroupSums._make([columns, *(x.reshape(-1, n_codes) for x in sums), *ranges])

    def merge(self, other: "GroupSums") -> "GroupSums":
        ours = np.where(self.counts.any(axis=1), self.origin, other.origin)
        origin = common_origin(ours, np.where(other.counts.any(axis=1), other.origin, ours))
        a, b = self._about(origin), other._about(origin)
        low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
        return GroupSums(self.columns, a.counts + b.counts, a.totals + b.totals, origin, low, high)

    def _about(self, origin: np.ndarray) -> "GroupSums":
        step = self.origin - origin
        totals = self.totals + self.counts * step[:, None]
        return self._replace(totals=totals, low=self.low + step, high=self.high + step)


class GroupCounts(NamedTuple):
    """How often each label of a column (coded from 1) occurs in each group, as in `group_pairs`."""

    pairs: tuple[Array, Array, Array]  # which stay on the GPU until they must merge or be saved
    overall: CategoryCounts
    is_ordered: bool  # as times are, which have a median

    def regrouped(self, places: np.ndarray) -> "GroupCounts":
        groups, codes, counts = map(to_host, self.pairs)
        return self._replace(pairs=(places[groups], codes, counts))

    def merge(self, other: "GroupCounts") -> "GroupCounts":
        overall = self.overall.merge(other.overall)
        groups, _, counts = map(np.concatenate, zip(self.pairs, other.pairs, strict=True))
        codes = [_codes_among(x.overall.labels, overall.labels)[x.pairs[1]] for x in (self, other)]
        pairs = _summed_pairs(groups, np.concatenate(codes), counts, len(overall.labels) + 1)
        return GroupCounts(pairs, overall, (self if len(self.pairs[0]) else other).is_ordered)


class GroupStats(NamedTuple):
    """A column that had no values in some batch may have both sums and counts: counts prevail."""

    n_rows: int
    groups: np.ndarray  # sorted
    sums: GroupSums
    counts: dict[int, GroupCounts]


@dataclass(frozen=True)
class GroupStatistics(Accumulator[GroupStats, GroupStats]):
    """Sums some columns, and counts the labels of others, in the groups of column `by`."""

    schema: Table  # the source's, which names the columns in errors
    by: int
    summed: Sequence[int] = ()
    counted: Sequence[int] = ()
    is_by_kind: bool = False  # whether their types chose them, which each batch must bear out

    def update(self, batch: Source) -> GroupStats:
        batch.require_declared(self.schema, self.counted if self.is_by_kind else ())
        groups = batch.codes([self.by])
        grouping = Grouping(groups.codes[0], len(groups.labels[0]) + 1)
        require_group_room(grouping.n_groups, len(self.summed) + len(self.counted))
        sums = _sums(batch, self.summed, grouping)
        counts = {j: _counts(batch, j, grouping) for j in self.counted}
        return GroupStats(batch.table.n_rows, cells.plain(groups.labels[0]), sums, counts)

    def collect(self, source: Source) -> GroupStats:
        return source.reduce(self.update, self._merge_partitions)

    def _merge_partitions(self, earlier: GroupStats, later: GroupStats) -> GroupStats:
        state = self.merge(earlier, later)
        require_countable(len(state.groups), self.schema.label(self.by))
        for j, each in state.counts.items():
            require_countable(len(each.pairs[0]) - 1, self.schema.label(j))
        return state

    def merge(self, earlier: GroupStats, later: GroupStats) -> GroupStats:
        groups, positions = union_labels(earlier.groups, later.groups)
        columns = np.union1d(earlier.sums.columns, later.sums.columns)
        old, new = (np.append(0, own + 1) for own in positions)
        sums = earlier.sums.regrouped(columns, old, len(groups) + 1)
        sums = sums.merge(later.sums.regrouped(columns, new, len(groups) + 1))
        counts = {j: each.regrouped(old) for j, each in earlier.counts.items()}
        for j, each in later.counts.items():
            counts[j] = counts[j].merge(each.regrouped(new)) if j in counts else each.regrouped(new)
        for j in sorted(counts.keys() & columns[sums.counts.any(axis=1)].tolist()):
            if len(counts.pop(j).pairs[0]):
                raise ValueError(
                    f"{self.schema.label(j)} holds numbers in one batch, and other values in "
                    "another"
                )
        return GroupStats(earlier.n_rows + later.n_rows, groups, sums, counts)

    def result(self, state: GroupStats) -> GroupStats:
        return state

    def save(self, state: GroupStats) -> tuple[object, ...]:
        """This holds every label of the counted columns, but no cell of the summed ones."""
        sums = state.sums
        low, high = widened(sums.low, sums.high, sums.means()[0], sums.low < sums.high)
        counts = {
            j: (tuple(map(to_host, pairs)), tuple(overall), is_ordered)
            for j, (pairs, overall, is_ordered) in state.counts.items()
        }
        return state.n_rows, state.groups, tuple(sums._replace(low=low, high=high)), counts

    def load(self, saved: Sequence[Any]) -> GroupStats:
        n_rows, groups, sums, counts = saved
        counts = {j: GroupCounts(x[0], CategoryCounts(*x[1]), x[2]) for j, x in counts.items()}
        return GroupStats(n_rows, groups, GroupSums(*sums), counts)


def _sums(batch: Source, columns: Sequence[int], grouping: Grouping) -> GroupSums:
    if not columns:
        sums, ranges = np.zeros((2, 0, grouping.n_groups)), np.zeros((3, 0))
        return GroupSums._make([np.zeros(0, np.intp), *sums, *ranges])
    read = columns_to_read(batch.table, columns)
    positions = unless_all(batch.table, read)
    X, moments = batch.numbers(positions), ColumnMoments(positions, "mean").update(batch).moments
    totals = partial(group_totals, grouping=_on_backend(grouping, X.backend))
    if (weights := batch.weights(X.backend)) is None:
        sums = totals(X)
    else:
        values = dense(X).astype(np.float64)
        terms = (x * weights[:, None] for x in (values == values, values))
        sums = np.array([totals(Matrix.of(x))[1] for x in terms])
    rows = np.searchsorted(read, columns)
    fields = *sums.swapaxes(1, 2), X.origin, moments.low, moments.high
    return GroupSums(np.array(columns), *(x.take(rows, axis=0) for x in fields))


def _counts(batch: Source, j: int, grouping: Grouping) -> GroupCounts:
    with code_table(batch.table, [j]) as column:
        codes, n_codes = column.codes[0], len(column.labels[0]) + 1
        if (weights := batch.weights(backend_of(codes))) is None:
            pairs = group_pairs(codes, _on_backend(grouping, backend_of(codes)), n_codes)
        else:
            counts = to_host(weights * (codes > 0))
            pairs = _summed_pairs(to_host(grouping.codes), to_host(codes), counts, n_codes)
        labels = cells.plain(column.labels[0])
        overall = CategoryCounts(labels, column.has_missing[0], column.counts(weights)[0])
    if batch.is_part:
        pairs = to_host(pairs[0]), to_host(pairs[1]), to_host(pairs[2])
    return GroupCounts(pairs, overall, batch.table.kind(j) == "other")


def _summed_pairs(
    groups: np.ndarray, codes: np.ndarray, counts: np.ndarray, n_codes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct pairs of a group and a code in order, and their positive totals."""
    keys, which = np.unique(groups.astype(np.int64) * n_codes + codes, return_inverse=True)
    totals = np.bincount(which, counts).astype(counts.dtype)
    return *np.divmod(keys[totals > 0], n_codes), totals[totals > 0]


def _on_backend(grouping: Grouping, backend: str) -> Grouping:
    return grouping._replace(codes=to_backend(grouping.codes, backend))


def _codes_among(labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the code among `known` for each code among `labels`. 0 is missing or unknown."""
    return np.append(0, positions_among(labels, known) + 1)


def group_codes(by: int, groups: np.ndarray, batch: Source) -> Array:
    """Return each row's code among these groups."""
    found = batch.codes([by])
    (codes,), (labels,) = found.codes, found.labels
    if labels.dtype == np.asarray(groups).dtype and np.array_equal(labels, groups):
        return codes
    return namespace(codes).asarray(_codes_among(labels, groups).astype(np.int32))[codes]


def columns_to_read(table: Table, columns: Sequence[int]) -> Sequence[int]:
    """Return these columns, or all if that lets one block of floats be read in place."""
    block = table.block()
    is_whole = block is not None and block.dtype.kind == "f" and len(columns) + 1 == table.n_columns
    return range(table.n_columns) if is_whole else columns


def require_group_room(n_groups: int, n_columns: int) -> None:
    require_room("the table of fills", 8 * n_groups * n_columns, copies=3)
