"""How strongly each pair of columns goes together."""

from collections.abc import Hashable
from itertools import combinations
from typing import NamedTuple

import numpy as np

import cuprep
from cuprep.data import Table
from cuprep.reporting.columns import DESCRIPTIVE, ColumnSummary, floats, grouped
from cuprep_kernels.runtime.transfer import to_host

LEAST_ROWS = 10  # that both columns must have values in


class Pair(NamedTuple):
    left: int  # a position among the labels
    right: int
    measure: str  # "r" or "V"
    value: float
    n_rows: int  # in which both have a value


class Associations(NamedTuple):
    labels: list[Hashable]
    pairs: list[Pair]  # the strongest first


def can_associate(column: ColumnSummary) -> bool:
    varies = (column.distinct or 0) > 1
    return varies and column.kind in DESCRIPTIVE and not column.fault


def associations(columns: list[ColumnSummary], sources: list[tuple[Table, int]]) -> Associations:
    """Return Pearson's r between numbers, and otherwise Cramér's V less what chance would give.

    `sources` says where the cells of each column are.
    """
    labels = [column.label for column in columns]
    if len(columns) < 2:
        return Associations(labels, [])
    numbers = [i for i, column in enumerate(columns) if column.is_numeric]
    values = np.full((len(columns), len(columns)), np.nan)
    if len(numbers) < len(columns):
        values[:] = _cramers_v(np.stack([grouped(*sources[i], x) for i, x in enumerate(columns)]).T)
    if len(numbers) > 1:
        cells = np.stack([to_host(floats(*sources[i])) for i in numbers]).T
        values[np.ix_(numbers, numbers)] = cuprep.correlation(cells)
    present = [np.packbits(~to_host(table.missing_mask(j))) for table, j in sources]
    pairs = [
        Pair(a, b, "r" if a in numbers and b in numbers else "V", float(values[a, b]), n_rows)
        for a, b in combinations(range(len(columns)), 2)
        if not np.isnan(values[a, b])
        and (n_rows := int(np.bitwise_count(present[a] & present[b]).sum())) >= LEAST_ROWS
    ]
    return Associations(labels, sorted(pairs, key=lambda pair: -round(abs(pair.value), 9)))


def _cramers_v(groups: np.ndarray) -> np.ndarray:
    """Independent columns give a statistic of about its degrees of freedom."""
    found = cuprep.chi2_matrix(groups)
    with np.errstate(invalid="ignore", divide="ignore"):
        ceiling = found.statistic / found.cramers_v**2
        share = (found.statistic - found.dof) / (ceiling - found.dof)
    unrelated = (found.statistic <= found.dof) & (found.dof > 0)
    return np.sqrt(np.where(unrelated, 0, share).clip(0, 1))
