"""What all imputers share: the marker of a missing cell, empty columns, and indicators."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from cuprep.accumulators import Gathered
from cuprep.base.arguments import BOOLEAN, Rule
from cuprep.base.attributes import checked
from cuprep.base.columnwise import ColumnwiseTransformer
from cuprep.base.estimator import Incremental
from cuprep.base.misspelt import named
from cuprep.cleaning.fills import Fills, Strategy, as_statistics
from cuprep.data import Table, cells
from cuprep.data.filling import is_number
from cuprep.data.sources import Source
from cuprep.data.sources.lazy import with_indicators, with_missing
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.plan.fill import FillWriter

if TYPE_CHECKING:
    from sklearn.impute import MissingIndicator

ONE_VALUE = Rule(lambda v: isinstance(v, str | bytes) or not np.iterable(v), "a single value")


class Imputer(ColumnwiseTransformer):
    """`_fit` calls `_note_missing`, and `_plan` ends in a `_writer`.

    The sources that a subclass gets already read `missing_values` as missing.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "missing_values": ONE_VALUE,
        "add_indicator": BOOLEAN,
        "keep_empty_features": BOOLEAN,
    }
    missing_values: object
    add_indicator: bool
    keep_empty_features: bool

    _empty: list[int]  # columns in which `fit` saw no value
    _dropped: list[int]
    _rounded: list[int]  # columns of large integers, whose fills every partition must round
    _indicated: list[int] | None

    @contextmanager
    def _open(
        self, X: TableLike, y: ColumnLike | None = None, weight: ColumnLike | None = None
    ) -> Iterator[Source]:
        with super()._open(X, y, weight) as source:
            source.read_as_missing(self.missing_values)
            yield source

    def _start(self, table: Table) -> None:
        super()._start(table)
        self._rounded = []

    def _note_missing(self, source: Source, n_missing: np.ndarray, n_rows: int) -> None:
        """Choose the columns to drop and to indicate, from each chosen one's missing cells."""
        columns, large = np.array(self._chosen), list(source.large_integers)
        self._empty = columns[n_missing == n_rows].tolist()
        self._dropped = [] if self.keep_empty_features else self._empty
        self._indicated = columns[n_missing > 0].tolist() if self.add_indicator else None
        if large and source.table.names is None:  # an array has one type for all columns
            large = list(range(self.n_features_in_))
        self._rounded = sorted({*self._rounded, *large})

    def _writer(self, floats_from: str, empty: Sequence[int]) -> FillWriter:
        """An array stays in its type if some columns pass through, or hold large integers."""
        if self._rounded or not (self.columns is None or self._positions is None):
            floats_from = ""
        return FillWriter(empty, self._dropped, self._indicated or (), self._rounded, floats_from)

    @property
    def _kept(self) -> list[int]:
        """The columns of the input that the result has."""
        dropped = set(self._dropped)
        return [j for j in range(self.n_features_in_) if j not in dropped]

    @property
    def indicator_(self) -> "MissingIndicator | None":
        """scikit-learn's `MissingIndicator` for the fitted columns, or None."""
        if self._indicated is None:
            return None
        from sklearn.impute import MissingIndicator

        marker = np.nan if cells.is_missing(self.missing_values) else self.missing_values
        is_text = isinstance(marker, str)
        row = np.full((1, self.n_features_in_), marker == 0, object if is_text else float)
        row[0, self._indicated] = marker
        return MissingIndicator(missing_values=marker, error_on_new=False).fit(row)

    def get_feature_names_out(self, input_features: ColumnLike | None = None) -> np.ndarray:
        """Return the names of the columns that are kept, and then those of the indicators."""
        names = super().get_feature_names_out(input_features)
        indicators = [f"missingindicator_{names[j]}" for j in self._indicated or []]
        return np.array([*names[self._kept], *indicators], object)


class StatisticImputer(Incremental, Imputer):
    """An imputer whose fills are statistics of each column, which any source can give."""

    _reads = "passes"
    _mergeable: ClassVar[tuple[str, ...]]  # the strategies that have `partial_fit`

    strategy: Strategy
    statistics_: np.ndarray
    _quantities: list[int]  # columns whose fill was computed from numbers
    _accumulated: tuple[Strategy, object] | None

    def _can_merge(self) -> bool:
        return self.strategy in self._mergeable

    @available_if(_can_merge)
    @named
    def partial_fit(self, X: TableLike, y: ColumnLike | None = None) -> Self:
        """Add rows to the fit, for "mean", "most_frequent" and `SimpleImputer`'s "constant".

        A mode needs the count of every value, which `fit` does not keep: start with `partial_fit`.
        """
        return super().partial_fit(X, y)

    def _holds_cells(self, gathered: Gathered) -> bool:
        """Return whether the state lists a column's values, which only `partial_fit` keeps."""
        return self.strategy == "most_frequent"

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        if is_partial or (self._can_merge() and not self._holds_cells(gathered)):
            return self.strategy, gathered.saved()
        return None

    def _earlier_state(self) -> object:
        if self._accumulated is None or self._accumulated[0] != self.strategy:
            raise ValueError(
                "partial_fit cannot add to this fit, which had another strategy, or kept no counts "
                "of values: start with partial_fit, which keeps them"
            )
        return self._accumulated[1]

    def _set_statistics(self, source: Source, fills: Fills, n_rows: int) -> None:
        columns, keep = self._chosen, self.keep_empty_features and self.strategy != "constant"
        self._note_missing(source, np.array([each.n_missing for each in fills]), n_rows)
        self.statistics_ = as_statistics(source.table, columns, fills, keep)
        if self._dropped:
            self.statistics_[np.searchsorted(columns, self._dropped)] = np.nan
        self._quantities = [
            j
            for j, (value, _, method) in zip(columns, fills, strict=True)
            if method not in ("most_frequent", "constant") and is_number(value) and value == value
        ]

    def _statistics(self) -> np.ndarray:
        """Return `statistics_`, which the user may have edited."""
        given: object = self.statistics_
        if isinstance(given, list | tuple):
            given = cells.tightened(cells.objects(given))
        return checked(given, f"{type(self).__name__}.statistics_", len(self._chosen), kinds="")

    def _example_result(self, method: str, example: Container) -> Container:
        """A row has all its fillable cells missing, so that each type holds values and fills."""
        if method != "transform":
            return self._own_method(method)(with_indicators(example, len(self._kept)))

        def result(columns: Sequence[int]) -> Container:
            return self._transform_example(with_missing(example, columns, self.missing_values))

        with suppress(ValueError):
            return result(range(example.shape[1]))
        fillable = []
        for j in range(example.shape[1]):
            with suppress(ValueError):  # such as a text fill for numbers, which may be complete
                result([j])
                fillable.append(j)
        return result(fillable)

    def _transform_example(self, rows: Container) -> Container:
        return self._own_method("transform")(rows)
