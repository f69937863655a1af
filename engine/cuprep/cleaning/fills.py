"""The value that fills each column: its mean, median or mode, or a constant."""

import operator
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cuprep.accumulators import Accumulator, Statistic
from cuprep.accumulators.moments import ColumnMoments, ColumnStats
from cuprep.accumulators.quantiles import Quantiles, Skewness, SparseModes
from cuprep.accumulators.value_counts import CategoryCounts
from cuprep.data import Table, cells
from cuprep.data.filling import PLACEHOLDERS, absolute, is_number
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import dense, to_host

Strategy: TypeAlias = str | Callable[[np.ndarray], float]

_MOST_SKEW = 0.5  # up to which "auto" takes the mean


class ColumnFill(NamedTuple):
    value: object  # NaN if the column has no values
    n_missing: int
    method: Strategy


Fills: TypeAlias = list[ColumnFill]
FillsFit: TypeAlias = Generator[Statistic, Any, Fills]


def quantity_columns(schema: Table, columns: Sequence[int]) -> list[int]:
    """Return those of the columns that hold numbers other than booleans."""
    if (block := schema.block()) is not None:
        return list(columns) if block.dtype.kind != "b" else []
    return [
        j
        for j in columns
        if schema.is_float(j) or (schema.kind(j) == "numeric" and schema.dtype_of(j).kind != "b")
    ]


def number_fills(
    centres: np.ndarray, origin: np.ndarray, n_values: np.ndarray, n_rows: int, methods: list[str]
) -> Fills:
    values = np.where(n_values > 0, centres, np.nan).tolist()
    for c in np.flatnonzero(origin):
        (values[c],) = absolute(np.array(values[c : c + 1]), origin[c]).tolist()
    return list(map(ColumnFill, values, (n_rows - n_values).astype(np.int64).tolist(), methods))


def needs_median(skewness: np.ndarray, stats: ColumnStats) -> np.ndarray:
    """Return which columns "auto" fills with their median."""
    return ~(np.abs(skewness) <= _MOST_SKEW) & ~stats.is_constant


def centre_fills(columns: Positions, stats: ColumnStats, strategy: Strategy) -> FillsFit:
    """Find the fills for "mean", "median", "auto" or a sparse table's mode, given the moments."""
    moments, centres, method = stats.moments, stats.moments.mean, "mean"
    if strategy == "most_frequent":
        centres, method = (yield SparseModes(columns, stats)), "most_frequent"
    takes_median = np.full(len(centres), strategy == "median")
    if strategy == "auto":
        skewness = yield Skewness(columns, stats)
        takes_median = needs_median(skewness, stats)
    if takes_median.any():
        (medians,) = yield Quantiles(columns, stats, [0.5])
        centres = np.where(takes_median, medians, centres)
    methods = np.where(takes_median, "median", method).tolist()
    return number_fills(centres, moments.origin, moments.n_values, stats.n_rows, methods)


def function_fills(
    source: Source, columns: Positions, function: Callable[[np.ndarray], float]
) -> Fills:
    X, found = source.numbers(columns), []
    for column, origin in zip(_host_columns(X), X.origin.tolist(), strict=True):
        values = column[column == column] + origin
        value = float(function(values)) if len(values) else np.nan
        found.append(ColumnFill(value, X.n_rows - len(values), function))
    return found


def _host_columns(X: Matrix) -> Iterator[np.ndarray]:
    if isinstance(X, SparseMatrix):
        by_column = X.on("cpu").csr.tocsc()
        return (by_column[:, [c]].toarray()[:, 0] for c in range(X.n_columns))
    return (to_host(dense(X.columns(slice(c, c + 1))))[:, 0] for c in range(X.n_columns))


