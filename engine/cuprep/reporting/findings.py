"""Everything that the report says of a table, as plain values."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuprep.data import Table, as_table
from cuprep.data.cells import unmasked
from cuprep.data.code_templates import CodeTemplates
from cuprep.data.selection import aligned_column, find_column
from cuprep.data.targets import is_continuous
from cuprep.data.types import ColumnLike, TableLike
from cuprep.plan.parse import nested_cells
from cuprep.reporting.associations import Associations, associations, can_associate
from cuprep.reporting.columns import ColumnSummary, summarised
from cuprep.reporting.drifting.comparisons import ColumnDrift, compare
from cuprep.reporting.loading import loaded
from cuprep.reporting.reading import CleanedTable, read
from cuprep.reporting.repeats import find_repeats
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

MOST_COLUMNS, MOST_ASSOCIATED = 100, 24
_UNBALANCED = 3  # the largest class over the smallest
_CLASS_KINDS = ("number", "boolean", "category", "constant")


@dataclass(frozen=True)
class Findings:
    """Columns go by position, as in `CleanedTable`."""

    templates: CodeTemplates
    n_rows: int
    n_all_rows: int  # which are more, if those are a sample
    labels: list[Hashable]
    is_renamed: bool
    arguments: dict[str, object]
    changes: list[dict[str, Any]]
    infinite: dict[int, int]
    refusals: dict[int, str]
    nested: list[int]
    columns: dict[int, ColumnSummary]  # those that the page has room for
    missing: list[int]  # cells, in every column
    incomplete_rows: int
    duplicates: int  # rows that equal an earlier one
    copies: list[range]  # those of them that chance does not explain
    associations: Associations  # the target comes first, if `is_target_associated`
    n_unassociated: int  # columns for which there was no room
    is_target_associated: bool
    target: ColumnSummary | None
    target_position: int | None  # None if it was given as values
    classes: list[tuple[Hashable, int]]  # the largest first; none if the target holds amounts
    is_target_untidy: bool  # it is values with missing cells or slips, which no step would mend
    sample_rows: list[tuple[object, ...]]  # their cells as given, in the summarised columns
    drift: list[ColumnDrift]  # empty if there is no reference

    @property
    def is_sample(self) -> bool:
        return self.n_rows < self.n_all_rows

    @property
    def is_target_apart(self) -> bool:
        return self.target is not None and self.target_position is None

    @property
    def n_copies(self) -> int:
        return sum(map(len, self.copies))

    @property
    def is_unbalanced(self) -> bool:
        return bool(self.classes) and self.classes[0][1] >= _UNBALANCED * self.classes[-1][1]


def examine(
    X: TableLike,
    target: ColumnLike | Hashable,
    reference: TableLike | None = None,
    n_sample_rows: int = 0,
) -> Findings:
    is_apart = hasattr(target, "__len__") and not isinstance(target, str | bytes | tuple)
    given, drawn, n_all_rows = loaded(X, target if is_apart else None)  # type: ignore[arg-type]
    position, values = _find_target(given, drawn if is_apart else target)
    reading = read(given)
    missing, n_incomplete = _count_missing(reading)
    whole = given if given.n_rows == n_all_rows else X
    drift = [] if reference is None else compare(reference, whole)[0]
    drifted = [x.position for x in drift if x.shift.cause and x.position is not None]
    extra = {position, *[j for j in drifted if j >= MOST_COLUMNS][:MOST_COLUMNS]}
    shown = [j for j in range(given.n_columns) if j < MOST_COLUMNS or j in extra]
    columns = {j: _column(reading, j, reading.labels[j], j == position) for j in shown}
    candidates = [(columns[j], reading.source(j)) for j in shown if j != position]
    outcome, classes, is_untidy, apart_source = None, [], False, None
    if target is not None:
        source = reading.source(position or 0)
        if values is None:
            outcome = columns[position or 0]
        else:
            apart = read(as_table(values.assemble([0], ["target"])))
            outcome, source = _column(apart, 0, "target", True), apart.source(0)
            apart_source = None if apart.nested else source[0]
            is_untidy = bool(apart.changes or outcome.missing)
        candidates.insert(0, (outcome, source))
        classes = outcome.top if _holds_classes(outcome, *source) else []
    candidates = [each for each in candidates if can_associate(each[0])]
    chosen = candidates[:MOST_ASSOCIATED]
    repeats = find_repeats(reading, apart_source)
    return Findings(
        templates=CodeTemplates.of(X, given),
        n_rows=given.n_rows,
        n_all_rows=n_all_rows,
        labels=reading.labels,
        is_renamed=reading.is_renamed,
        arguments=reading.arguments,
        changes=reading.changes,
        infinite=reading.infinite,
        refusals=reading.refusals,
        nested=reading.nested,
        columns=columns,
        missing=missing,
        incomplete_rows=n_incomplete,
        duplicates=repeats.total,
        copies=_runs(repeats.copies) if n_all_rows == given.n_rows else [],
        associations=associations([x for x, _ in chosen], [x for _, x in chosen]),
        n_unassociated=len(candidates) - len(chosen),
        is_target_associated=outcome is not None and can_associate(outcome),
        target=outcome,
        target_position=position,
        classes=classes,
        is_target_untidy=is_untidy,
        sample_rows=_sample_rows(given, shown, n_sample_rows),
        drift=drift,
    )


def _sample_rows(table: Table, columns: list[int], count: int) -> list[tuple[object, ...]]:
    """Return rows at even steps from the first to the last, with None for missing cells."""
    if not count:
        return []
    rows = table.take(np.linspace(0, table.n_rows - 1, min(count, table.n_rows)).astype(np.intp))
    if rows.gpu_data is not None and rows.names is None:
        rows = as_table(to_host(rows.gpu_data))
    return list(zip(*(_cells(rows, j) for j in columns), strict=True))


def _cells(table: Table, j: int) -> list[object]:
    """A float32 keeps its type, and so its few digits."""
    if table.is_float(j):
        return [None if np.isnan(x) else x for x in unmasked(to_host(table.values(j)))]
    return nested_cells(table, j)


def _find_target(table: Table, target: ColumnLike | Hashable) -> tuple[int | None, Table | None]:
    """Return the target's position in the table, or else its values."""
    if target is None:
        return None, None
    is_label = isinstance(target, tuple) and target in (table.names or ())
    if not (is_label or isinstance(target, str | bytes) or not hasattr(target, "__len__")):
        return None, aligned_column(table, target, "target")
    found = find_column(table, target, "target")
    if len(found) > 1:
        raise ValueError(f"target names {target!r}, and {len(found)} columns have that name")
    return found[0], None


def _column(reading: CleanedTable, j: int, label: Hashable, is_target: bool) -> ColumnSummary:
    name = "" if reading.table.names is None else reading.table.names[j]
    return summarised(*reading.source(j), name, label, j in reading.nested, is_target)


def _holds_classes(target: ColumnSummary, table: Table, j: int) -> bool:
    if not target.top or len(target.top) != target.distinct or target.kind not in _CLASS_KINDS:
        return False
    return not is_continuous(as_table(table.assemble([j], ["x"])))


def _count_missing(reading: CleanedTable) -> tuple[list[int], int]:
    """Return the number of missing cells in each column, and of rows that have any."""
    counts: list[int] = []
    is_incomplete: Array = False
    for table, j in map(reading.source, range(reading.table.n_columns)):
        is_absent = table.missing_mask(j)
        counts.append(int(is_absent.sum()))
        is_incomplete = is_absent | is_incomplete
    return counts, int(is_incomplete.sum())


def _runs(rows: np.ndarray) -> list[range]:
    """Return sorted positions as stretches of consecutive ones."""
    starts, lasts = rows[np.diff(rows, prepend=-2) > 1], rows[np.diff(rows, append=-1) != 1]
    return list(map(range, starts.tolist(), (lasts + 1).tolist()))
