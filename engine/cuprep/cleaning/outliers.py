"""Removing the rows that lie far from the others of their class."""

from collections.abc import Collection
from typing import ClassVar, Literal

import numpy as np
from sklearn.utils import Tags

from cuprep.base.arguments import NONE, integer, number, one_of
from cuprep.base.columnwise import COLUMNS
from cuprep.base.sampler import Sampler
from cuprep.cleaning import fences
from cuprep.cleaning.measures import identifies, is_indicator
from cuprep.cleaning.sparse_rows import excesses, the_farthest
from cuprep.data import Table
from cuprep.data.selection import aligned_column, find_columns, unless_all
from cuprep.data.sources import Source
from cuprep.data.targets import classes_of, is_continuous, members_of
from cuprep.data.types import ColumnLike, Columns, Container, Positions, TableLike
from cuprep_kernels.bucketize import outside
from cuprep_kernels.moments import Moments
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend, to_host

_MANY_VALUES = 10
_RARE = 5  # rows


class OutlierRemover(Sampler):
    """Drop outlying rows. Given classes, each row is judged among its own class.

    A missing cell flags nothing. Where most of a column is one value, such as 0, a cell is judged
    among the others that differ from it.

    Parameters
    ----------
    method : "lof", "iqr" or "zscore", default="lof"
        By the local outlier factor, with each column in units of its interquartile range; by any
        cell far outside its column's quartiles; or by any cell far from its column's mean.
    threshold : float or None, default=None
        The greatest factor, number of interquartile ranges or number of standard deviations
        that a row may have and stay. The textbook's are 1.5, 1.5 and 3. None spares the long
        tails of real tables: a factor of 2, or more where many factors are high, and at most a
        tenth of the rows; 1.5 ranges, and also well clear of the central 90% of the column; or a
        number of deviations that grows from 3 with the size of the table.
    n_neighbors : int, default=20
        For "lof". A small class uses at most two thirds of its rows.
    min_class_size : int, default=5
        A class with fewer rows is kept whole.
    columns : list, "numeric" or None, default=None
        The columns to judge, by name (by position in an array). None is all numeric ones, except
        booleans, those that hold only 0 and 1, and row numbers and other identifiers.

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

    _picks_rows = True
    _rules: ClassVar = {
        "method": one_of("lof", "iqr", "zscore"),
        "threshold": NONE | number(lambda v: 0 < v < np.inf, "above 0"),
        "n_neighbors": integer(1),
        "min_class_size": integer(1),
        "columns": COLUMNS,
    }

    def __init__(
        self,
        method: Literal["lof", "iqr", "zscore"] = "lof",
        *,
        threshold: float | None = None,
        n_neighbors: int = 20,
        min_class_size: int = 5,
        columns: Columns = None,
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.n_neighbors = n_neighbors
        self.min_class_size = min_class_size
        self.columns = columns

    def fit_resample(
        self, X: TableLike, y: ColumnLike | None = None
    ) -> tuple[Container, Container]:
        """Return X and y without outliers. With no y, or a continuous one, all are one class."""
        return super().fit_resample(X, y)

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 2 * search_work(n_rows, n_columns) if self.method == "lof" else 200

    def _fit(self, source: Source) -> None:
        self.sample_indices_ = to_host(self._judge(source)[1])

    def _resample(self, source: Source) -> tuple[Container, Container]:
        return self._take(source.table, *self._judge(source))

    def _judge(self, source: Source) -> tuple[Table | None, Array]:
        """Return y, and the positions of the rows that stay."""
        table, y = source.table, source.y
        if self.method == "lof" and self.threshold is not None and self.threshold <= 1:
            raise ValueError(
                f"threshold must be above 1, the factor of an ordinary row, not {self.threshold}"
            )
        target = None if y is None else aligned_column(table, y, "y")
        columns = self._choose_columns(table)
        if target is None or is_continuous(target):
            found = self._excesses(table, columns)
        else:
            found = self._excesses_by_class(table, columns, target)
        if self.method == "lof":
            found = the_farthest(found) if self.threshold is None else found > 1
        return target, namespace(found).flatnonzero(~found)

    def _choose_columns(self, table: Table) -> Positions:
        if self.columns is not None and not isinstance(self.columns, str):
            chosen = sorted(find_columns(table, self.columns, "columns"))
        elif self.columns == "text":
            raise ValueError("columns must name numeric columns: text has no outliers")
        elif not (chosen := [j for j in range(table.n_columns) if table.kind(j) == "numeric"]):
            raise ValueError("the table has no numeric column to judge: convert or encode one")
        return unless_all(table, chosen)

    def _excesses_by_class(self, table: Table, columns: Positions, target: Table) -> Array:
        with classes_of(target) as classes:
            if target.kind(0) == "numeric" and _look_like_amounts(classes.counts.values()):
                return self._excesses(table, columns)
            with table.numbers(columns=columns, allow_missing=True) as X:
                summary = table.summary(X, columns=columns, allow_missing=True, for_squares=False)
            is_measure = self._measures(table, columns, summary)
            large = {label for label, n in classes.counts.items() if n >= self.min_class_size}
            xp = np if table.gpu_data is None else namespace(table.gpu_data)
            found = xp.zeros(table.n_rows, float if self.method == "lof" else bool)
            home = backend_of(found)
            for _, rows in members_of(classes, large):
                own = self._excesses(table.take(rows), columns, is_measure)
                found[to_backend(rows, home)] = to_backend(own, home)
        return found

    def _measures(self, table: Table, columns: Positions, summary: Moments) -> np.ndarray:
        if self.columns is not None:
            return np.ones(len(summary.low), bool)
        names = table.names
        if names is not None and columns is not None:
            names = [names[j] for j in columns]
        return ~identifies(summary, names)

    def _excesses(
        self, table: Table, columns: Positions, is_measure: np.ndarray | None = None
    ) -> Array:
        """Return whether each row is outside the fences, or for "lof", its ratio to the limits."""
        width = len(columns) if columns else table.n_columns
        work = search_work(table.n_rows, width) if self.method == "lof" else 1
        with table.numbers(work, columns=columns, allow_missing=True) as X:
            summary = table.summary(
                X, columns=columns, allow_missing=True, for_squares=self.method == "zscore"
            )
            if is_measure is None:
                is_measure = self._measures(table, columns, summary)
            is_judged = is_measure & ~summary.is_constant
            if self.columns is None:
                is_judged &= ~is_indicator(summary)
            if self.method == "lof":
                return excesses(X, summary, is_judged, self.n_neighbors, self.threshold)
            around = fences.around_mean if self.method == "zscore" else fences.around_quartiles
            return outside(X, *around(X, summary, is_judged, self.threshold))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _look_like_amounts(sizes: Collection[int]) -> bool:
    """Whether whole numbers are spread too thinly to be classes, as prices or scores are."""
    n_rare = sum(size for size in sizes if size < _RARE)
    return len(sizes) > _MANY_VALUES and 2 * n_rare > sum(sizes)
