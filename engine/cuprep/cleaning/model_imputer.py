"""Filling each gap with its most probable value, given the rest of its row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.base.arguments import Rule, one_of
from cuprep.base.attributes import fitted_array
from cuprep.cleaning.imputer import Imputer
from cuprep.cleaning.models import bayes, linear, tree
from cuprep.cleaning.models.readings import learn, restored
from cuprep.data import Table
from cuprep.data.filling import absolute
from cuprep_kernels.affine import affine
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.transfer import to_host

_MODELS: dict[str, Any] = {"linear": linear, "tree": tree, "bayes": bayes}
_WORK = 30  # multiply-adds a cell, for each column


class ModelImputer(Imputer, public=True):
    """Fill each missing cell with its most probable value, given the other cells of its row.

    Columns may hold numbers, text, categories, booleans and dates, and any of them may be missing.
    Identifiers and free text predict nothing, and their gaps get the most frequent value.

    Parameters
    ----------
    model : {"linear", "tree", "bayes"}, default="linear"
        Regression on the row's observed cells (for a category, linear discriminant analysis), a
        decision tree for each column, or naive Bayes.
    missing_values : one value, default=np.nan
        Stands for a missing cell, as NaN, None and null always do.
    add_indicator : bool, default=False
        Append a flag for each column that had gaps in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0 or "missing_value".
        Otherwise they are dropped, with a warning.

    Attributes
    ----------
    predictors_ : ndarray of int
        The positions of the columns that the model reads and predicts.

    Examples
    --------
    >>> from cuprep import ModelImputer
    >>> X = [[1, 10], [2, 20], [3, None], [4, 40], [None, 50], [6, 60]]
    >>> ModelImputer().fit_transform(X).astype(float).round(3)[2:5].tolist()
    [[3.0, 30.0], [4.0, 40.0], [5.0, 50.0]]
    """

    _rules: ClassVar[dict[str, Rule]] = {**Imputer._rules, "model": one_of(*_MODELS)}
    predictors_: np.ndarray
    _readings: dict[int, tuple[Any, ...]]
    _modes: dict[int, np.ndarray]
    _origin: np.ndarray
    _fitted: tuple[str, tuple[Any, ...]]

    def __init__(
        self,
        model: str = "linear",
        *,
        missing_values: Any = np.nan,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.model = model
        self.missing_values = missing_values
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to predict every column, with or without gaps, from the others. `y` is not used."""
        table = self._table_to_fit(X)
        n_missing = _count_gaps(table)
        present = np.flatnonzero(n_missing < table.n_rows).tolist()
        readings = learn(table, [j for j in present if not _holds_numbers(table, j)])
        modes = {j: x.labels for j, x in readings.items() if len(getattr(x, "labels", ())) == 1}
        readings = {j: reading for j, reading in readings.items() if j not in modes}
        used = [j for j in present if j not in modes]
        fitted, origin = (), np.zeros(0)
        if used:
            with _cells(table, used, readings) as cells:
                summary = table.summary(cells, columns=used, allow_missing=True)
                shares = [
                    readings[j].shares if j in readings else _shares_of_numbers(summary, k)
                    for k, j in enumerate(used)
                ]
                fitted, origin = _MODELS[self.model].fit(cells, summary, shares), cells.origin
        self._keep_fit(
            table,
            n_missing,
            predictors_=np.array(used, int),
            _readings={j: tuple(reading) for j, reading in readings.items()},
            _modes=modes,
            _origin=origin,
            _fitted=(self.model, fitted),
        )
        return self

    def transform(self, X: Any) -> Any:
        """X with its gaps filled. No other cell changes."""
        table = self._check_columns(X)
        if self._readings or self._modes or table.block() is None:
            return self._imputed(table)
        return self._in_floats(table, self._imputed)

    def _imputed(self, table: Table) -> Any:
        used = fitted_array(self, "predictors_", len(self._origin), kinds="iu").tolist()
        readings = {j: restored(plain) for j, plain in self._readings.items()}
        fills: dict[int, Any] = dict(self._modes)
        if not used:
            return self._filled(table, fills)
        with _cells(table, used, readings, self._origin) as cells:
            summary = table.summary(cells, columns=used, allow_missing=True, for_squares=False)
            is_as_given = len(used) == table.n_columns and not readings
            if (shift := cells.origin - self._origin).any():  # large integers came as floats
                wide = Matrix(cells.data, np.dtype(np.float64), cells.origin, cells.backend)
                moved = affine(wide, -shift)
                cells, is_as_given = Matrix(moved, wide.dtype, self._origin, wide.backend), False
            values = _MODELS[self._fitted[0]].fill(cells, self._fitted[1])
            if is_as_given and (block := table.block()) is not None and block.dtype.kind == "f":
                return self._completed(table, values)
            for k in np.flatnonzero(summary.n_values < table.n_rows).tolist():
                if (j := used[k]) in readings:
                    fills[j] = readings[j].written(
                        to_host(values[:, k])[to_host(table.missing_mask(j))]
                    )
                else:
                    fills[j] = absolute(values[:, k], self._origin[k])
            return self._filled(table, fills)


def _count_gaps(table: Table) -> np.ndarray:
    block = table.block()
    if block is not None and not isinstance(block, np.ma.MaskedArray):
        return to_host((block != block).sum(axis=0))
    return np.array([int(table.missing_mask(j).sum()) for j in range(table.n_columns)])


def _holds_numbers(table: Table, j: int) -> bool:
    """Booleans are categories."""
    return table.kind(j) == "numeric" and table.values(j).dtype != bool


def _shares_of_numbers(summary: Moments, k: int) -> np.ndarray:
    """Zeros and ones are two categories. No other numbers in that range vary as much."""
    if (summary.origin[k], summary.low[k], summary.high[k]) == (0, 0, 1):
        ones = summary.mean[k]
        if summary.squares[k] / summary.n_values[k] > ones * (1 - ones) * (1 - 1e-9):
            return np.array([1 - ones, ones])
    return np.ones(1)


@contextmanager
def _cells(
    table: Table, used: list[int], readings: Mapping[int, Any], near: Any = None
) -> Iterator[Matrix]:
    """The columns as the models take them."""

    def read(j: int) -> Any:
        if j in readings:
            return readings[j].read(table, j)
        if table.kind(j) == "numeric":
            return to_host(table.values(j))
        if table.missing_mask(j).all():  # a column of nulls has no true type
            return np.full(table.n_rows, np.nan)
        raise ValueError(f"{table.label(j)} held numbers in fit, and now holds other values")

    if table.block() is not None and not readings:
        cells = table.matrix(None if len(used) == table.n_columns else used, near)
    else:
        cells = Matrix.of(tuple(map(read, used)), near)
    with placed(cells, _WORK * len(used)) as there:
        yield there
