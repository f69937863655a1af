"""What the pictures read from a table: its names, its numbers and its commonest labels."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from numbers import Number
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.data import Table
from cuprep.data.identifiers import code_counts
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column, find_columns
from cuprep.data.types import ColumnLike, Columns
from cuprep.plot.canvas import COLOURS, GREY, short
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix

_UNNAMED = "values"
_RESOLUTION = 1e-9  # of an axis, as a share of its values

ChosenColumns: TypeAlias = Columns | Hashable  # which may also be one label


def name_of(table: Table, j: int) -> str:
    if table.names is not None and (not table.is_column or table.names[j] not in (None, "")):
        return str(table.names[j])
    return _UNNAMED if table.is_column else f"column {j}"


def numeric_columns(table: Table, columns: ChosenColumns, but: int | None = None) -> list[int]:
    """Named columns must hold numbers. By default, the others are passed over."""
    if columns is not None and not means_numeric(table, columns):
        chosen = find_columns(table, columns, "columns")
        if others := [j for j in chosen if table.kind(j) != "numeric"]:
            table.matrix(others)  # which refuses them by name
        return chosen
    if chosen := [j for j in range(table.n_columns) if j != but and table.kind(j) == "numeric"]:
        return chosen
    raise ValueError("the table has no numeric column to draw: convert or encode one")


def means_numeric(table: Table, columns: ChosenColumns) -> bool:
    return isinstance(columns, str) and columns == "numeric" and columns not in (table.names or ())


def companion(
    table: Table, y: ColumnLike | Hashable, argument: str
) -> tuple[Table, int, int | None]:
    """Return, for values or a column's name, their table, their place there, and that in X."""
    is_label = isinstance(y, str | Number) or (isinstance(y, tuple) and y in (table.names or ()))
    if not is_label:
        return aligned_column(table, y, argument), 0, None
    j = find_columns(table, y, argument)[0]
    return table, j, j


@contextmanager
def numbers(table: Table, columns: list[int]) -> Iterator[tuple[Matrix, Moments]]:
    chosen = None if columns == list(range(table.n_columns)) else columns
    with table.numbers(columns=chosen, allow_missing=True) as X:
        yield X, table.summary(X, columns=chosen, allow_missing=True, for_squares=False)


class Scale(NamedTuple):
    """How a matrix's relative numbers go on an axis, which cannot resolve 2**60 + 1."""

    shift: float
    remark: str

    @classmethod
    def of(cls, summary: Moments, j: int = 0) -> "Scale":
        origin = float(summary.origin[j])
        if not origin or summary.high[j] - summary.low[j] > abs(origin) * _RESOLUTION:
            return cls(origin, "")
        return cls(0.0, f"offset from {int(origin):,}")


class LabelCounts(NamedTuple):
    """A column's labels. Code 0 is missing, and code i is `labels[i - 1]`."""

    codes: Array
    labels: np.ndarray
    counts: np.ndarray  # for each code
    heading: str  # the column's name, if it has one

    @classmethod
    def of(cls, table: Table, j: int) -> "LabelCounts":
        with coded(table, columns=[j]) as ((codes,), (labels,)):
            counts = code_counts(codes, len(labels))
        is_unnamed = table.is_column and name_of(table, j) == _UNNAMED
        return cls(codes, labels, counts, "" if is_unnamed else short(name_of(table, j)))

    def commonest(self, most: int) -> np.ndarray:
        """Return codes in the labels' order if all fit, and else from the commonest down."""
        if len(self.labels) <= most:
            return np.arange(1, len(self.labels) + 1)
        return 1 + np.argsort(-self.counts[1:], kind="stable")[:most]

    def name(self, code: int, width: int = 28) -> str:
        if not code:
            return "(missing)"
        label = self.labels[code - 1]
        is_whole = (
            isinstance(label, float | np.floating) and abs(float(label)) < 1e15 and not label % 1
        )
        return short(int(label) if is_whole else label, width)

    def groups(self) -> "RowGroups":
        """Return groups with a colour each for the commonest labels, and greys for the others."""
        shown = self.commonest(len(COLOURS))
        names, colours = [self.name(code) for code in shown], list(COLOURS[: len(shown)])
        group_of = np.full(len(self.counts), len(shown), np.uint8)
        group_of[shown] = np.arange(len(shown))
        if rest := len(self.labels) - len(shown):
            names, colours = [*names, f"({rest:,} more)"], [*colours, GREY]
        if self.counts[0]:
            group_of[0] = len(names)
            names, colours = [*names, self.name(0)], [*colours, "0.25"]
        return RowGroups(
            namespace(self.codes).asarray(group_of)[self.codes], names, colours, self.heading
        )


class RowGroups(NamedTuple):
    of_rows: Array
    names: list[str]
    colours: list[str]
    heading: str
