"""Fills each gap with the centre of its row's group."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from cuprep.base.arguments import Rule, one_of
from cuprep.base.attributes import checked, one_for_each_column
from cuprep.base.columnwise import COLUMNS
from cuprep.cleaning import fills, group_fills
from cuprep.cleaning.group_fills import Fills, Held, Pairs, Seen, places_of
from cuprep.cleaning.imputer import Imputer
from cuprep.cleaning.parted import GappedTable, require_declared, require_few
from cuprep.data import Table, cells
from cuprep.data.coded_columns import code_table
from cuprep.data.selection import find_columns, unless_all
from cuprep_kernels.fill import fill_by_group
from cuprep_kernels.grouped import Grouping, group_means, group_quantiles
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_backend, to_host


def _merges(imputer: "GroupImputer") -> bool:
    return imputer.strategy in ("mean", "most_frequent")


class GroupImputer(Imputer, public=True):
    """Fill each missing cell with the mean, median or mode of its row's group.

    A row whose group is missing, was not seen in `fit`, or had no value in that column gets the
    column's overall value. Text and booleans always take the mode, and times the median unless
    the mode is asked for.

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
        **Imputer._rules,
        "by": Rule(lambda v: v is not None and not isinstance(v, list), "the name of one column"),
        "strategy": one_of("mean", "median", "most_frequent", "auto"),
        "columns": COLUMNS,
    }
    groups_: np.ndarray
    group_statistics_: list[np.ndarray]
    statistics_: np.ndarray
    _by: int
    _quantities: list[int]

    def __init__(
        self,
        by: Any,
        strategy: str = "mean",
        *,
        missing_values: Any = np.nan,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        columns: Any = None,
    ) -> None:
        self.by = by
        self.strategy = strategy
        self.missing_values = missing_values
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each group's fills. `y` is never used, so no class leaks into the features."""
        self._fit(self._table_to_fit(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform`, coding the groups once."""
        table = self._table_to_fit(X)
        return self._transform(table, self._fit(table))

    @available_if(_merges)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit, for "mean" and "most_frequent".

        A mode needs the count of every value, which `fit` does not keep: start with `partial_fit`.
        """
        if not self.__sklearn_is_fitted__():
            self._fit(self._table_to_fit(X), will_merge=True)
            return self
        _, n_rows, state = self._fit_so_far()
        table = self._check_columns(X)
        new, _ = self._see(table, self._by, list(self._chosen))
        held = {j: group_fills.from_plain(*each) for j, each in state.items()}
        seen = Seen(n_rows, self.groups_, held, {}).merge(new, table)
        with self._same_columns():
            self._store(table, self._by, seen, True)
        return self

    def transform(self, X: Any) -> Any:
        """X with its gaps filled, less any column that was empty in `fit`."""
        table = self._check_columns(X)
        with _places(table, self._by, self.groups_) as groups:
            return self._transform(table, groups)

    def _example_filled(self, rows: Any) -> Any:
        """The row with gaps comes once for each group, as any of their fills may widen a type."""
        table, groups = self._check_columns(rows), np.arange(-1, len(self.groups_) + 1)
        if self._output_library(table) not in (table.library, "numpy"):
            return self.transform(rows)
        return self._transform(table.take(np.minimum(groups + 1, 1)), groups.clip(0))

    def _choices(self) -> dict[int, np.ndarray]:
        """For each column that has values, its overall fill and then that of each group."""
        overall, n_groups = self._statistics(), len(self.groups_)
        each = one_for_each_column(self, "group_statistics_", len(overall))
        label = "GroupImputer.group_statistics_[{}]".format
        return {
            j: _after(overall[c], checked(each[c], label(c), n_groups, kinds=""))
            for c, j in enumerate(self._chosen)
            if j not in self._empty
        }

    def _fit(self, table: Table, will_merge: bool = False) -> Array:
        by, *repeats = find_columns(table, self.by, "by")
        if repeats:
            raise ValueError(f"by must name one column, and {self.by!r} names {len(repeats) + 1}")
        columns = [j for j in self._choose_columns(table) or range(table.n_columns) if j != by]
        if not columns:
            raise ValueError(
                f"there is no column to fill besides by={self.by!r} "
                f"(n_features = {table.n_columns})"
            )
        seen, codes = self._see(table, by, columns)
        has_counts = any(isinstance(part, Pairs) for part in seen.held.values())
        self._store(table, by, seen, will_merge or (_merges(self) and not has_counts))
        return codes

    def _see(self, table: Table, by: int, columns: list[int]) -> tuple[Seen, Array]:
        """What a batch holds, and the group of each of its rows."""
        takes_mode = self.strategy == "most_frequent"
        numeric = [] if takes_mode else fills.quantity_columns(table, columns)
        others = sorted(set(columns) - set(numeric))
        if isinstance(table, GappedTable):
            return self._see_parts(table, by, numeric, others), None
        return self._see_rows(table, by, numeric, others)

    def _see_rows(
        self, table: Table, by: int, numeric: list[int], others: list[int]
    ) -> tuple[Seen, Array]:
        with code_table(table, [by]) as groups:
            grouping = Grouping(groups.codes[0], len(groups.labels[0]) + 1)
            _require_room(grouping.n_groups, len(numeric) + len(others))
            held, centres = self._of_numbers(table, numeric, grouping) if numeric else ({}, {})
            for j in others:
                held[j] = group_fills.pairs_of(table, j, grouping, self.strategy)
        return Seen(table.n_rows, cells.plain(groups.labels[0]), held, centres), grouping.codes

    def _see_parts(
        self, table: GappedTable, by: int, numeric: list[int], others: list[int]
    ) -> Seen:
        """One pass finds the groups and all that merges. Medians follow, once groups are known."""
        example, summed = table.example, numeric if _merges(self) else []
        worker = GroupImputer(by, self.strategy)  # which carries no earlier fit to the tasks

        def see(part: Table) -> Seen:
            require_declared(part, example, others if worker.strategy != "most_frequent" else ())
            seen, _ = worker._see_rows(part, by, summed, others)
            return seen._replace(held={j: group_fills.on_host(x) for j, x in seen.held.items()})

        def merge(first: Seen, second: Seen) -> Seen:
            seen = first.merge(second, example)
            require_few(len(seen.groups), example.label(by))
            for j, held in seen.held.items():
                require_few(len(held.counts) - 1, example.label(j))
            return seen

        seen = table.reduce(see, merge)
        groups = seen.groups
        _require_room(len(groups) + 1, len(numeric) + len(others))
        if summed == numeric:
            return seen

        def codes(part: Table) -> np.ndarray:
            with _places(part, by, groups) as places:
                return to_host(places)

        grouping = Grouping(table.partitions.lazily(codes), len(groups) + 1)
        return seen._replace(centres=self._of_numbers(table, numeric, grouping)[1])

    def _of_numbers(
        self, table: Table, columns: list[int], grouping: Grouping
    ) -> tuple[dict[int, Held], dict[int, Fills]]:
        whole = _worth_reading(table, columns)
        places = {j: c for c, j in enumerate(whole)}
        with table.numbers(columns=unless_all(table, whole), allow_missing=True) as X:
            summary = fills.summary_of(table, X, whole)
            if X.backend != "dask":
                grouping = grouping._replace(codes=to_backend(grouping.codes, X.backend))
            if self.strategy == "mean":
                sums = group_fills.sums_of(X, summary, grouping)
                return {j: sums[places[j]] for j in columns}, {}
            overall = fills.centres_of(X, summary, self.strategy)
            takes_median = np.array([each.method == "median" for each in overall])
            wanted, centres = takes_median[[places[j] for j in columns]], np.array(np.nan)
            if not wanted.all():
                centres = group_means(X, grouping).clip(summary.low, summary.high)
            if wanted.any():
                centres = np.where(takes_median, group_quantiles(X, grouping, 0.5)[0], centres)
        found = group_fills.from_centres(overall, np.transpose(centres), X.origin)
        return {}, {j: found[places[j]] for j in columns}

    def _store(self, table: Table, by: int, seen: Seen, keeps_state: bool) -> None:
        n_rows, found = seen.n_rows, seen.fills()
        columns, state = sorted(found), None
        overall = [found[j][0] for j in columns]
        if keeps_state:
            state = self.strategy, n_rows, {j: group_fills.plain(x) for j, x in seen.held.items()}
        self._keep_fit(
            table,
            [each.n_missing for each in overall],
            columns,
            n_rows,
            groups_=seen.groups,
            statistics_=fills.statistics_of(table, columns, overall, self.keep_empty_features),
            _by=by,
            _seen=state,
            _quantities=fills.quantities(columns, overall),
            group_statistics_=[found[j][1][1:] for j in columns],
        )

    def _transform(self, table: Table, groups: Array) -> Any:
        if self.strategy in ("mean", "median") and self._quantities and table.block() is not None:
            return self._in_floats(table, lambda floats: self._imputed(floats, groups))
        return self._imputed(table, groups)

    def _imputed(self, table: Table, groups: Array) -> Any:
        fills.require_numbers(table, self._quantities)
        choices = self._choices()
        floats = fills.float_columns(table, [j for j in choices if choices[j].dtype.kind in "fiub"])
        others = {j: _at_gaps(table, j, choices[j], groups) for j in choices.keys() - set(floats)}
        if not floats:
            return self._filled(table, others)
        whole = _worth_reading(table, floats) if cells.is_missing(self.missing_values) else floats
        unchanged = np.full(len(self.groups_) + 1, np.nan)
        values = np.array([choices.get(j, unchanged) for j in whole], np.float64).T
        with table.numbers(columns=unless_all(table, whole), allow_missing=True) as X:
            result = fill_by_group(X, values, to_backend(groups, X.backend))
            return self._completed(table, result, whole, fills=others)


@contextmanager
def _places(table: Table, by: int, groups: np.ndarray) -> Iterator[Array]:
    """Each row's code among these groups. Inside the block, the codes' device is current."""
    with code_table(table, [by]) as found:
        known = places_of(found.labels[0], groups)
        yield namespace(found.codes).asarray(known.astype(np.int32))[found.codes[0]]


def _after(first: Any, others: np.ndarray) -> np.ndarray:
    """One value and then the others, in their type if that holds it."""
    if isinstance(first, float) and others.dtype == np.float64:
        return np.concatenate([[first], others])
    with suppress(ValueError, TypeError, OverflowError), np.errstate(invalid="ignore"):
        if others.dtype != object and (head := np.array([first], others.dtype))[0] == first:
            return np.concatenate([head, others])
    joined = cells.objects([first, *cells.objects(others)])
    return joined if others.dtype == object else cells.tightened(joined)


def _require_room(n_groups: int, n_columns: int) -> None:
    require_room("the table of fills", 8 * n_groups * n_columns, copies=3)


def _worth_reading(table: Table, columns: list[int]) -> list[int]:
    """One block of floats is read in place with its column of groups, which spares a copy."""
    block = table.block()
    is_whole = block is not None and block.dtype.kind == "f" and len(columns) + 1 == table.n_columns
    return list(range(table.n_columns)) if is_whole else columns


def _at_gaps(table: Table, j: int, choices: np.ndarray, groups: Array) -> np.ndarray:
    return choices[to_host(groups[to_backend(table.missing_mask(j), backend_of(groups))])]