def label_fill(found: CategoryCounts, n_rows: int, takes_median: bool) -> tuple[ColumnFill, int]:
    """Return the least of the modes, or the lower median, and its position among the labels."""
    assert found.counts is not None
    counts, method = found.counts[1:], "median" if takes_median else "most_frequent"
    if not (n_values := int(counts.sum())):
        return ColumnFill(np.nan, n_rows, method), 0
    at = int(counts.cumsum().searchsorted((n_values + 1) // 2) if takes_median else counts.argmax())
    return ColumnFill(cells.objects(found.labels[at : at + 1])[0], n_rows - n_values, method), at


@dataclass(frozen=True)
class ConstantFills(Accumulator[tuple[int, Fills], tuple[int, Fills]]):
    """Counts the rows and the missing cells. The first batch with values decides a placeholder."""

    columns: Sequence[int]
    value: object  # None is the placeholder for each column's kind

    def update(self, batch: Source) -> tuple[int, Fills]:
        """This also takes a whole source: in one pass for its numbers, and one for the rest."""
        table, columns, value = batch.table, self.columns, self.value
        is_block = table.block() is not None and table.is_exact(0)
        exact = list(columns if is_block else filter(table.is_exact, columns))
        n_missing: dict[int, int] = {}
        if exact:
            stats = ColumnMoments(unless_all(table, exact), "mean").update(batch)
            n_rows, counts = stats.n_rows, (stats.n_rows - stats.n_values).astype(int).tolist()
            n_missing.update(zip(exact, counts, strict=True))
        if others := [j for j in columns if j not in n_missing]:
            counted = batch.reduce(lambda part: _count_missing(part.table, others), operator.add)
            n_rows, *counts = counted.tolist()
            n_missing.update(zip(others, counts, strict=True))
        if value is not None and not is_number(value):
            for j in exact:
                if not others or 0 < n_missing[j] < n_rows:
                    raise ValueError(
                        f"fill_value={value!r} cannot be cast to the numbers of {table.label(j)}: "
                        "pass a number, or choose other columns with columns="
                    )
        values = [value] * len(columns)
        if value is None:
            kinds = ["numeric"] * len(columns) if is_block else map(table.kind, columns)
            values = [PLACEHOLDERS.get(kind, np.nan) for kind in kinds]
        pairs = zip(values, columns, strict=True)
        return n_rows, [ColumnFill(x, n_missing[j], "constant") for x, j in pairs]

    def collect(self, source: Source) -> tuple[int, Fills]:
        return self.update(source)

    def merge(self, earlier: tuple[int, Fills], later: tuple[int, Fills]) -> tuple[int, Fills]:
        return earlier[0] + later[0], [
            (b if a.n_missing == earlier[0] else a)._replace(n_missing=a.n_missing + b.n_missing)
            for a, b in zip(earlier[1], later[1], strict=True)
        ]

    def result(self, state: tuple[int, Fills]) -> tuple[int, Fills]:
        return state

    def save(self, state: tuple[int, Fills]) -> object:
        return state[0], list(map(tuple, state[1]))

    def load(self, saved: tuple[int, Fills]) -> tuple[int, Fills]:
        return saved[0], list(map(ColumnFill._make, saved[1]))


def _count_missing(table: Table, columns: Sequence[int]) -> np.ndarray:
    """Return the number of rows, and then that of each column's missing cells."""
    return np.array([table.n_rows, *(int(table.missing_mask(j).sum()) for j in columns)])


def as_statistics(table: Table, columns: Sequence[int], fills: Fills, keep: bool) -> np.ndarray:
    """Return float64 values, or objects if that would change one. `keep` fills empty columns."""
    values = [each.value for each in fills]
    if keep:
        values = [
            PLACEHOLDERS.get(table.kind(j), np.nan) if cells.is_missing(value) else value
            for j, value in zip(columns, values, strict=True)
        ]
    method, holds_objects = fills[0].method, table.names is None and table.native.dtype == object
    if method == "constant" or (holds_objects and method == "most_frequent"):
        return cells.objects(values)
    return np.array(values, np.float64) if all(map(_is_float, values)) else cells.objects(values)


def _is_float(x: Any) -> bool:
    return type(x) is float or (is_number(x) and not isinstance(x, bool) and float(x) == x)
