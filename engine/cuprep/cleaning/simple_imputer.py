"""Fills each column's missing cells with one value."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.value_counts import ValueCounts
from cuprep.base.arguments import BOOLEAN, Rule, one_of
from cuprep.base.columnwise import COLUMNS
from cuprep.base.estimator import row_wise
from cuprep.cleaning import fills
from cuprep.cleaning.imputer import ONE_VALUE, StatisticImputer
from cuprep.data import as_table, cells
from cuprep.data.filling import filled
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.data.table import Categorical, Part
from cuprep.data.types import Columns, Container, TableLike
from cuprep.plan import Plan
from cuprep.plan.fill import Fill


class SimpleImputer(StatisticImputer):
    """Fill the missing cells of each column with its mean, median or mode, or a constant.

    Parameters
    ----------
    missing_values : scalar, default=np.nan
        A value that marks a missing cell. NaN, None, `pd.NA`, NaT and null always do.
    strategy : {"mean", "median", "most_frequent", "constant", "auto"} or callable, default="mean"
        "auto" takes the mean where the skewness is within 0.5 of zero and else the median; the
        mode of text and booleans; and the median of times. A callable gets a column's values.
    fill_value : scalar, optional
        For "constant". The default is 0 for numbers and "missing_value" for text.
    copy : bool, default=True
        The result is the same for either value, and the input is never changed.
    add_indicator : bool, default=False
        Append a column of 0 and 1 for each column in which `fit` saw a missing cell.
    keep_empty_features : bool, default=False
        Keep, rather than drop, a column in which `fit` saw no value. It gets 0 (or `fill_value`).
    columns : list of names, "numeric" or "text", optional
        The columns to fill. The others pass through.

    Attributes
    ----------
    statistics_ : ndarray
        The fill of each chosen column, or NaN for one that is dropped.
    strategies_ : ndarray
        The strategy that gave each of them.
    indicator_ : sklearn.impute.MissingIndicator or None
        Its `features_` are the columns that have an indicator.

    Notes
    -----
    On Dask, "mean", "most_frequent" and "constant" take one pass (two for a constant in a mixed
    frame), "median" about four and "auto" up to six. A mode brings each column's distinct values
    to the client, and is refused past 2**22 of them. A callable is refused.

    Examples
    --------
    >>> from cuprep import SimpleImputer
    >>> SimpleImputer().fit_transform([[1.0], [None], [4.0]]).tolist()
    [[1.0], [2.5], [4.0]]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **StatisticImputer._rules,
        "strategy": one_of("mean", "median", "most_frequent", "constant", "auto")
        | Rule(callable, "a function"),
        "fill_value": ONE_VALUE,
        "copy": BOOLEAN,
        "columns": COLUMNS,
    }
    _mergeable = "mean", "most_frequent", "constant"

    strategies_: np.ndarray

    def __init__(
        self,
        *,
        missing_values: object = np.nan,
        strategy: Literal["mean", "median", "most_frequent", "constant", "auto"]
        | Callable[[np.ndarray], float] = "mean",
        fill_value: object = None,
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        columns: Columns = None,
    ) -> None:
        self.missing_values = missing_values
        self.strategy = strategy
        self.fill_value = fill_value
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.columns = columns

    @property
    def _hands_on(self) -> bool:
        return cells.is_missing(self.missing_values)

    @property
    def _needs_rows(self) -> bool:
        return callable(self.strategy)

    @property
    def _takes_sparse(self) -> bool:
        return self.strategy != "auto"

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return {"median": 250, "most_frequent": 600}.get(str(self.strategy), 65) if is_fit else 26

    def _fit(self, source: Source) -> Fit:
        table, strategy, found = source.table, self.strategy, []
        if strategy == "constant":
            n_rows, found = yield fills.ConstantFills(self._chosen, self.fill_value)
        elif numeric := self._numeric_columns(source):
            positions = unless_all(table, numeric)
            stats = yield ColumnMoments(positions, needs="mean")
            n_rows = stats.n_rows
            if callable(strategy):
                found = fills.function_fills(source, positions, strategy)
            else:
                found = yield from fills.centre_fills(positions, stats, strategy)
        if len(found) < len(self._chosen):
            by_column = dict(zip(numeric, found, strict=True))
            others = [j for j in self._chosen if j not in by_column]
            schema = source.schema if strategy == "auto" else None
            counts = yield ValueCounts(unless_all(table, others), for_centres=True, schema=schema)
            for j, column in zip(others, counts.columns, strict=True):
                takes_median = strategy == "auto" and table.kind(j) == "other"
                by_column[j], _ = fills.label_fill(column, counts.n_rows, takes_median)
            n_rows, found = counts.n_rows, [by_column[j] for j in self._chosen]
        self._set_statistics(source, found, n_rows)
        self.strategies_ = cells.objects([each.method for each in found])

    def _partial_fit(self, source: Source) -> Fit:
        if source.table.is_sparse and self.strategy == "most_frequent":
            raise TypeError("X is sparse, and partial_fit cannot count its values: call fit")
        return self._fit(source)

    def _numeric_columns(self, source: Source) -> Sequence[int]:
        """Return the columns whose fill is computed from numbers."""
        table = source.table
        if self.strategy == "most_frequent":
            return self._chosen if table.is_sparse else []
        if self.strategy == "auto":
            return fills.quantity_columns(source.schema, self._chosen)
        for j in self._chosen if table.block() is None else ():
            if table.kind(j) != "numeric":
                raise ValueError(
                    f"Cannot use {self.strategy} strategy with non-numeric data: {table.label(j)} "
                    'holds text or dates. Pass strategy="auto", or columns="numeric".'
                )
        return self._chosen

    def _plan(self) -> Plan:
        keeps_type = self.strategy in ("most_frequent", "constant", "auto")
        writer = self._writer("" if keeps_type else "iubO", empty=self._dropped)
        return Plan(Fill(self._chosen, self._statistics(), self._quantities, writer))

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Make cells missing again where the indicators say so, and in any dropped column."""
        self._require_fitted()
        if self._indicated is None:
            raise ValueError(
                "'inverse_transform' works only when 'SimpleImputer' is instantiated with "
                f"'add_indicator=True'. Got 'add_indicator={self.add_indicator}' instead."
            )
        table, kept = as_table(X), self._kept
        if table.n_columns != (expected := len(kept) + len(self._indicated)):
            raise ValueError(f"X has {table.n_columns} columns, and transform gives {expected}")
        self._check_result_order(table)
        flags = {j: table.values(k) != 0 for k, j in enumerate(self._indicated, len(kept))}
        blank = cells.tightened(cells.objects([self.missing_values]))
        if (dtype := table.number_type) is not None and dtype.kind == blank.dtype.kind:
            blank = blank.astype(dtype)
        parts: list[Part] = [Categorical(np.zeros(table.n_rows, int), blank)] * self.n_features_in_
        for k, j in enumerate(kept):
            parts[j] = filled(table, k, self.missing_values, flags[j]) if j in flags else k
        return table.assemble(parts, self._input_labels())
