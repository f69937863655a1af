"""What all scalers share: everything but how they find a centre and a scale."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from cuprep.accumulators.centres import centre_for, own_residue, without_cells
from cuprep.base.arguments import Rule
from cuprep.base.attributes import fitted_array
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.data import Table
from cuprep_kernels.affine import Ends, affine
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix

State: TypeAlias = dict[str, Any]


class AffineParams(NamedTuple):
    """A fitted map: `(x - centre) / scale + offset`."""

    scale: np.ndarray | float
    centre: np.ndarray | float = 0.0
    residue: np.ndarray | float = 0.0  # what the centre loses to rounding
    offset: np.ndarray | float = 0.0
    ends: Ends | None = None


def ends(low: float, high: float, offset: float, clip: bool) -> Ends:
    """The ends of a line's range, which take in the results that miss them only by rounding."""
    below, above = (
        sys.float_info.epsilon * (4 * abs(end - offset) + abs(end)) * (end != offset)
        for end in (low, high)
    )
    start, stop = (-sys.float_info.max, sys.float_info.max) if clip else (low - below, high + above)
    return Ends(low, start, low + below, high, high - above, stop)


def pair(is_valid: Callable[[float, float], bool], wording: str) -> Rule:
    def holds(value: Any) -> bool:
        is_pair = isinstance(value, tuple | list) and len(value) == 2
        return is_pair and all(isinstance(x, Real) for x in value) and is_valid(*map(float, value))

    return Rule(holds, f"two numbers (min, max) {wording}")


class Scaler(ColumnwiseTransformer):
    """A subclass gives the fitted attributes in `_state`, and reads them back in `_line`."""

    _work: ClassVar[float] = 1  # of a fit, in multiply-adds a cell
    _sums_cells: ClassVar[bool] = False  # if not, it takes values of any size
    _rules: ClassVar[dict[str, Rule]] = {"columns": COLUMNS}

    def __init__(self, *, columns: Any = None) -> None:
        self.columns = columns

    def _state(self, X: Matrix, summary: Moments) -> State:
        raise NotImplementedError

    def _line(self) -> AffineParams:
        raise NotImplementedError

    def _fitted(self, name: str) -> np.ndarray:
        return fitted_array(self, name, len(self._chosen))

    def _centred(self, scale: np.ndarray | float, name: str, residue: np.ndarray) -> AffineParams:
        centre = self._fitted(name)
        return AffineParams(scale, centre, own_residue(centre, residue))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's centre and scale."""
        with self._fitting(X):
            return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and scale."""
        with self._fitting(X) as (table, numbers):
            return self._result(table, self._scaled(numbers))

    def transform(self, X: Any) -> Any:
        """Scale a table with the fitted columns."""
        table, centre = self._check_columns(X), self._line().centre
        with table.numbers(columns=self._positions, allow_missing=True, near=centre) as numbers:
            return self._result(table, self._scaled(numbers))

    def inverse_transform(self, X: Any) -> Any:
        """Undo `transform`."""
        table, line = self._check_columns(X, expects_names=False), self._line()
        with table.numbers(columns=self._positions, allow_missing=True) as numbers:
            values = affine(numbers, line.offset - numbers.origin, line.scale, line.centre)
            return table.replace_columns(self._positions, values)

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[tuple[Table, Matrix]]:
        """Fit, and keep the numbers on their back end for the block."""
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        with table.numbers(self._work, columns=positions, allow_missing=True) as numbers:
            summary = self._summary(table, numbers, positions)
            self._set_fitted(table, _positions=positions, **self._state(numbers, summary))
            yield table, numbers

    def _summary(self, table: Table, X: Matrix, positions: list[int] | None) -> Moments:
        return table.summary(X, columns=positions, allow_missing=True, for_squares=self._sums_cells)

    def _scaled(self, X: Matrix) -> Array:
        line = self._line()
        is_known = line.centre == line.centre  # a column that had no values has no centre
        centre = np.where(is_known, centre_for(X, line.centre, line.residue), -X.origin)
        missed = np.where(is_known, (line.centre - X.origin - centre) + line.residue, 0.0)
        return affine(X, centre, 1 / line.scale, line.offset - missed / line.scale, line.ends)


class IncrementalScaler(Scaler):
    """A scaler that needs only the columns' moments, which merge."""

    n_samples_seen_: Any
    _moments: np.ndarray

    def _from_moments(self, summary: Moments) -> State:
        raise NotImplementedError

    def _to_save(self, summary: Moments) -> Moments:
        """As much as `partial_fit` needs, with no cell that the attributes do not show."""
        return without_cells(summary)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        table = self._next_batch(X)
        with table.numbers(columns=self._positions, allow_missing=True) as numbers:
            summary = self._summary(table, numbers, self._positions)
        merged = Moments._make(self._moments).merge(summary)
        self.__dict__.update(self._state(numbers, merged, is_first=False))
        return self

    def _state(self, X: Matrix, summary: Moments, is_first: bool = True) -> State:
        n_rows = X.n_rows + (0 if is_first else self.n_samples_seen_)
        seen = {"n_samples_seen_": n_rows, "_moments": np.array(self._to_save(summary))}
        return seen | self._from_moments(summary)
