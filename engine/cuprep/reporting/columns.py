"""The summary of one column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cuprep.cleaning.outliers import OutlierRemover
from cuprep.reduction.histograms import histogram
from cuprep.statistics.description import describe
from cuprep.tables import Table
from cuprep.tables.identifiers import code_counts
from cuprep.tables.nominal import coded
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import dense, to_host

BINS, TOP, LEVELS = 20, 5, 30
_FEW_NUMBERS = 8  # which are listed, rather than put in bins
_QUANTILES = 10


@dataclass
class Column:
    label: Any
    kind: str  # as `auto.kinds` has them, or "empty" or "nested"
    missing: int
    distinct: int | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    bins: list[tuple[Any, Any, int]] = field(default_factory=list)  # from, to, rows
    top: list[tuple[Any, int]] = field(default_factory=list)  # the commonest first
    outliers: int = 0
    fault: str | None = None  # why its numbers could not be measured


def summarised(table: Table, j: int, label: Any, kind: str) -> Column:
    column = Column(label, kind, count_missing(table, j))
    if column.missing == table.n_rows:
        column.kind = "empty"
    elif kind == "number":
        try:
            _measure(column, table, j)
        except ValueError as error:
            column.fault = str(error).replace("column 'x'", "it").replace("column 0", "it")
            _count(column, table, j)
    elif kind != "nested":
        _count(column, table, j)
    return column


def count_missing(table: Table, j: int) -> int:
    return int(table.gaps(j).sum())


def floats(table: Table, j: int) -> Array:
    """A column in float64, and less some origin if it has large integers."""
    with table.numbers(columns=[j], allow_missing=True) as numbers:
        return dense(numbers)[:, 0].astype(np.float64, copy=False)


def levels(table: Table, j: int, column: Column) -> np.ndarray:
    """A few groups of rows, with NaN for gaps: tenths of numbers, or the commonest values."""
    with coded(table, columns=[j]) as ((codes,), _):
        counts = code_counts(codes)[1:]
        if len(counts) > _QUANTILES and column.kind in ("number", "date"):
            groups = (np.cumsum(counts) - counts / 2) * _QUANTILES // counts.sum()
        else:
            groups = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), LEVELS)
        return np.append(np.nan, groups).astype(np.float32)[to_host(codes)]


def _measure(column: Column, table: Table, j: int) -> None:
    alone = table.assembled([j], ["x"])
    found = describe(alone)
    row = {name: _first(found[name]) for name in ("mean", "std", "min", "median", "max")}
    column.distinct, column.figures = _first(found["distinct"]), row
    if _first(found["distinct"]) <= _FEW_NUMBERS:
        _count(column, table, j)
    else:
        counts, edges = (to_host(part).tolist() for part in histogram(alone, _bins(row, table, j)))
        column.bins = list(zip(edges, edges[1:], counts, strict=False))
    if _first(found["distinct"]) > 2:
        column.outliers = table.n_rows - len(OutlierRemover("iqr").fit(alone).sample_indices_)


def _bins(figures: dict[str, Any], table: Table, j: int) -> Any:
    """Whole numbers get bins of a whole width, or some bins would hold more numbers than others."""
    low, high = figures["min"], figures["max"]
    if None in (low, high) or max(-low, high) > 2**50:
        return BINS
    values = floats(table, j)
    if (namespace(values).floor(values) < values).any():
        return BINS
    width = (high - low) // BINS + 1
    return np.arange(low, high + width + 1, width, dtype=np.float64)


def _first(values: Any) -> Any:
    if hasattr(values, "to_pylist"):
        return values.to_pylist()[0]
    return (values.to_list() if hasattr(values, "to_list") else values.tolist())[0]


def _count(column: Column, table: Table, j: int) -> None:
    with coded(table, columns=[j]) as ((codes,), (labels,)):
        counts = code_counts(codes)[1:]
    column.distinct = len(labels)
    order = np.argsort(-counts, kind="stable")[:LEVELS]
    column.top = [(labels[i], int(counts[i])) for i in order]
    if column.kind == "date":
        column.figures = {"first": labels[0], "last": labels[-1]}
    if labels.dtype.kind == "M" and len(labels) > TOP:
        ticks = (labels - labels[0]).astype(np.float64)
        sizes, edges = np.histogram(ticks, BINS, weights=counts)
        ends = labels[0] + edges.astype(np.int64).astype((labels[:1] - labels[0]).dtype)
        ends[-1] = labels[-1]
        column.bins = list(zip(ends, ends[1:], sizes.tolist(), strict=False))
