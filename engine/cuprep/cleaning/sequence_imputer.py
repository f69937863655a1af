"""Missing cells filled from the rows before and after them."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Literal

import numpy as np
from sklearn.utils import Tags

from cuprep.algorithms.timelines import Gaps, Timeline
from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.data import Table
from cuprep.data.filling import absolute, filled, float_columns
from cuprep.data.labels import as_times
from cuprep.data.selection import find_columns, in_place, unless_all
from cuprep.data.sources import Source
from cuprep.data.table import NativeColumn, Part
from cuprep.data.types import Columns, Container
from cuprep.plan import Job, Opaque, Plan
from cuprep_kernels.affine import affine
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend


class SequenceImputer(ColumnwiseTransformer):
    """Fill missing cells from a row's neighbours in time, within its group.

    Rows keep their order. `fit` learns nothing from the cells: each call is filled from its own
    rows, so a table that is not in memory is loaded. A cell with no such neighbour stays missing.

    Parameters
    ----------
    method : {"linear", "forward"}, default="linear"
        "linear" draws a line in time between the values before and after a gap, and needs numbers.
        "forward" repeats the last value, of any type, and never looks ahead.
    order_by : column name, optional
        Numbers, dates or durations, with none missing. Rows of the same time count in the table's
        order. By default the rows are in order, and evenly spaced.
    by : column name or list of names, optional
        Rows that differ in these columns never fill each other. A row that lacks one is not filled.
    limit : int, optional
        Fill at most the first so many cells of each gap.
    columns : list, "numeric", "text" or None, default=None
        The columns to fill. The others pass through, as `order_by` and `by` do.

    Examples
    --------
    >>> from cuprep import SequenceImputer
    >>> SequenceImputer(order_by=0).fit_transform([[4, 50], [1, None], [0, 10]]).tolist()
    [[4, 50], [1, 20.0], [0, 10]]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "method": one_of("linear", "forward"),
        "limit": NONE | integer(1),
        "columns": COLUMNS,
    }
    _looks_across_rows = True
    _cell_work = 400, 400

    def __init__(
        self,
        method: Literal["linear", "forward"] = "linear",
        order_by: Hashable | None = None,
        by: Hashable | Sequence[Hashable] | None = None,
        limit: int | None = None,
        *,
        columns: Columns = None,
    ) -> None:
        self.method = method
        self.order_by = order_by
        self.by = by
        self.limit = limit
        self.columns = columns

    def _choose_columns(self, table: Table) -> list[int]:
        self._clock, self._keys = (
            [] if names is None else find_columns(table, names, argument)
            for names, argument in ((self.order_by, "order_by"), (self.by, "by"))
        )
        if len(self._clock) > 1:
            raise ValueError(f"order_by must name one column, and names {len(self._clock)}")
        chosen = super()._choose_columns(table) or range(table.n_columns)
        if not (columns := [j for j in chosen if j not in self._clock + self._keys]):
            raise ValueError(
                f"there is no column to fill besides order_by and by (n_features = {len(chosen)})"
            )
        return columns

    def _fit(self, source: Source) -> None:
        self._require_numbers(source.table)
        if self.method == "linear":
            columns = unless_all(source.table, self._chosen)
            source.summary(columns, allow_missing=True, for_squares=False)  # which checks the cells

    def _require_numbers(self, table: Table) -> None:
        for j in self._chosen if self.method == "linear" and table.block() is None else ():
            if table.kind(j) != "numeric" and not table.missing_mask(j).all():
                raise ValueError(
                    f"{table.label(j)} holds text or dates, and method='linear' needs numbers: "
                    "pass columns='numeric', or method='forward'"
                )

    def _plan(self) -> Plan:
        return Plan(Opaque(self._impute))

    def _impute(self, job: Job) -> Container:
        batch, table = job.batch, job.batch.table
        self._require_numbers(table)
        timeline, floats = self._timeline(batch), float_columns(table, self._chosen)
        others = sorted(set(self._chosen) - set(floats))
        others = [j for j in others if table.missing_mask(j).any()]
        new = {j: self._other_column(batch, j, timeline) for j in others}
        if floats:
            values, _ = self._numbers(batch, floats, timeline)
            if not new:
                return job.output.replace_columns(unless_all(table, floats), values)
            new |= {j: filled(table, j, values[:, c]) for c, j in enumerate(floats)}
        return job.output.assemble(in_place(table.n_columns, new))

    def _timeline(self, batch: Source) -> Timeline:
        table, n_rows = batch.table, batch.table.n_rows
        groups = batch.codes(self._keys).codes if self._keys else np.empty((0, n_rows), np.uint8)
        with chosen_backend(8 * n_rows, self._cell_work[1], table.gpu_data) as backend:
            times = to_backend(_times(table, *self._clock), backend) if self._clock else None
            return Timeline.of(n_rows, times, to_backend(groups, backend))

    def _gaps(self, missing: Array, timeline: Timeline) -> Gaps:
        return timeline.gaps(missing, self.method == "linear", self.limit)

    def _numbers(
        self, batch: Source, columns: list[int], timeline: Timeline
    ) -> tuple[Array, np.ndarray]:
        """Return these columns filled, and the origin that they are relative to."""
        X = batch.numbers(unless_all(batch.table, columns))
        values = affine(X, 0.0)  # a copy
        self._gaps(namespace(values).isnan(values).T, timeline).fill(values)
        return values, X.origin

    def _other_column(self, batch: Source, j: int, timeline: Timeline) -> Part:
        """Return a column that holds no floats, in its own type if that has room for the fills."""
        table = batch.table
        if table.missing_mask(j).all():
            return j
        if self.method == "linear":
            values, (origin,) = self._numbers(batch, [j], timeline)
            return filled(table, j, absolute(values[:, 0], origin))
        gaps = self._gaps(table.missing_mask(j)[None], timeline)
        rows = namespace(gaps.rows).arange(table.n_rows)
        rows[gaps.rows] = gaps.before
        column = table.take_column(j, rows)
        return column[:, None] if table.names is None else NativeColumn(column)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = self.method == "forward"
        return tags


def _times(table: Table, j: int) -> Array:
    """Return a column as numbers that keep its order and its distances."""
    if table.missing_mask(j).any():
        raise ValueError(
            f"order_by names {table.label(j)}, which has missing values: drop or fill those rows"
        )
    if table.kind(j) == "numeric":
        times = table.values(j)
        if namespace(times).isinf(times).any():
            raise ValueError(f"order_by names {table.label(j)}, which has infinite values")
        return times.data if isinstance(times, np.ma.MaskedArray) else times
    times = as_times(table.column(j).plain, np.dtype("M8"))
    if times.dtype.kind not in "mM":
        raise ValueError(
            f"order_by names {table.label(j)}, which must hold numbers, dates or durations: "
            "ValueCleaner reads those from text"
        )
    return times.view(np.int64)
