"""A table of any columns, as the bounded sample of numbers that a forest reads."""

import numpy as np

from cuprep.algorithms.information import are_telling, is_quantity, listed_columns, rows_with_target
from cuprep.data import Table
from cuprep.data.identifiers import is_identifier
from cuprep.data.nominal import coded
from cuprep.data.selection import unless_all
from cuprep.data.targets import classes_of, is_continuous, numbers_of
from cuprep.data.types import Columns
from cuprep.parsing.ordering import quantity_codes
from cuprep.reduction.forest import ForestData
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.transfer import to_host

_MOST_ROWS = 2**17
_MOST_NUMBERED_CLASSES = 20
_CODED_CELLS = 2**22  # at once
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def draw_sample(
    table: Table, target: Table, task: str, categorical: Columns, rng: np.random.Generator
) -> tuple[ForestData, np.ndarray]:
    """The sample, which does not depend on the order of the rows, and a mask of identifiers."""
    listed = listed_columns(table, categorical)
    table, target = rows_with_target(table, target)
    y, n_classes = _coded_target(target, task)
    codes, is_nominal = _coded_columns(table, listed)
    rows = _drawn_rows([*codes, y], y if n_classes else None, rng)
    cells = np.zeros((table.n_columns, len(rows)), np.float32)
    n_levels, identifiers = np.zeros(table.n_columns, int), np.zeros(table.n_columns, bool)
    for j, column in enumerate(codes):
        if not is_nominal[j]:
            cells[j] = _ranks(column[rows])
        elif not is_identifier(np.bincount(column)):
            levels, cells[j] = np.unique(column[rows], return_inverse=True)
            n_levels[j] = len(levels)
        elif n_classes and not column.all() and are_telling(column == 0, y, n_classes):
            cells[j] = column[rows] > 0
        else:
            identifiers[j] = True
    if n_classes:
        return ForestData(cells.T, n_levels, y[rows] - 1, n_classes), identifiers
    return ForestData(cells.T, n_levels, _ranks(y[rows]), 0), identifiers


def _coded_target(target: Table, task: str) -> tuple[np.ndarray, int]:
    """Codes from 1, and the number of classes, which is 0 for a quantity."""
    if task == "regression" or (task == "auto" and is_continuous(target)):
        numbers_of(target)  # which refuses text and infinity
        with coded(target) as (codes, (labels,)):
            y, size, are_classes = to_host(codes[0]), len(labels), False
    else:
        with classes_of(target) as (classes, counts):
            y, size = to_host(classes), len(counts)
        are_classes = task != "auto" or size <= _MOST_NUMBERED_CLASSES or not is_quantity(target, 0)
    if size == 1:
        raise ValueError("y has only one class or value, so no column can tell anything about it")
    return y, size * are_classes


def _coded_columns(table: Table, listed: set[int]) -> tuple[list[np.ndarray], list[bool]]:
    """Codes keep the order of numbers that float32, which the trees use, cannot tell apart."""
    codes: list[np.ndarray] = []
    is_nominal: list[bool] = []
    for span in spans(table.n_columns, max(1, _CODED_CELLS // table.n_rows)):
        columns = range(span.start, span.stop)
        with coded(table, columns=columns) as (block, labels):
            block = to_host(block)
        for j, column, own in zip(columns, block, labels, strict=True):
            order = None if j in listed else quantity_codes(table, j, column, own)
            codes.append(column if order is None else order)
            is_nominal.append(j in listed or (order is None and not is_quantity(table, j)))
    if numeric := [j for j in range(table.n_columns) if j not in listed and is_quantity(table, j)]:
        chosen = unless_all(table, numeric)
        with table.numbers(columns=chosen, allow_missing=True) as X:
            summary = table.summary(X, columns=chosen, allow_missing=True, for_squares=False)
        for i in np.flatnonzero(summary.is_constant):  # these may still differ by rounding
            codes[numeric[i]] = np.sign(codes[numeric[i]])
    return codes, is_nominal


def _drawn_rows(
    columns: list[np.ndarray], classes: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Rows are shuffled from the order of their hashes. A large class gives up rows first."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64)
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(32)
    rows = rng.permutation(hashes.argsort())
    if classes is not None and len(rows) > _MOST_ROWS:
        rows, counts = rows[classes[rows].argsort(kind="stable")], np.bincount(classes)
        turns = np.arange(len(rows)) - (counts.cumsum() - counts).repeat(counts)
        rows = rows[turns.argsort(kind="stable")]
    return rows[:_MOST_ROWS]


def _ranks(codes: np.ndarray) -> np.ndarray:
    """Average ranks, in which missing cells come first."""
    counts = np.bincount(codes)
    return (counts.cumsum() - counts / 2).take(codes)
