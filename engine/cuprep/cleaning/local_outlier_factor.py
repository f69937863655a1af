"""Outliers by local density."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
import scipy.sparse
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from cuprep.algorithms.neighbors import Searched, searched
from cuprep.base.arguments import BOOLEAN, NONE, Rule, instance, integer, number, one_of
from cuprep.cleaning.density import (
    Locations,
    as_scores,
    blocks_of,
    factors_of,
    new_factors,
    scores_across,
    streamed_factors,
    streamed_new_factors,
)
from cuprep.data import Table, as_table, is_dask
from cuprep.legacy.estimator import Estimator
from cuprep.messages import warn
from cuprep_kernels.neighbors import METRICS, build_tree, embed, search_work
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import host_copy, to_host

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_POWERS = {1: "manhattan", 2: "euclidean"}


def _only_with(novelty: bool) -> Any:
    def check(estimator: Any) -> bool:
        if bool(estimator.novelty) != novelty:
            use = "scores new rows" if novelty else "labels the rows that it is fitted on"
            raise AttributeError(f"this method {use}, and needs novelty={novelty}")
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, Estimator, public=True):
    """Score each row by how much sparser its surroundings are than its neighbours'.

    Neighbours are exact. Every row that ties with the k-th is a neighbour, so scores ignore row
    order. A row with k or more copies scores 1, unless they are at most 1% of the rows: then it is
    compared with the k nearest rows that are not copies. Rows that differ only by float64
    rounding are copies.

    A Dask X gets the same scores. Each partition is sent to every other, and one score a row
    comes to the client. `fit_predict` then gives a Dask array. The model keeps no rows, so
    `novelty=True` and `kneighbors` are refused. A model fitted in memory scores Dask rows lazily.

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

    _rules: ClassVar = {
        "n_neighbors": integer(1),
        "algorithm": one_of("auto", "ball_tree", "kd_tree", "brute"),
        "leaf_size": integer(1),
        "metric": one_of("minkowski", *METRICS, *_ALIASES),
        "p": NONE | number(lambda p: p > 0, "above 0"),
        "metric_params": Rule(lambda v: v is None or v == {}, "None"),
        "contamination": one_of("auto") | number(lambda s: 0 < s <= 0.5, "above 0, up to 0.5"),
        "novelty": BOOLEAN,
        "n_jobs": NONE | instance(Integral),
    }

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: None = None,
        contamination: float | str = "auto",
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Score the rows of X."""
        self._learn(self._table_to_fit(X))
        return self

    @_only_with(novelty=False)
    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and label each row: 1 if ordinary, -1 if an outlier."""
        table = self._table_to_fit(X)
        labels = _labels(self._learn(table), self.offset_)
        if is_dask(X):
            import dask.array as da

            return da.from_array(labels, chunks=(cast("Any", table).sizes,))
        return table.array(labels)

    @_only_with(novelty=True)
    def score_samples(self, X: Any) -> Array:
        """The negative outlier factor of new rows."""
        table = self._check_columns(X)
        return table.array(self._score(table))

    @_only_with(novelty=True)
    def decision_function(self, X: Any) -> Array:
        """`score_samples(X) - offset_`, which is negative for outliers."""
        table = self._check_columns(X)
        return table.array(self._score(table) - self.offset_)

    @_only_with(novelty=True)
    def predict(self, X: Any = None) -> Array:
        """Label new rows, or with no X the fitted ones: 1 if ordinary, -1 if an outlier."""
        if X is None:
            self._require_fitted()
            return _labels(self.negative_outlier_factor_, self.offset_)
        table = self._check_columns(X)
        return table.array(_labels(self._score(table), self.offset_))

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to, and positions of, the fitted rows nearest to each row of X.

        With no X, those of the other rows nearest to each fitted row. Ties go to the earlier row.
        """
        table = self._table_of_queries(X)
        distances, rows = map(table.array, self._nearest(table, X is None, n_neighbors))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of ones, or of distances if `mode="distance"`."""
        one_of("connectivity", "distance").check("mode", mode)
        table = self._table_of_queries(X)
        distances, rows = map(to_host, self._nearest(table, X is None, n_neighbors))
        entries = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        shape = len(rows), self.n_samples_fit_
        return scipy.sparse.csr_matrix((entries, rows.ravel(), starts), shape=shape)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {**state, "_trees": {}} if "_trees" in state else state

    def _table_of_queries(self, X: Any) -> Table:
        self._require_fitted()
        if self._rows is None or is_dask(X):
            raise TypeError(
                "kneighbors needs the fitted rows and X in memory, and one of them is a Dask "
                "collection: pass X.compute(), or a sample of it"
            )
        return as_table(self._rows) if X is None else self._check_columns(X)

    def _metric_name(self) -> str:
        if self.metric != "minkowski":
            return _ALIASES.get(self.metric, self.metric)
        number(_POWERS.__contains__, "that is 1 or 2").check("p", self.p)
        return _POWERS[int(self.p)]

    def _learn(self, table: Table) -> Array:
        if self.novelty and table.library == "dask":
            raise TypeError(
                "novelty=True keeps every fitted row in the model, and X is a Dask collection: "
                "pass X.compute(), or a sample of it"
            )
        metric = METRICS[name := self._metric_name()]
        if table.library == "dask":
            blocks, parted = blocks_of(table, metric)
        table.require_rows(2, "LocalOutlierFactor")
        k = min(self.n_neighbors, table.n_rows - 1)
        if self.n_neighbors > table.n_rows:
            warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples "
                f"({table.n_rows}), so {k} are used"
            )
        state: dict[str, Any] = {"_rows": None, "_locations": None}
        if table.library == "dask":
            scores = scores_across(blocks, parted, k, metric)
        else:
            with searched(table, k, search_work(*table.shape)) as X:
                points, dtype = embed(X.cells, X.origin, metric), X.cells.dtype
                if X.is_streamed:
                    factors, firsts, known = streamed_factors(points, k, metric)
                else:
                    factors, firsts, known = factors_of(points, k, metric, dtype)
                scores = as_scores(factors, dtype)
                state.update(_rows=host_copy(X.cells), _origin=X.origin)
                if self.novelty:
                    state["_locations"] = [to_host(part) for part in (firsts, *known)]
        kept, share = to_host(scores), self.contamination
        self._set_fitted(
            table,
            negative_outlier_factor_=kept,
            offset_=-1.5 if isinstance(share, str) else float(np.percentile(kept, 100 * share)),
            n_neighbors_=k,
            n_samples_fit_=table.n_rows,
            effective_metric_=name if self.metric == "minkowski" else self.metric,
            _metric=name,
            effective_metric_params_={},
            _trees={},
            **state,
        )
        return scores

    @contextmanager
    def _queries(self, table: Table, k: int) -> Iterator[Searched]:
        """New rows in the precision of the search, relative to the fitted rows' origin."""
        work = search_work(self.n_samples_fit_, table.n_columns)
        with searched(table, k, work, self._origin, self.n_samples_fit_) as X:
            rows = X.cells.astype(np.result_type(X.cells.dtype, self._rows.dtype), copy=False)
            if (shift := X.origin - self._origin).any():
                rows = rows + namespace(rows).asarray(shift)
            yield X._replace(cells=rows)

    def _embedded(self, rows: Array) -> Array:
        return embed(rows, self._origin, METRICS[self._metric], are_queries=True)

    def _fitted_like(self, queries: Array, which: Any = slice(None)) -> Array:
        rows = namespace(queries).asarray(self._rows[which])
        return self._embedded(rows).astype(queries.dtype, copy=False)

    def _tree_for(self, queries: Array, firsts: np.ndarray) -> Tree:
        """The host's tree is kept for the next call. A GPU's would hold on to its memory."""
        if backend_of(queries) == "cuda":
            return build_tree(self._fitted_like(queries, firsts))
        if queries.dtype not in self._trees:
            self._trees[queries.dtype] = build_tree(self._fitted_like(queries, firsts))
        return self._trees[queries.dtype]

    def _score(self, table: Table) -> Array:
        if self._locations is None:
            raise ValueError("this model was fitted with novelty=False: fit it again")
        k, metric = self.n_neighbors_, METRICS[self._metric]
        with self._queries(table, k) as (rows, _, is_streamed):
            queries, (firsts, *parts) = self._embedded(rows), self._locations
            known = Locations(*map(namespace(queries).asarray, parts))
            if is_streamed:
                points = self._fitted_like(queries, firsts)
                factors = streamed_new_factors(points, known, queries, k, metric)
            else:
                factors = new_factors(self._tree_for(queries, firsts), known, queries, k, metric)
            return as_scores(factors, rows.dtype)

    def _nearest(self, table: Table, are_own: bool, k: int | None) -> tuple[Array, Array]:
        k = self.n_neighbors_ if k is None else k
        integer(1).check("n_neighbors", k)
        if k > self.n_samples_fit_ - are_own:
            raise ValueError(
                f"n_neighbors is {k}, and each row has only {self.n_samples_fit_ - are_own} "
                "fitted rows to choose from"
            )
        metric = METRICS[self._metric]
        if are_own:
            with searched(table, k, search_work(*table.shape)) as X:
                distances, rows = X._replace(cells=self._embedded(X.cells)).nearest(None, k, metric)
        else:
            with self._queries(table, k) as X:
                queries = self._embedded(X.cells)
                fitted = X._replace(cells=self._fitted_like(queries))
                distances, rows = fitted.nearest(queries, k, metric)
        return distances.copy(), rows.astype(np.int64)


def _labels(scores: Array, offset: float) -> Array:
    return namespace(scores).where(scores < offset, -1, 1)
