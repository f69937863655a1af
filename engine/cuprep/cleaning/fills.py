"""The value that fills each column's gaps: its mean, median or mode, or a constant."""

import operator
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cuprep.cleaning.imputer import PLACEHOLDERS
from cuprep.cleaning.parted import declared, over_rows, require_declared, require_few
from cuprep.data import Table, cells
from cuprep.data.coded_columns import code_table
from cuprep.data.filling import absolute
from cuprep.data.labels import added
from cuprep.data.selection import unless_all
from cuprep_kernels.moments import Moments, skewness
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.by_column import map_columns
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.transfer import dense, to_host

_MOST_SKEW = 0.5  # up to which "auto" takes the mean


class Fill(NamedTuple):
    value: Any  # NaN if the column has no values
    n_missing: int
    method: Any


class Frequencies(NamedTuple):
    """A column's sorted distinct values and how often each occurs."""

    labels: np.ndarray
    counts: np.ndarray

    def merge(self, other: "Frequencies") -> "Frequencies":
        return Frequencies(*added((self.labels, other.labels), (self.counts, other.counts)))

    def centre(self, method: str) -> int:
        """Where the least of the commonest values is, or the lower of the two middle ones."""
        if method == "median":
            return int(self.counts.cumsum().searchsorted((self.counts.sum() + 1) // 2))
        return int(self.counts.argmax())

    def fill(self, n_rows: int, method: str = "most_frequent") -> Fill:
        if not (n_values := int(self.counts.sum())):
            return Fill(np.nan, n_rows, method)
        at = self.centre(method)
        return Fill(cells.objects(self.labels[at : at + 1])[0], n_rows - n_values, method)


def tallies_of(table: Table, columns: Sequence[int], by_kind: bool = False) -> list[Frequencies]:
    """`by_kind` says that the columns were chosen for their kind, which they must truly have."""
    example = declared(table)

    def tally(part: Table) -> list[Frequencies]:
        require_declared(part, example, columns if by_kind else ())
        return _tallies(part, columns)

    def merge(first: list[Frequencies], second: list[Frequencies]) -> list[Frequencies]:
        merged = list(map(Frequencies.merge, first, second))
        for j, each in zip(columns, merged, strict=True):
            require_few(len(each.counts), example.label(j))
        return merged

    return over_rows(table, tally, merge)


def _tallies(table: Table, columns: Sequence[int]) -> list[Frequencies]:
    """Floats are sorted: they are often mostly distinct, and then coding them is far slower."""
    tallies, floats = {}, float_columns(table, columns)
    if floats:
        with table.numbers(columns=unless_all(table, floats), allow_missing=True) as X:
            counted = map_columns(lambda _, column: _counted(column), X, range(len(floats)))
        for j, (labels, counts) in zip(floats, counted, strict=True):
            tallies[j] = Frequencies(labels.astype(_label_type(table, j), copy=False), counts)
    if others := [j for j in columns if j not in tallies]:
        with code_table(table, others) as found:
            for c, j in enumerate(others):
                tallies[j] = Frequencies(cells.plain(found.labels[c]), found.counts(c)[1:])
    return [tallies[j] for j in columns]


def _counted(column: Array) -> Frequencies:
    labels, counts = map(
        to_host, namespace(column).unique(column[column == column], return_counts=True)
    )
    if len(labels) and max(-labels[0], labels[-1]) == np.inf:
        raise NotFiniteError("the table has infinite values")
    return Frequencies(labels + 0.0, counts)  # the two zeros tie


def _label_type(table: Table, j: int) -> np.dtype:
    block = table.block()
    return np.promote_types((table.values(j) if block is None else block).dtype, np.float32)


def quantity_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Those that hold numbers other than booleans."""
    table = declared(table)
    if (block := table.block()) is not None:
        return list(columns) if block.dtype.kind != "b" else []
    return [
        j
        for j in columns
        if table.is_float(j) or (table.kind(j) == "numeric" and table.values(j).dtype != bool)
    ]


def number_fills(
    centres: np.ndarray, origin: np.ndarray, n_values: np.ndarray, n_rows: int, methods: Any
) -> list[Fill]:
    values = np.where(n_values > 0, centres, np.nan).tolist()
    for c in np.flatnonzero(origin):
        (values[c],) = absolute(np.array(values[c : c + 1]), origin[c]).tolist()
    n_missing = (n_rows - n_values).astype(np.int64).tolist()
    return list(map(Fill, values, n_missing, np.broadcast_to(methods, len(values)).tolist()))


def summary_of(table: Table, X: Matrix, columns: Sequence[int]) -> Moments:
    return table.summary(X, columns=columns, allow_missing=True, for_squares=False)


def centres_of(X: Matrix, summary: Moments, strategy: Any) -> list[Fill]:
    """By "mean", "median", "auto", or a function of a column's values."""
    if callable(strategy):
        columns = (to_host(dense(X.columns(slice(c, c + 1))))[:, 0] for c in range(X.n_columns))
        observed = (
            x[x == x] + origin for x, origin in zip(columns, X.origin.tolist(), strict=True)
        )
        return [
            Fill(float(strategy(x)) if len(x) else np.nan, X.n_rows - len(x), strategy)
            for x in observed
        ]
    takes_median = np.full(X.n_columns, strategy == "median")
    if strategy == "auto":
        takes_median = ~(np.abs(skewness(X, summary)) <= _MOST_SKEW) & ~summary.is_constant
    centres = summary.mean
    if takes_median.any():
        centres = np.where(takes_median, quantiles(X, summary, 0.5)[0], centres)
    methods = np.where(takes_median, "median", "mean")
    return number_fills(centres, summary.origin, summary.n_values, X.n_rows, methods)


def label_method(table: Table, j: int, strategy: str) -> str:
    """For a column that has no mean. Times have a middle, and text has only a mode."""
    is_ordered = table.kind(j) == "other" and strategy != "most_frequent"
    return "median" if is_ordered else "most_frequent"


def constant_fills(table: Table, columns: Sequence[int], value: Any) -> list[Fill]:
    is_block = table.block() is not None and table.is_exact(0)
    exact = list(columns if is_block else filter(table.is_exact, columns))
    n_missing = {}
    if exact:
        with table.numbers(columns=unless_all(table, exact), allow_missing=True) as X:
            counts = table.n_rows - summary_of(table, X, exact).n_values
        n_missing = dict(zip(exact, counts.astype(np.int64).tolist(), strict=True))
    if others := [j for j in columns if j not in n_missing]:
        missing = over_rows(
            table,
            lambda part: np.array([int(part.missing_mask(j).sum()) for j in others]),
            operator.add,
        )
        n_missing.update(zip(others, missing.tolist(), strict=True))
    if value is not None and not is_number(value):
        for j in exact:
            if len(exact) == len(columns) or 0 < n_missing[j] < table.n_rows:
                raise ValueError(
                    f"fill_value={value!r} cannot be cast to the numbers of {table.label(j)}: "
                    "pass a number, or choose other columns with columns="
                )
    values = [value] * len(columns)
    if value is None:
        kinds = ["numeric"] * len(columns) if is_block else map(table.kind, columns)
        values = [PLACEHOLDERS.get(kind, np.nan) for kind in kinds]
    return [Fill(x, n_missing[j], "constant") for j, x in zip(columns, values, strict=True)]


def is_number(value: Any) -> bool:
    if type(value) is float or type(value) is int:  # an abstract class takes far longer to ask
        return True
    return isinstance(value, (Real, np.bool_)) and not isinstance(value, np.timedelta64)


def statistics_of(
    table: Table, columns: Sequence[int], fills: list[Fill], keep: bool
) -> np.ndarray:
    """The values as float64, or as objects if that would change one. `keep` fills empty columns."""
    values = [each.value for each in fills]
    if keep:
        values = [
            PLACEHOLDERS.get(table.kind(j), np.nan) if cells.is_missing(value) else value
            for j, value in zip(columns, values, strict=True)
        ]
    holds_objects = table.names is None and table.native.dtype == object
    are_labels = fills[0].method == "constant" or (
        holds_objects and fills[0].method == "most_frequent"
    )
    are_floats = not are_labels and (
        set(map(type, values)) == {float} or all(map(_is_float, values))
    )
    return np.array(values, np.float64) if are_floats else cells.objects(values)


def _is_float(x: Any) -> bool:
    return type(x) is float or (is_number(x) and not isinstance(x, bool) and float(x) == x)


def quantities(columns: Sequence[int], fills: list[Fill]) -> list[int]:
    """The columns whose fill was computed from numbers."""
    return [
        j
        for j, (value, _, method) in zip(columns, fills, strict=True)
        if method not in ("most_frequent", "constant") and is_number(value) and value == value
    ]


def require_numbers(table: Table, columns: Sequence[int]) -> None:
    """A column with no values may have any type."""
    for j in columns if table.block() is None else ():
        if table.kind(j) != "numeric" and not table.missing_mask(j).all():
            raise ValueError(f"{table.label(j)} held numbers in fit, and now holds text or dates")


def float_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Those that hold floats, which the `fill` op can work on."""
    if (block := table.block()) is not None:
        return list(columns) if block.dtype.kind == "f" and table.is_exact(0) else []
    return list(filter(table.is_float, columns))
