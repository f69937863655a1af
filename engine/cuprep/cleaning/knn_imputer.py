"""Missing cells from the most similar rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from cuprep.base.arguments import BOOLEAN, NONE, Rule, integer, one_of
from cuprep.base.columnwise import COLUMNS
from cuprep.cleaning.imputer import Imputer
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.types import Columns, Positions
from cuprep.plan import Opaque, Plan
from cuprep.plan.fill import Imputed
from cuprep_kernels.donors import LARGEST, Donors, Weigh, fill_from_donors
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace, spans
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import is_within_limit, working_bytes
from cuprep_kernels.runtime.resident import resident
from cuprep_kernels.runtime.transfer import dense, to_backend, to_host

WeightFunction: TypeAlias = Callable[[np.ndarray], np.ndarray | None]


class KNNImputer(Imputer):
    """Fill each missing cell with the mean of the nearest fitted rows that have its column.

    Rows are compared over the columns that both have. The search is exact, ties go to the earlier
    row, and working memory stays within the `memory_limit` setting. `fit` keeps the rows of X.

    Parameters
    ----------
    missing_values : scalar, default=np.nan
        A value that marks a missing cell, besides NaN, None and null.
    n_neighbors : int, default=5
        How many rows to average. Fewer are used where fewer have the column.
    weights : {"uniform", "distance"} or callable, default="uniform"
        A callable maps a 2-D NumPy array of distances to weights of the same shape.
    metric : {"nan_euclidean"}, default="nan_euclidean"
    copy : bool, default=True
        The input is never changed, so the result is a copy either way.
    add_indicator : bool, default=False
        Append a column of flags for each column that had missing cells in `fit`.
    keep_empty_features : bool, default=False
        Fill with 0, rather than drop, the columns that had no value in `fit`.
    columns : list, "numeric" or None, default=None
        The columns to compare and fill. The others pass through.

    Attributes
    ----------
    indicator_ : MissingIndicator or None
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> import numpy as np
    >>> from cuprep import KNNImputer
    >>> KNNImputer(n_neighbors=2).fit_transform([[1, 10], [2, 20], [9, 90], [3, np.nan]])[3]
    array([ 3., 15.])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **Imputer._rules,
        "n_neighbors": integer(1),
        "weights": one_of("uniform", "distance") | Rule(callable, "a function") | NONE,
        "metric": one_of("nan_euclidean"),
        "copy": BOOLEAN,
        "columns": COLUMNS,
    }
    _donors: tuple[np.ndarray, np.ndarray, np.ndarray]  # the fields of `Donors`
    _origin: np.ndarray

    def __init__(
        self,
        *,
        missing_values: object = np.nan,
        n_neighbors: int = 5,
        weights: Literal["uniform", "distance"] | WeightFunction | None = "uniform",
        metric: Literal["nan_euclidean"] = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        columns: Columns = None,
    ) -> None:
        self.missing_values = missing_values
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.columns = columns

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        incomplete = 1 - 0.95**n_columns  # the share of rows, if one cell in twenty is missing
        return 7 * incomplete * (n_rows if is_fit else len(self._donors[0]))

    def _fit(self, source: Source) -> None:
        table = source.table
        # Not the source's own numbers, whose back end the search that may follow must choose.
        with table.numbers(columns=self._positions, allow_missing=True) as X:
            summary = _checked_summary(table, X, self._positions)
            rows = _own_copy(X)
            self._donors = to_host(rows), summary.n_values, summary.mean
            if X.is_on_gpu:
                resident(self._donors[0], rows.dtype, lambda: rows)
        self._origin = X.origin
        self._note_missing(source, table.n_rows - summary.n_values, table.n_rows)

    def _plan(self) -> Plan:
        self._check_arguments()
        return Plan(Opaque(partial(self._writer("iubO", self._empty).write, self._impute)))

    def _impute(self, batch: Source) -> Imputed:
        X = batch.numbers(self._positions, work=len(self._donors[0]), near=self._origin)
        summary, values = _checked_summary(batch.table, X, self._positions), _own_copy(X)
        if (summary.n_values < X.n_rows).any():
            self._fill_on(X.backend, values, X.origin - self._origin)
        return Imputed({}, self._chosen, values, X.origin)

    def _fill_on(self, backend: str, values: Array, shift: np.ndarray) -> None:
        """Host values that overfill the GPU pass through it."""
        if backend == backend_of(values):
            self._fill(values, shift)
            return
        for rows in spans(len(values), max(1, working_bytes(backend) // (2 * values[0].nbytes))):
            chunk = to_backend(values[rows], backend)
            self._fill(chunk, shift)
            values[rows] = to_host(chunk)

    def _fill(self, values: Array, shift: np.ndarray) -> None:
        """`values + shift` is relative to the donors' origin."""
        xp, (rows, counts, means) = namespace(values), self._donors
        dtype = np.dtype(np.float64) if shift.any() else np.result_type(values.dtype, rows.dtype)
        if backend_of(values) == "cuda" and is_within_limit(rows.size * dtype.itemsize, "cuda"):
            donors = Donors(resident(rows, dtype, partial(xp.asarray, rows, dtype)), counts, means)
        else:
            donors = Donors(np.asarray(rows, dtype), counts, means)
        if dtype == values.dtype and not shift.any():
            fill_from_donors(values, donors, self.n_neighbors, self._weigh)
            return
        wide, missing = values + xp.asarray(shift), xp.isnan(values)
        fill_from_donors(wide, donors, self.n_neighbors, self._weigh)
        wide -= xp.asarray(shift)
        if (xp.abs(wide) > float(np.finfo(values.dtype).max)).any():
            raise NotFiniteError(f"the result is too large for {values.dtype}")
        values[missing] = wide[missing]

    @property
    def _weigh(self) -> Weigh:
        if callable(self.weights):
            return partial(_by_function, self.weights)
        return _by_distance if self.weights == "distance" else _uniformly


def _checked_summary(table: Table, X: Matrix, positions: Positions) -> Moments:
    summary = table.summary(X, columns=positions, allow_missing=True)
    if (huge := np.maximum(summary.high, -summary.low) > LARGEST).any():
        label = table.label((positions or range(table.n_columns))[int(huge.argmax())])
        raise ValueError(f"{label} has values too large to square in float64: rescale it")
    return summary


def _own_copy(X: Matrix) -> Array:
    """Return the numbers by rows, in memory that is not the caller's, and on X's device."""
    X = X if X.is_on_gpu else replace(X, backend="cpu")
    if X.is_on_gpu or (X.is_ready and X.order == "C"):
        return X.write_to(X.xp.empty(X.shape, X.dtype))
    return dense(X)


def _uniformly(distances: Array) -> Array:
    return namespace(distances).ones_like(distances)


def _by_distance(distances: Array) -> Array:
    with np.errstate(divide="ignore"):
        return _finite(1 / distances)


def _by_function(function: WeightFunction, distances: Array) -> Array:
    """Cells with the same number of donors go together, so that the function meets no NaN."""
    on_host = to_host(distances)
    lengths, weights = (~np.isnan(on_host)).sum(axis=1), np.zeros(on_host.shape)
    for length in np.unique(lengths[lengths > 0]):
        cells = lengths == length
        given = on_host[cells, :length]
        found = function(given)
        if found is not None and np.shape(found) != given.shape:
            raise ValueError(
                f"weights must return the shape that it is given, {given.shape}, "
                f"not {np.shape(found)}"
            )
        weights[cells, :length] = 1 if found is None else found
    return to_backend(_finite(np.where(np.isnan(weights), 0, weights)), backend_of(distances))


def _finite(weights: Array) -> Array:
    """Donors of infinite weight share a cell equally."""
    xp = namespace(weights)
    infinite = xp.isinf(weights)
    return xp.where(infinite.any(axis=1, keepdims=True), infinite, weights)
