"""Outliers by local density."""

from collections.abc import Callable
from functools import singledispatch
from typing import ClassVar, Literal

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from cuprep.algorithms.distances import ALIASES, POWERS, BasicMetric
from cuprep.algorithms.neighbors import searched
from cuprep.base.arguments import BOOLEAN, Rule, integer, number, one_of
from cuprep.base.estimator import row_wise
from cuprep.cleaning.density import (
    Locations,
    as_scores,
    factors_of,
    new_factors,
    streamed_factors,
    streamed_new_factors,
)
from cuprep.cleaning.fitted_rows import Algorithm, FittedRows
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep_kernels.neighbors import METRICS, build_tree, embed, search_work
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def _only_with(novelty: bool) -> Callable:
    def check(estimator: "LocalOutlierFactor") -> bool:
        if bool(estimator.novelty) != novelty:
            use = "scores new rows" if novelty else "labels the rows that it is fitted on"
            raise AttributeError(f"this method {use}, and needs novelty={novelty}")
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, FittedRows):
    """Score each row by how much sparser its surroundings are than its neighbours'.

    Neighbours are exact. Every row that ties with the k-th is a neighbour, so scores ignore row
    order. A row with k or more copies scores 1, unless they are at most 1% of the rows: then it is
    compared with the k nearest rows that are not copies. Rows that differ only by float64
    rounding are copies.

    A Dask X gets the same scores. Each partition is sent to every other, and one score a row
    comes to the client. `fit_predict` then gives a Dask array. The model keeps no rows, so
    `kneighbors` is refused. `novelty=True` loads the rows, and then scores Dask's lazily.

    Parameters
    ----------
    n_neighbors : int, default=20
    metric : {"minkowski", "euclidean", "manhattan", "cosine"}, default="minkowski"
    p : {1, 2}, default=2
        The power of the "minkowski" metric.
    contamination : "auto" or float, default="auto"
        The share of rows to call outliers. "auto" calls those with a factor above 1.5.
    novelty : bool, default=False
        False offers `fit_predict`. True offers `predict`, `decision_function` and
        `score_samples`, for new rows.
    algorithm, leaf_size, n_jobs
        As in scikit-learn. Every value gets the exact answer.
    metric_params : None

    Attributes
    ----------
    negative_outlier_factor_ : array of shape (n_samples_fit_,)
        Near -1 for an ordinary row, and lower for an outlier.
    offset_ : float
        Rows that score below this are outliers.
    n_neighbors_, n_samples_fit_ : int

    Examples
    --------
    >>> from cuprep import LocalOutlierFactor
    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [3], [20]]).tolist()
    [1, 1, 1, 1, -1]
    """

    _is_distributed = True
    _rules: ClassVar = FittedRows._rules | {
        "n_neighbors": integer(1),
        "metric": one_of("minkowski", *METRICS, *ALIASES),
        "metric_params": Rule(lambda v: v is None or v == {}, "None"),
        "contamination": one_of("auto") | number(lambda s: 0 < s <= 0.5, "above 0, up to 0.5"),
        "novelty": BOOLEAN,
    }

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: BasicMetric = "minkowski",
        p: float = 2,
        metric_params: None = None,
        contamination: float | Literal["auto"] = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs

    @_only_with(novelty=False)
    def fit_predict(self, X: TableLike, y: ColumnLike | None = None) -> Container:
        """Fit, and label each row: 1 if ordinary, -1 if an outlier."""
        with self._fitting(X, y) as source:
            self._start(source.table)
            return beside_rows(source, _labels(self._fit_scores(source), self.offset_))

    @_only_with(novelty=True)
    @row_wise
    def score_samples(self, X: TableLike) -> Container:
        """Return the negative outlier factor of new rows."""
        with self._reading(X) as source:
            return source.table.array(self._score(source.table))

    @_only_with(novelty=True)
    @row_wise
    def decision_function(self, X: TableLike) -> Container:
        """Return `score_samples(X) - offset_`, which is negative for outliers."""
        with self._reading(X) as source:
            return source.table.array(self._score(source.table) - self.offset_)

    @_only_with(novelty=True)
    def predict(self, X: TableLike | None = None) -> Container:
        """Label new rows, or with no X the fitted ones: 1 if ordinary, -1 if an outlier."""
        if X is not None:
            return self._predict(X)
        self._require_fitted()
        return _labels(self.negative_outlier_factor_, self.offset_)

    @row_wise
    def _predict(self, X: TableLike) -> Container:
        with self._reading(X) as source:
            return source.table.array(_labels(self._score(source.table), self.offset_))

    @property
    def _usual_k(self) -> int:
        return self.n_neighbors_

    def _metric_name(self) -> str:
        if self.metric != "minkowski":
            return ALIASES.get(self.metric, self.metric)
        number(POWERS.__contains__, "that is 1 or 2").check("p", self.p)
        return POWERS[int(self.p)]

    @property
    def _takes_sparse(self) -> bool:
        return True

    @property
    def _needs_rows(self) -> bool:
        return bool(self.novelty)

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 2 * search_work(n_rows if is_fit else self.n_samples_fit_, n_columns)

    def _fit(self, source: Source) -> None:
        self._fit_scores(source)

    def _fit_scores(self, source: Source) -> Array:
        """Fit, and return the rows' scores on the back end that found them."""
        self._metric = self._metric_name()
        self._rows, self._trees = None, {}
        self._locations: list[np.ndarray] | None = None
        scores = score_rows(source, self)
        self.negative_outlier_factor_ = kept = to_host(scores)
        share = self.contamination
        self.offset_ = -1.5 if isinstance(share, str) else float(np.percentile(kept, 100 * share))
        self.effective_metric_ = self._metric if self.metric == "minkowski" else self.metric
        self.effective_metric_params_ = {}
        return scores

    def _fit_n_neighbors(self, table: Table) -> int:
        """Assign and return the number of neighbours that the table's length allows."""
        table.require_rows(2, "LocalOutlierFactor")
        self.n_samples_fit_ = table.n_rows
        self.n_neighbors_ = min(self.n_neighbors, table.n_rows - 1)
        if self.n_neighbors > table.n_rows:
            warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples "
                f"({table.n_rows}), so {self.n_neighbors_} are used"
            )
        return self.n_neighbors_

    def _tree_for(self, queries: Array, locations: list[np.ndarray]) -> tuple[Tree, Locations]:
        """Return the locations and their tree where the queries lie, and keep both there."""
        xp, (firsts, *parts) = namespace(queries), locations

        def build() -> tuple[Tree, Locations]:
            tree = build_tree(self._fitted_like(queries, firsts))
            return tree, Locations(*map(xp.asarray, parts))

        return self._built("locations", queries, build)

    def _score(self, table: Table) -> Array:
        if self._locations is None:
            raise ValueError("this model was fitted with novelty=False: fit it again")
        k, metric = self.n_neighbors_, METRICS[self._metric]
        with self._queries(table, k) as (rows, _, is_streamed):
            queries, (firsts, *parts) = self._search_metric().embedded(rows), self._locations
            if is_streamed:
                points = self._fitted_like(queries, firsts)
                factors = streamed_new_factors(points, Locations(*parts), queries, k, metric)
            else:
                factors = new_factors(*self._tree_for(queries, self._locations), queries, k, metric)
            return as_scores(factors, rows.dtype)


@singledispatch
def score_rows(source: Source, model: LocalOutlierFactor) -> Array:
    """Return the score of each row. Rows in memory stay in the model, for later queries."""
    table, metric = source.table, METRICS[model._metric]
    k = model._fit_n_neighbors(table)
    with searched(table, k, search_work(*table.shape)) as X:
        points, dtype = embed(X.cells, X.origin, metric), X.cells.dtype
        if X.is_streamed:
            factors, firsts, known = streamed_factors(points, k, metric)
        else:
            factors, firsts, known = factors_of(points, k, metric, dtype)
        model._keep(X.cells, X.origin)
        if model.novelty:
            model._locations = [to_host(part) for part in (firsts, *known)]
        return as_scores(factors, dtype)


@singledispatch
def beside_rows(source: Source, labels: Array) -> Container:
    """Return a label for each row, in the kind of array that goes with the source."""
    return source.table.array(labels)


def _labels(scores: Array, offset: float) -> Array:
    return namespace(scores).where(scores < offset, -1, 1)
