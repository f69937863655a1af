"""A column's moments, quartiles, number of distinct values and mode, in each group of rows.

All come from one sort and one pass. The column keeps its own type, so large integers stay exact.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.transfer import to_backend

ROUNDING = 10 * float(np.finfo(np.float64).eps)


class Summary(NamedTuple):
    """The statistics of one column. Each array has a column for each group."""

    counts: Array  # of values, and of distinct ones
    measures: Array  # mean, deviation, three quartiles and skew; NaN where undefined
    picks: Array  # least, greatest and commonest, in the column's type; 0 if there is no value


class GroupLayout(NamedTuple):
    """The groups, and where each lies in a sorted column. It serves all columns of a table."""

    backend: str
    grouping: Grouping | None  # None is one group of all rows
    sizes: Array
    starts: Array
    plan: Any  # the form's own

    @property
    def size(self) -> int:
        return 0 if self.grouping is None else len(self.grouping.codes)


def lay_out(n_rows: int, grouping: Grouping | None, backend: str) -> GroupLayout:
    require_few_enough(n_rows)
    if grouping is None:
        sizes = to_backend(np.array([n_rows]), backend)
        return GroupLayout(backend, None, sizes, sizes * 0, None)
    return _lay_out(grouping.codes, grouping.n_groups)


@op
def _lay_out(kernels: ModuleType, codes: Array, n_groups: int) -> GroupLayout:
    return kernels.lay_out(Grouping(codes.astype(np.int32, copy=False), n_groups))


def sortable(values: Array) -> Array:
    """Return the values in one of the few types that kernels are compiled for."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f":
        return values.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind == "u" and size == 8:
        return values.astype(np.uint64, copy=False)
    return values.astype(np.int32 if np.can_cast(values.dtype, np.int32) else np.int64, copy=False)


def last_value(dtype: np.dtype) -> np.number:
    """Return a value of this type that nothing sorts after."""
    return dtype.type(np.nan if dtype.kind == "f" else np.iinfo(dtype).max)


@op
def summarise(
    kernels: ModuleType, layout: GroupLayout, values: Array, missing: Array | None = None
) -> Summary:
    """Summarise a column of numbers on the layout's back end, group by group.

    NaN and the rows that `missing` marks are skipped. The deviation has the divisor n - 1,
    the skew is corrected for bias, quartiles are linear, and the least of tied modes is taken.
    """
    values = sortable(values)
    counts = namespace(values).zeros((2, len(layout.sizes)), np.int64)
    cells = kernels.sort_groups(layout, values, missing, counts[0])
    return _of_sorted(kernels, cells, layout.starts, counts)


@op
def summarise_each(kernels: ModuleType, columns: Array) -> Summary:
    """Summarise each row of a C-ordered array of numbers as a group. It may sort them."""
    xp, cells, (width, length) = namespace(columns), sortable(columns), columns.shape
    counts = xp.zeros((2, width), np.int64)
    cells = kernels.sort_rows(cells, counts[0]).ravel()
    return _of_sorted(kernels, cells, xp.arange(width) * length, counts)


def _of_sorted(kernels: ModuleType, cells: Array, starts: Array, counts: Array) -> Summary:
    xp, n_groups, are_floats = namespace(cells), len(starts), cells.dtype.kind == "f"
    out = Summary(counts, xp.full((6, n_groups), np.nan), xp.zeros((3, n_groups), cells.dtype))
    kernels.scan(cells, starts, ROUNDING if are_floats else 0.0, out)
    if are_floats:
        out.picks[...] += 0  # the zeros tie, so row order would otherwise choose the sign
    return out
