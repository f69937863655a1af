"""A column as counts of its distinct values in each group, cut into ranges of (group, value).

No value of a group lies in two ranges, so distinct counts add up, and a mode is some range's own.
Only each range's `RangeSummary` and the answers that it holds are brought together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuprep.data import cells
from cuprep.data.labels import concat_labels, union_labels
from cuprep_kernels.summary import sortable
from cuprep_kernels.summary.counted import N_LANDMARKS, landmark_ranks, power_sums


class RangeSummary(NamedTuple):
    """An entry for each group that has values in a range."""

    groups: np.ndarray
    counts: np.ndarray
    distinct: np.ndarray
    mode_counts: np.ndarray
    modes: np.ndarray


class ValueRuns(NamedTuple):
    """The distinct pairs of group and value, in that order, and how often each occurs."""

    groups: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> "ValueRuns":
        """Return the runs of cells with these codes, which are 0 where missing."""
        size, present = max(len(labels), 1), codes > 0
        keys = groups[present].astype(np.int64) * size + codes[present] - 1
        keys, counts = np.unique(keys, return_counts=True)
        return cls(keys // size, labels[keys % size], counts)

    def merge(self, *others: "ValueRuns") -> "ValueRuns":
        parts = (self, *others)
        labels, each = _keys(parts)
        keys, places = np.unique(np.concatenate(each), return_inverse=True)
        counts, size = np.zeros(len(keys), np.int64), max(len(labels), 1)
        np.add.at(counts, places, np.concatenate([part.counts for part in parts]))
        return ValueRuns(keys // size, labels[keys % size], counts)

    def borders(self, n_ranges: int) -> "ValueRuns":
        """Return the entries that cut these into ranges of like length."""
        places = np.unique(np.arange(1, n_ranges) * len(self.groups) // n_ranges)
        return ValueRuns._make(field[places[places > 0]] for field in self)

    def cut(self, borders: "ValueRuns") -> list["ValueRuns"]:
        keys, limits = _keys((self, borders))[1]
        places = keys.searchsorted(limits)
        return list(map(ValueRuns, *(np.split(field, places) for field in self)))

    @property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.groups, prepend=-1))

    def outline(self) -> RangeSummary:
        starts = self._starts
        distinct = np.diff(starts, append=len(self.groups))
        most = np.maximum.reduceat(self.counts, starts)
        tied = np.flatnonzero(self.counts == most.repeat(distinct))
        modes = self.values[tied[tied.searchsorted(starts)]]
        counts = np.add.reduceat(self.counts, starts)
        return RangeSummary(self.groups[starts], counts, distinct, most, modes)

    def landmarks(self, counts: np.ndarray, n_before: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat places and values of the landmarks here, after `n_before` cells."""
        groups, ends = self.groups[self._starts], self.counts.cumsum()
        ranks = landmark_ranks(counts[groups]) + (counts.cumsum() - counts)[groups, None] - n_before
        is_here = (ranks >= 0) & (ranks < ends[-1])
        places = groups[:, None] * N_LANDMARKS + np.arange(N_LANDMARKS)
        return places[is_here], self.values[ends.searchsorted(ranks[is_here], side="right")]

    def sums(self, marks: np.ndarray) -> tuple[slice, np.ndarray]:
        """Return a span of groups, and what these values add to their sums of powers."""
        span = slice(self.groups[0], self.groups[-1] + 1)
        groups, values = self.groups - span.start, as_numbers(self.values)
        return span, power_sums(groups, values, self.counts, marks[span])


def _keys(parts: Sequence[ValueRuns]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the labels of all parts, and for each part integers that sort as its entries do."""
    labels, places = union_labels(*(part.values for part in parts))
    require_one_order(labels)
    return labels, [x.groups * len(labels) + own for x, own in zip(parts, places, strict=True)]


def require_one_order(labels: np.ndarray) -> None:
    """Workers would sort values that do not compare, such as numbers and text, each its own way."""
    if labels.dtype == object:
        try:
            sorted(labels)
        except TypeError as error:
            raise TypeError(
                f"a column of a Dask collection mixes values that have no order ({error}): "
                "convert it to one type"
            ) from None


def as_numbers(values: np.ndarray) -> np.ndarray:
    values = cells.tightened(values)
    return sortable(values.astype(np.float64) if values.dtype == object else values)


class ColumnTotals(NamedTuple):
    """The counts and modes of a whole column, with an entry for each group."""

    counts: np.ndarray
    distinct: np.ndarray
    modes: np.ndarray  # only of the groups that have values
    n_before: dict[int, int]  # the cells that come before each range

    @classmethod
    def of(cls, outlines: dict[int, RangeSummary], n_groups: int) -> "ColumnTotals":
        whole = RangeSummary._make(map(concat_labels, zip(*outlines.values(), strict=True)))
        counts, distinct = np.zeros((2, n_groups), np.int64)
        np.add.at(counts, whole.groups, whole.counts)
        np.add.at(distinct, whole.groups, whole.distinct)
        order = np.lexsort((-whole.mode_counts, whole.groups))  # stable, so the least comes first
        best = order[np.diff(whole.groups[order], prepend=-1) > 0]
        before = np.cumsum([0, *(each.counts.sum() for each in outlines.values())])[:-1]
        return cls(counts, distinct, whole.modes[best], dict(zip(outlines, before, strict=True)))
