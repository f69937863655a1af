"""Removing the rows that lie far from the others of their class."""

from collections.abc import Collection
from typing import Any, ClassVar, Self

import numpy as np

from cuprep.arguments import NONE, integer, number, one_of
from cuprep.cleaning import fences
from cuprep.cleaning.density import factors_of
from cuprep.sampler import Sampler, members_of
from cuprep.tables import Table
from cuprep.tables.selection import beside, find_columns
from cuprep.targets import classes_of, is_continuous
from cuprep.transformation.columnwise import COLUMNS
from cuprep_kernels.bucketize import outside
from cuprep_kernels.moments import Moments
from cuprep_kernels.neighbors import METRICS, search_work
from cuprep_kernels.neighbors.copies import without_rounding
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_backend

_GREATEST_FACTOR = 2.0
_FARTHEST = 1e30  # scaled cells stop here, so that float32 holds them
_MANY_VALUES = 10
_RARE = 5  # rows


class OutlierRemover(Sampler, public=True):
    """Drop outlying rows. Given classes, each row is judged among its own class.

    Columns with no spread flag nothing, and nor does a missing cell.

    Parameters
    ----------
    method : "lof", "iqr" or "zscore", default="lof"
        By the local outlier factor, with each column in units of its interquartile range; by any
        cell far outside its column's quartiles; or by any cell far from its column's mean.
    threshold : float or None, default=None
        The greatest factor, number of interquartile ranges or number of standard deviations
        that a row may have and stay. The textbook's are 1.5, 1.5 and 3. None spares the long
        tails of real tables: a factor of 2; 1.5 ranges, and also well clear of the central 90%
        of the column; or a number of deviations that grows from 3 with the size of the table.
    n_neighbors : int, default=20
        For "lof". A small class uses at most two thirds of its rows.
    min_class_size : int, default=5
        A class with fewer rows is kept whole.
    columns : list, "numeric" or None, default=None
        The columns to judge, by name (by position in an array). None is all numeric ones, except
        those that hold only 0 and 1, or booleans.

    Attributes
    ----------
    sample_indices_ : int array
        The positions of the rows that stay.

    Examples
    --------
    >>> from cuprep import OutlierRemover
    >>> X, y = OutlierRemover("iqr").fit_resample([[1], [2], [3], [4], [90]])
    >>> X.tolist(), y
    ([[1], [2], [3], [4]], None)
    """

    _rules: ClassVar = {
        "method": one_of("lof", "iqr", "zscore"),
        "threshold": NONE | number(lambda v: 0 < v < np.inf, "above 0"),
        "n_neighbors": integer(1),
        "min_class_size": integer(1),
        "columns": COLUMNS,
    }

    def __init__(
        self,
        method: str = "lof",
        *,
        threshold: float | None = None,
        n_neighbors: int = 20,
        min_class_size: int = 5,
        columns: Any = None,
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.n_neighbors = n_neighbors
        self.min_class_size = min_class_size
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Work out `sample_indices_`."""
        table, _, rows = self._judge(X, y)
        self._keep(table, sample_indices_=to_backend(rows, "cpu"))
        return self

    def fit_resample(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """X and y without the outlying rows. With no y, or a continuous one, all are one class."""
        return self._selection(*self._judge(X, y))

    def _judge(self, X: Any, y: Any) -> tuple[Table, Table | None, Array]:
        table = self._table_to_fit(X)
        if self.method == "lof" and self.threshold is not None and self.threshold <= 1:
            raise ValueError(
                f"threshold must be above 1, the factor of an ordinary row, not {self.threshold}"
            )
        target = None if y is None else beside(table, y, "y")
        columns = self._choose_columns(table)
        if target is None or is_continuous(target):
            flags = self._flags(table, columns)
        else:
            flags = self._flags_by_class(table, columns, target)
        return table, target, namespace(flags).flatnonzero(~flags)

    def _choose_columns(self, table: Table) -> list[int] | None:
        if self.columns is not None and not isinstance(self.columns, str):
            chosen = sorted(find_columns(table, self.columns, "columns"))
        elif self.columns == "text":
            raise ValueError("columns must name numeric columns: text has no outliers")
        elif not (chosen := [j for j in range(table.n_columns) if table.kind(j) == "numeric"]):
            raise ValueError("the table has no numeric column to judge: convert or encode one")
        return None if len(chosen) == table.n_columns else chosen

    def _flags_by_class(self, table: Table, columns: list[int] | None, target: Table) -> Array:
        with classes_of(target) as classes:
            if target.kind(0) == "numeric" and _look_like_amounts(classes.counts.values()):
                return self._flags(table, columns)
            large = {label for label, n in classes.counts.items() if n >= self.min_class_size}
            if len(large) < len(classes.counts):  # bad cells are refused in any class
                with table.numbers(columns=columns, allow_missing=True) as X:
                    table.summary(X, columns=columns, allow_missing=True, for_squares=False)
            xp = np if table.gpu_data is None else namespace(table.gpu_data)
            flags = xp.zeros(table.n_rows, bool)
            home = backend_of(flags)
            for _, rows in members_of(classes, large):
                found = self._flags(table.take(rows), columns)
                flags[to_backend(rows, home)] = to_backend(found, home)
        return flags

    def _flags(self, table: Table, columns: list[int] | None) -> Array:
        width = len(columns) if columns else table.n_columns
        work = search_work(table.n_rows, width) if self.method == "lof" else 1
        with table.numbers(work, columns=columns, allow_missing=True) as X:
            summary = table.summary(
                X, columns=columns, allow_missing=True, for_squares=self.method == "zscore"
            )
            is_judged = ~summary.is_constant
            if self.columns is None:
                is_judged &= ~_is_indicator(summary)
            if self.method == "zscore":
                return outside(X, *fences.around_mean(summary, is_judged, self.threshold))
            if self.method == "iqr":
                return outside(X, *fences.around_quartiles(X, summary, is_judged, self.threshold))
            quartiles = quantiles(X, summary, [0.25, 0.5, 0.75])
            is_judged &= fences.has_spread(*quartiles[::2])
            is_judged &= 2 * summary.n_values >= X.n_rows
            if not is_judged.any():
                return X.xp.zeros(X.n_rows, bool)
            return self._sparse_rows(X, quartiles, is_judged)

    def _sparse_rows(self, X: Matrix, quartiles: np.ndarray, is_judged: np.ndarray) -> Array:
        """Complete rows by their factor. A filled gap could itself make a row look strange, so
        any other goes only for a cell that is far out, and beyond every complete row that stays."""
        xp, threshold = X.xp, self.threshold or _GREATEST_FACTOR
        low, middle, high = xp.asarray(quartiles[:, is_judged])
        cells = dense(X) if is_judged.all() else dense(X)[:, xp.asarray(np.flatnonzero(is_judged))]
        with np.errstate(over="ignore"):  # centring would make rounding look like a difference
            rows = (without_rounding(cells) - middle) / (high - low)
        rows = xp.ascontiguousarray(rows.clip(-_FARTHEST, _FARTHEST), X.dtype)
        is_whole = (rows == rows).all(axis=1)
        whole, flags = rows[is_whole], xp.zeros(X.n_rows, bool)
        if len(whole) > 2:
            k = min(self.n_neighbors, 2 * len(whole) // 3)
            flags[is_whole] = factors_of(whole, k, METRICS["euclidean"], X.dtype)[0] > threshold
        if len(whole) < X.n_rows:
            least = (low - middle) / (high - low) - fences.FAR_OUT
            most = least + 1 + 2 * fences.FAR_OUT
            if len(kept := rows[is_whole & ~flags]):
                least, most = (
                    xp.minimum(least, kept.min(axis=0)),
                    xp.maximum(most, kept.max(axis=0)),
                )
            flags |= ((rows < least) | (rows > most)).any(axis=1)
        return flags

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _look_like_amounts(sizes: Collection[int]) -> bool:
    """Whether whole numbers are spread too thinly to be classes, as prices or scores are."""
    n_rare = sum(size for size in sizes if size < _RARE)
    return len(sizes) > _MANY_VALUES and 2 * n_rare > sum(sizes)


def _is_indicator(summary: Moments) -> np.ndarray:
    """Only zeros and ones have the greatest variance that values from 0 to 1 can have."""
    is_unit = (summary.low == 0) & (summary.high == 1) & (summary.origin == 0)
    share = np.where(is_unit, summary.mean, 0)
    return is_unit & (summary.squares >= summary.n_values * share * (1 - share) * (1 - 1e-7))
