"""Fills each missing cell with the centre of its row's group."""

from collections.abc import Generator, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from cuprep.accumulators import Fit, Gathered, Statistic
from cuprep.accumulators.groups import (
    GroupCounts,
    GroupStatistics,
    GroupStats,
    columns_to_read,
    group_codes,
    require_group_room,
)
from cuprep.accumulators.moments import ColumnMoments
from cuprep.base.arguments import Rule, one_of
from cuprep.base.attributes import checked, one_for_each_column
from cuprep.base.columnwise import COLUMNS
from cuprep.cleaning import fills
from cuprep.cleaning.imputer import StatisticImputer
from cuprep.data import Table, cells
from cuprep.data.filling import absolute
from cuprep.data.selection import find_columns, unless_all
from cuprep.data.sources import Source
from cuprep.data.types import Columns, Container
from cuprep.plan import Plan
from cuprep.plan.fill import Fill, ReadGroups
from cuprep_kernels.grouped import Grouping, central_codes, group_means, group_quantiles

GroupFills: TypeAlias = tuple[fills.ColumnFill, np.ndarray]  # a column's own, and each group's


class GroupImputer(StatisticImputer):
    """Fill each missing cell with the mean, median or mode of its row's group.

    A row whose group is missing, was not seen in `fit`, or had no value in that column gets the
    column's overall value. Text and booleans always take the mode, and times the median unless
    the mode is asked for. `y` is never used, so no class leaks into the features.

    Parameters
    ----------
    by : name
        The column of `X` that holds the groups. It passes through as it is.
    strategy : {"mean", "median", "most_frequent", "auto"}, default="mean"
        "auto" chooses the mean or median for each column, as `SimpleImputer` does.
    missing_values, add_indicator, keep_empty_features, columns
        As for `SimpleImputer`.

    Attributes
    ----------
    groups_ : ndarray
        The groups that `fit` saw, sorted.
    group_statistics_ : list of ndarray
        For each filled column, the fill of each group.
    statistics_ : ndarray
        The overall fill of each filled column.

    Notes
    -----
    On Dask, "mean" and "most_frequent" take one pass. "median" takes about seven, one of which
    moves the numbers between workers by group; a group of over 2**23 rows stays where it is, and
    takes four more. Over 2**22 groups, or pairs of a group and a label, are refused.

    Examples
    --------
    >>> from cuprep import GroupImputer
    >>> X = [[0, 1.0], [0, None], [1, 9.0], [1, None]]
    >>> GroupImputer(by=0).fit_transform(X)[:, 1].tolist()
    [1.0, 1.0, 9.0, 9.0]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **StatisticImputer._rules,
        "by": Rule(lambda v: v is not None and not isinstance(v, list), "the name of one column"),
        "strategy": one_of("mean", "median", "most_frequent", "auto"),
        "columns": COLUMNS,
    }
    _mergeable = "mean", "most_frequent"

    groups_: np.ndarray
    group_statistics_: list[np.ndarray]
    _by: int

    def __init__(
        self,
        by: Hashable,
        strategy: Literal["mean", "median", "most_frequent", "auto"] = "mean",
        *,
        missing_values: object = np.nan,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        columns: Columns = None,
    ) -> None:
        self.by = by
        self.strategy = strategy
        self.missing_values = missing_values
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.columns = columns

    def _choose_columns(self, table: Table) -> list[int]:
        self._by, *repeats = find_columns(table, self.by, "by")
        if repeats:
            raise ValueError(f"by must name one column, and {self.by!r} names {len(repeats) + 1}")
        chosen = super()._choose_columns(table) or range(table.n_columns)
        if not (columns := [j for j in chosen if j != self._by]):
            raise ValueError(
                f"there is no column to fill besides by={self.by!r} "
                f"(n_features = {table.n_columns})"
            )
        return columns

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return (90 if self.strategy == "mean" else 500) if is_fit else 45

    def _fit(self, source: Source) -> Fit:
        columns, is_by_kind = self._chosen, self.strategy != "most_frequent"
        numeric = fills.quantity_columns(source.schema, columns) if is_by_kind else []
        summed = numeric if self.strategy == "mean" else []
        counted = sorted(set(columns) - set(numeric))
        stats = yield GroupStatistics(source.schema, self._by, summed, counted, is_by_kind)
        require_group_room(len(stats.groups) + 1, len(columns))
        self.groups_, found = stats.groups, _from_sums(stats)
        if numeric and not summed:
            found = yield from self._centres(source, numeric)
        for j, counts in stats.counts.items():
            found[j] = _from_counts(counts, stats, is_by_kind and counts.is_ordered)
        self._set_statistics(source, [found[j][0] for j in columns], stats.n_rows)
        self.group_statistics_ = [found[j][1] for j in columns]

    def _centres(
        self, source: Source, columns: list[int]
    ) -> Generator[Statistic, Any, dict[int, GroupFills]]:
        """Find the fills for "median" or "auto", which need the groups to be known."""
        source.prefer_memory()
        read = columns_to_read(source.table, columns)
        positions = unless_all(source.table, read)
        stats = yield ColumnMoments(positions, needs="mean")
        overall = yield from fills.centre_fills(positions, stats, self.strategy)
        X = source.numbers(positions)
        codes = source.row_values(partial(group_codes, self._by, self.groups_), X.backend)
        grouping = Grouping(codes, len(self.groups_) + 1)
        takes_median = np.array([each.method == "median" for each in overall])
        wanted, centres = takes_median[np.searchsorted(read, columns)], np.array(np.nan)
        if not wanted.all():
            centres = group_means(X, grouping).clip(stats.moments.low, stats.moments.high)
        if wanted.any():
            centres = np.where(takes_median, group_quantiles(X, grouping, 0.5)[0], centres)
        return dict(zip(read, _from_centres(overall, centres.T, X.origin), strict=True))

    def _holds_cells(self, gathered: Gathered) -> bool:
        return bool(gathered.state.counts)

    def _plan(self) -> Plan:
        overall, n_groups, empty = self._statistics(), len(self.groups_), set(self._empty)
        each = one_for_each_column(self, "group_statistics_", len(overall))
        label = "GroupImputer.group_statistics_[{}]".format
        values = {
            j: _prepended(overall[c], checked(each[c], label(c), n_groups, kinds=""))
            for c, j in enumerate(self._chosen)
            if j not in empty
        }
        gives_floats = self.strategy in ("mean", "median") and self._quantities
        writer = self._writer("iub" if gives_floats else "", self._empty)
        has_marker = not cells.is_missing(self.missing_values)
        fill = Fill(list(values), list(values.values()), self._quantities, writer, has_marker)
        return Plan(ReadGroups(self._by, self.groups_), fill)

    def _transform_example(self, rows: Container) -> Container:
        """The incomplete row comes once for each group, as any of their fills may widen a type."""
        with self._reading(rows) as source:
            if not self._output(source.table).is_as_input and self._chosen_library() != "numpy":
                return self._own_method("transform")(rows)
            groups = np.arange(-1, len(self.groups_) + 1)
            table = source.table.take(np.minimum(groups + 1, 1))
        with Source(table) as batch:
            return self._plan().run(batch, self._output(table), start=groups.clip(0))


def _from_centres(
    overall: fills.Fills, centres: np.ndarray, origin: np.ndarray
) -> list[GroupFills]:
    """`centres` has a row for each column, less `origin`, and NaN for an empty group."""
    unknown, stand_ins = np.isnan(centres), np.array([each.value for each in overall], np.float64)
    unknown[:, 0] = True
    rows = list(np.where(unknown, stand_ins[:, None], centres))
    for c in np.flatnonzero(origin):
        rows[c] = absolute(np.where(unknown[c], 0.0, centres[c]), origin[c])
        if rows[c].dtype.kind == "f" and isinstance(overall[c].value, int):
            rows[c] = rows[c].astype(object)  # float64 would round it
        rows[c][unknown[c]] = overall[c].value
    return [(fill, row[1:]) for fill, row in zip(overall, rows, strict=True)]


def _from_sums(stats: GroupStats) -> dict[int, GroupFills]:
    sums, (mean, means) = stats.sums, stats.sums.means()
    n_values, methods = sums.counts.sum(axis=1), ["mean"] * len(mean)
    overall = fills.number_fills(mean, sums.origin, n_values, stats.n_rows, methods)
    return dict(zip(sums.columns.tolist(), _from_centres(overall, means, sums.origin), strict=True))


def _from_counts(counts: GroupCounts, stats: GroupStats, takes_median: bool) -> GroupFills:
    overall, position = fills.label_fill(counts.overall, stats.n_rows, takes_median)
    if not len(labels := counts.overall.labels):
        return overall, np.full(len(stats.groups), np.nan)
    codes = central_codes(counts.pairs, len(stats.groups) + 1, takes_median)[1:]
    return overall, labels[np.where(codes > 0, codes - 1, position)]


def _prepended(first: object, others: np.ndarray) -> np.ndarray:
    """Return one value and then the others, in their type if that holds it."""
    if isinstance(first, float) and others.dtype == np.float64:
        return np.concatenate([[first], others])
    with suppress(ValueError, TypeError, OverflowError), np.errstate(invalid="ignore"):
        if others.dtype != object and (head := np.array([first], others.dtype))[0] == first:
            return np.concatenate([head, others])
    joined = cells.objects([first, *cells.objects(others)])
    return joined if others.dtype == object else cells.tightened(joined)
