"""The summary of one column."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

import cuprep
from cuprep.data import Table, as_table
from cuprep.data.cell_lists import to_list
from cuprep.data.relabelled import relabelled
from cuprep.parsing.kinds import Levels, examined, levels_of
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import dense, to_host

BINS, TOP, LEVELS = 20, 5, 30
_FEW_NUMBERS = 10  # which are listed, rather than put in bins
_QUANTILES = 10
_FIGURES = ("mean", "std", "min", "median", "max")
DESCRIPTIVE = ("number", "boolean", "category", "date")

HistogramBin: TypeAlias = tuple[Any, Any, int]  # from, to (numbers or times), rows


@dataclass
class ColumnSummary:
    label: Hashable
    kind: str  # as `parsing.kinds` has them, or "empty" or "nested"
    missing: int
    is_numeric: bool = False  # so that arithmetic on it means something
    distinct: int | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    bins: list[HistogramBin] = field(default_factory=list)
    top: list[tuple[Hashable, int]] = field(default_factory=list)  # the commonest first
    outliers: int = 0
    is_peaked: bool = False  # its quartiles are equal, so `outliers` is among its other values
    fault: str | None = None  # why its numbers could not be measured


def summarised(
    table: Table, j: int, name: Hashable, label: Hashable, is_nested: bool, is_target: bool
) -> ColumnSummary:
    missing = int(table.missing_mask(j).sum())
    if is_nested or missing == table.n_rows:
        return ColumnSummary(label, "nested" if is_nested else "empty", missing)
    verdict, levels = examined(table, j, name)
    kind, holds_numbers = verdict.kind, table.kind(j) == "numeric"
    if is_target and holds_numbers and kind == "identifier":
        kind = "number"
    column = ColumnSummary(label, kind, missing, holds_numbers and kind in ("number", "boolean"))
    if holds_numbers and kind == "number":
        try:
            _measure(column, table, j)
        except ValueError as error:
            column.fault = str(error)
    if not column.bins:
        _count(column, levels or levels_of(table, j))
    return column


def floats(table: Table, j: int) -> Array:
    """Return a column in float64, and less some origin if it has large integers."""
    with table.numbers(columns=[j], allow_missing=True) as numbers:
        return dense(numbers)[:, 0].astype(np.float64, copy=False)


def grouped(table: Table, j: int, column: ColumnSummary) -> np.ndarray:
    """Return each row's group, or NaN: a tenth of the numbers, or one of the commonest values."""
    levels = levels_of(table, j)
    counts = levels.counts[1:]
    if len(counts) > _QUANTILES and column.kind in ("number", "date"):
        groups = (np.cumsum(counts) - counts / 2) * _QUANTILES // counts.sum()
    else:
        groups = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), LEVELS)
    return np.append(np.nan, groups).astype(np.float32)[to_host(levels.codes)]


def _measure(column: ColumnSummary, table: Table, j: int) -> None:
    alone = relabelled(as_table(table.assemble([j], ["x"])), ["it"])
    with alone.numbers(allow_missing=True) as numbers:
        alone.summary(numbers, allow_missing=True)  # refuses what float64 cannot square
    described = cuprep.describe(alone)
    found = {name: to_list(described[name])[0] for name in (*_FIGURES, "distinct", "q25", "q75")}
    column.figures = {name: found[name] for name in _FIGURES}
    column.distinct = distinct = found["distinct"]
    if distinct > _FEW_NUMBERS:
        bins = cuprep.histogram(alone, _bins(found["min"], found["max"], table, j))
        counts, edges = (to_host(part).tolist() for part in bins)
        column.bins = list(zip(edges, edges[1:], counts, strict=False))
    if distinct > 2:
        column.is_peaked = found["q25"] == found["q75"]
        if judged := _off_peak(table, j) if column.is_peaked else alone:
            kept = cuprep.OutlierRemover("iqr").fit(judged).sample_indices_
            column.outliers = judged.n_rows - len(kept)


def _off_peak(table: Table, j: int) -> Table | None:
    """Return the values other than the median, as a table, if there are any."""
    values = floats(table, j)
    xp = namespace(values)
    values = values[~xp.isnan(values)]
    values = values[values != xp.median(values)]
    return relabelled(as_table(values[:, None]), ["it"]) if len(values) else None


def _bins(low: float | None, high: float | None, table: Table, j: int) -> int | np.ndarray:
    """Whole numbers get bins of a whole width, or some bins would hold more numbers than others."""
    if low is None or high is None or max(-low, high) > 2**50:
        return BINS
    values = floats(table, j)
    if (namespace(values).floor(values) < values).any():
        return BINS
    width = (high - low) // BINS + 1
    return np.arange(low, high + width + 1, width, dtype=np.float64)


def _count(column: ColumnSummary, levels: Levels) -> None:
    labels, counts = levels.labels, levels.counts[1:]
    column.distinct = len(labels)
    order = np.argsort(-counts, kind="stable")[:LEVELS]
    column.top = [(labels[i], int(counts[i])) for i in order]
    if column.kind == "date":
        column.figures = {"first": labels[0], "last": labels[-1]}
    if labels.dtype.kind == "M" and len(labels) > TOP:
        column.bins = _time_bins(labels, counts)


def _time_bins(times: np.ndarray, counts: np.ndarray) -> list[HistogramBin]:
    """Each bin is a whole number of the column's own steps, such as days."""
    ticks = (times - times[0]).astype(np.int64).astype(np.uint64)  # the span may pass 2**63
    step = np.gcd.reduce(ticks)
    places = (ticks // ((ticks[-1] // step // BINS + 1) * step)).astype(np.int64)
    borders = np.searchsorted(places, np.arange(places[-1] + 2))
    return [
        (times[start], times[stop - 1], int(counts[start:stop].sum()))
        for start, stop in pairwise(borders)
    ]
