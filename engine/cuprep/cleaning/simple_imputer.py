"""Fills each column's gaps with one value."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from cuprep.accumulators.centres import without_cells
from cuprep.base.arguments import BOOLEAN, Rule, one_of
from cuprep.base.columnwise import COLUMNS
from cuprep.cleaning import fills
from cuprep.cleaning.fills import Fill, Frequencies
from cuprep.cleaning.imputer import ONE_VALUE, Imputer
from cuprep.data import Table, as_table, cells
from cuprep.data.filling import filled
from cuprep.data.selection import unless_all
from cuprep.data.table import Categorical, Part
from cuprep_kernels.fill import fill
from cuprep_kernels.moments import Moments


class _Seen(NamedTuple):
    """What merges between batches of rows."""

    strategy: str
    n_rows: int
    parts: Any  # moments, a tally for each column, or a constant fill for each

    def merge(self, other: "_Seen") -> "_Seen":
        if self.strategy == "mean":
            parts = self.parts.merge(other.parts)
        elif self.strategy == "most_frequent":
            parts = list(map(Frequencies.merge, self.parts, other.parts))
        else:
            pairs = zip(self.parts, other.parts, strict=True)
            parts = [
                (b if a.n_missing == self.n_rows else a)._replace(
                    n_missing=a.n_missing + b.n_missing
                )
                for a, b in pairs
            ]
        return _Seen(self.strategy, self.n_rows + other.n_rows, parts)

    def fills(self) -> list[Fill]:
        if self.strategy == "mean":
            mean, origin, n_values = self.parts.mean, self.parts.origin, self.parts.n_values
            return fills.number_fills(mean, origin, n_values, self.n_rows, "mean")
        if self.strategy == "most_frequent":
            return [tally.fill(self.n_rows) for tally in self.parts]
        return self.parts

    def plain(self) -> tuple[Any, ...]:
        """In types that a pickle holds without naming a class of ours."""
        if self.strategy == "mean":
            return self.strategy, self.n_rows, tuple(without_cells(self.parts))
        return self.strategy, self.n_rows, list(map(tuple, self.parts))

    @classmethod
    def from_plain(cls, strategy: str, n_rows: int, parts: Any) -> "_Seen":
        if strategy == "mean":
            return cls(strategy, n_rows, Moments._make(parts))
        kind = Frequencies if strategy == "most_frequent" else Fill
        return cls(strategy, n_rows, list(map(kind._make, parts)))


def _merges(imputer: "SimpleImputer") -> bool:
    return imputer.strategy in ("mean", "most_frequent", "constant")


class SimpleImputer(Imputer, public=True):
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
        Append a column of 0 and 1 for each column in which `fit` saw a gap.
    keep_empty_features : bool, default=False
        Keep a column in which `fit` saw no value, and fill it with 0 (or `fill_value`).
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
        **Imputer._rules,
        "strategy": one_of("mean", "median", "most_frequent", "constant", "auto")
        | Rule(callable, "a function"),
        "fill_value": ONE_VALUE,
        "copy": BOOLEAN,
        "columns": COLUMNS,
    }
    statistics_: np.ndarray
    strategies_: np.ndarray
    _quantities: list[int]

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        strategy: Any = "mean",
        fill_value: Any = None,
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        columns: Any = None,
    ) -> None:
        self.missing_values = missing_values
        self.strategy = strategy
        self.fill_value = fill_value
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's fill. `y` is not used."""
        return self._fit(self._table_to_fit(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform`, reading the container once."""
        table = self._table_to_fit(X)
        return self._fit(table)._transform(table)

    @available_if(_merges)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit, for "mean", "most_frequent" and "constant".

        A mode needs the count of every value, which `fit` does not keep: start with `partial_fit`.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit(self._table_to_fit(X), will_merge=True)
        state = self._fit_so_far()
        table = self._check_columns(X)
        seen = _Seen.from_plain(*state).merge(self._see(table, self._chosen))
        with self._same_columns():
            self._store(table, self._positions, seen.fills(), seen.n_rows, seen.plain())
        return self

    def _fit(self, table: Table, will_merge: bool = False) -> Self:
        if callable(self.strategy) and table.library == "dask":
            raise ValueError(
                "a function as strategy needs whole columns in memory, and X is a Dask "
                'collection: choose a strategy such as "median", or pass X.compute()'
            )
        positions = self._choose_columns(table)
        columns = positions or range(table.n_columns)
        if not _merges(self):
            return self._store(table, positions, self._centres(table, columns), table.n_rows, None)
        seen = self._see(table, columns)
        state = seen.plain() if will_merge or self.strategy != "most_frequent" else None
        return self._store(table, positions, seen.fills(), seen.n_rows, state)

    def _see(self, table: Table, columns: Sequence[int]) -> _Seen:
        parts: Any
        if self.strategy == "mean":
            with self._numbers(table, columns) as X:
                parts = fills.summary_of(table, X, columns)
        elif self.strategy == "most_frequent":
            parts = fills.tallies_of(table, columns)
        else:
            parts = fills.constant_fills(table, columns, self.fill_value)
        return _Seen(self.strategy, table.n_rows, parts)

    def _numbers(self, table: Table, columns: Sequence[int]) -> Any:
        for j in columns if table.block() is None else ():
            if table.kind(j) != "numeric":
                raise ValueError(
                    f"Cannot use {self.strategy} strategy with non-numeric data: {table.label(j)} "
                    'holds text or dates. Pass strategy="auto", or columns="numeric".'
                )
        return table.numbers(columns=unless_all(table, columns), allow_missing=True)

    def _centres(self, table: Table, columns: Sequence[int]) -> list[Fill]:
        numeric = fills.quantity_columns(table, columns) if self.strategy == "auto" else columns
        found = {}
        if numeric:
            with self._numbers(table, numeric) as X:
                centres = fills.centres_of(X, fills.summary_of(table, X, numeric), self.strategy)
            found = dict(zip(numeric, centres, strict=True))
        if others := [j for j in columns if j not in found]:
            for j, tally in zip(others, fills.tallies_of(table, others, True), strict=True):
                found[j] = tally.fill(table.n_rows, fills.label_method(table, j, self.strategy))
        return [found[j] for j in columns]

    def _store(
        self, table: Table, positions: list[int] | None, found: list[Fill], n_rows: int, seen: Any
    ) -> Self:
        keep, n_missing = self.keep_empty_features, np.array([each.n_missing for each in found])
        columns = positions or range(table.n_columns)
        statistics = fills.statistics_of(
            table, columns, found, keep and self.strategy != "constant"
        )
        if not keep:
            statistics[n_missing == n_rows] = np.nan
        methods = cells.objects([each.method for each in found])
        self._keep_fit(
            table,
            n_missing,
            positions,
            n_rows,
            statistics_=statistics,
            strategies_=methods,
            _seen=seen,
            _quantities=fills.quantities(columns, found),
        )
        return self

    @property
    def _refilled(self) -> Sequence[int]:
        return self._empty if self.keep_empty_features else ()

    def transform(self, X: Any) -> Any:
        """X with its gaps filled, less any column that was empty in `fit`."""
        return self._transform(self._check_columns(X))

    def _transform(self, table: Table) -> Any:
        if self.strategy in ("most_frequent", "constant", "auto"):
            return self._imputed(table)
        return self._in_floats(table, self._imputed)

    def _imputed(self, table: Table) -> Any:
        fills.require_numbers(table, self._quantities)
        columns, line = self._chosen, self._statistics()
        are_numbers = line.dtype == np.float64 and not np.isnan(line).any()
        if are_numbers and len(fills.float_columns(table, columns)) == len(columns):
            return self._with_line(table, columns, line, {})
        values = dict(zip(self._chosen, line.tolist(), strict=True))
        for j in self._dropped:
            if not cells.is_missing(values.pop(j)):
                raise ValueError(
                    f"statistics_ has a fill for {table.label(j)}, which had no values in fit and "
                    "is dropped: fit with keep_empty_features=True first"
                )
        numbers = [j for j, x in values.items() if fills.is_number(x) and x == x]
        if not (floats := fills.float_columns(table, numbers)):
            return self._filled(table, values)
        line = np.array([values.pop(j) for j in floats], np.float64)
        return self._with_line(table, floats, line, values)

    def _with_line(
        self, table: Table, floats: Sequence[int], line: np.ndarray, others: dict[int, Any]
    ) -> Any:
        with table.numbers(columns=unless_all(table, floats), allow_missing=True) as X:
            return self._completed(table, fill(X, line), floats, fills=others)

    def inverse_transform(self, X: Any) -> Any:
        """Put back the gaps that the indicators record, and any dropped column as all missing."""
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
