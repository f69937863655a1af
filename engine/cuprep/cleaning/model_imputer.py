"""Fills each missing cell with its most probable value, given the rest of its row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from cuprep.base.arguments import Rule, one_of
from cuprep.base.attributes import fitted_array
from cuprep.cleaning.fills import quantity_columns
from cuprep.cleaning.imputer import Imputer
from cuprep.cleaning.models import bayes, linear, tree
from cuprep.cleaning.models.readings import FrequentLevels, Reading, Times, learn
from cuprep.data import Table
from cuprep.data.filling import absolute
from cuprep.data.selection import unless_all
from cuprep.data.sources import Source
from cuprep.plan import Opaque, Plan
from cuprep.plan.fill import Imputed
from cuprep_kernels.affine import affine
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.transfer import to_host

_MODELS = {"linear": linear, "tree": tree, "bayes": bayes}
_WORK = 30  # multiply-adds a cell, for each column


class ModelImputer(Imputer):
    """Fill each missing cell with its most probable value, given the other cells of its row.

    Columns may hold numbers, text, categories, booleans and dates, and any of them may be missing.
    Identifiers and free text predict nothing, and are filled with their most frequent value.
    `fit` learns to predict every column, even a complete one.

    Parameters
    ----------
    model : {"linear", "tree", "bayes"}, default="linear"
        Regression on the row's observed cells (for a category, linear discriminant analysis), a
        decision tree for each column, or naive Bayes.
    missing_values : one value, default=np.nan
        Stands for a missing cell, as NaN, None and null always do.
    add_indicator : bool, default=False
        Append a flag for each column that had missing cells in `fit`.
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

    _cell_work = 2000, 400
    _rules: ClassVar[dict[str, Rule]] = {**Imputer._rules, "model": one_of(*_MODELS)}
    predictors_: np.ndarray
    _levels: dict[int, tuple[object, ...]]  # `FrequentLevels`, as a pickle may hold them
    _times: dict[int, tuple[object, ...]]  # and `Times`
    _modes: dict[int, np.ndarray]
    _origin: np.ndarray
    _fitted: tuple[str, tuple[object, ...]]

    def __init__(
        self,
        model: Literal["linear", "tree", "bayes"] = "linear",
        *,
        missing_values: object = np.nan,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.model = model
        self.missing_values = missing_values
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def _fit(self, source: Source) -> None:
        table, n_missing = source.table, _missing_per_column(source.table)
        present = np.flatnonzero(n_missing < table.n_rows).tolist()
        numeric = set(quantity_columns(table, present))
        readings = learn(table, [j for j in present if j not in numeric])
        levels = {j: x.labels for j, x in readings.items() if isinstance(x, FrequentLevels)}
        self._modes = {j: labels for j, labels in levels.items() if len(labels) == 1}
        used = [j for j in present if j not in self._modes]
        readings = {j: readings[j] for j in used if j in readings}
        fitted, self._origin = (), np.zeros(0)
        if used:
            with _cells(table, used, readings) as cells:
                summary = table.summary(cells, columns=used, allow_missing=True)
                shares = [
                    readings[j].shares if j in readings else _shares_of_numbers(summary, k)
                    for k, j in enumerate(used)
                ]
                fitted, self._origin = _MODELS[self.model].fit(cells, summary, shares), cells.origin
        self.predictors_, self._fitted = np.array(used, int), (self.model, fitted)
        self._levels = {j: tuple(x) for j, x in readings.items() if j in levels}
        self._times = {j: tuple(x) for j, x in readings.items() if j not in levels}
        self._note_missing(source, n_missing, table.n_rows)

    def _plan(self) -> Plan:
        keeps_type = self._levels or self._times or self._modes
        writer = self._writer("" if keeps_type else "iub", self._empty)
        return Plan(Opaque(partial(writer.write, self._impute)))

    def _impute(self, batch: Source) -> Imputed:
        used = fitted_array(self, "predictors_", len(self._origin), kinds="iu").tolist()
        readings: dict[int, Reading] = {j: Times._make(x) for j, x in self._times.items()}
        readings |= {j: FrequentLevels._make(x) for j, x in self._levels.items()}
        table, fills = batch.table, dict(self._modes)
        if not used:
            return Imputed(fills)
        with _cells(table, used, readings, self._origin) as cells:
            summary = table.summary(cells, columns=used, allow_missing=True, for_squares=False)
            is_as_given = len(used) == table.n_columns and not readings
            if (shift := cells.origin - self._origin).any():  # large integers came as floats
                wide = Matrix(cells.data, np.dtype(np.float64), cells.origin, cells.backend)
                moved = affine(wide, -shift)
                cells, is_as_given = Matrix(moved, wide.dtype, self._origin, wide.backend), False
            values = _MODELS[self._fitted[0]].fill(cells, self._fitted[1])
        if is_as_given and (block := table.block()) is not None and block.dtype.kind == "f":
            return Imputed({}, range(table.n_columns), values)
        for k in np.flatnonzero(summary.n_values < table.n_rows).tolist():
            if (j := used[k]) in readings:
                missing = to_host(table.missing_mask(j))
                fills[j] = readings[j].written(to_host(values[:, k])[missing])
            else:
                fills[j] = absolute(values[:, k], self._origin[k])
        return Imputed(fills)


def _missing_per_column(table: Table) -> np.ndarray:
    block = table.block()
    if block is not None and not isinstance(block, np.ma.MaskedArray):
        return to_host((block != block).sum(axis=0))
    return np.array([int(table.missing_mask(j).sum()) for j in range(table.n_columns)])


def _shares_of_numbers(summary: Moments, k: int) -> np.ndarray:
    """Zeros and ones are two categories. No other numbers in that range vary as much."""
    if (summary.origin[k], summary.low[k], summary.high[k]) == (0, 0, 1):
        ones = summary.mean[k]
        if summary.squares[k] / summary.n_values[k] > ones * (1 - ones) * (1 - 1e-9):
            return np.array([1 - ones, ones])
    return np.ones(1)


@contextmanager
def _cells(
    table: Table, used: list[int], readings: Mapping[int, Reading], near: np.ndarray | None = None
) -> Iterator[Matrix]:
    """Yield the columns as the models take them."""

    def read(j: int) -> np.ndarray:
        if j in readings:
            return readings[j].read(table, j)
        if table.kind(j) == "numeric":
            return to_host(table.values(j))
        if table.missing_mask(j).all():  # a column of nulls has no true type
            return np.full(table.n_rows, np.nan)
        raise ValueError(f"{table.label(j)} held numbers in fit, and now holds other values")

    if table.block() is not None and not readings:
        cells = table.matrix(unless_all(table, used), near)
    else:
        cells = Matrix.of(tuple(map(read, used)), near)
    with placed(cells, _WORK * len(used)) as there:
        yield there
