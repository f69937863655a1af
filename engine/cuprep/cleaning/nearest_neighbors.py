"""Exact nearest rows, by number or within a radius."""

from copy import deepcopy
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cuprep.algorithms.distances import KEEP_ZEROS, PARAMETERS, POWERS, AnyMetric
from cuprep.base.arguments import NONE, instance, integer, number, one_of
from cuprep.cleaning.fitted_rows import GRAPH_MODE, Algorithm, FittedRows, GraphMode, SparseGraph
from cuprep.data.sources import Source
from cuprep.data.types import TableLike
from cuprep.messages import warn
from cuprep_kernels.neighbors import embed, search_work
from cuprep_kernels.neighbors.exact import EUCLIDEAN
from cuprep_kernels.neighbors.radius import within
from cuprep_kernels.runtime.transfer import dense


class NearestNeighbors(FittedRows):
    """Find the fitted rows that are nearest to any row, or within a radius of it.

    The search is exact, distances are float64, and ties go to the earlier row. The first search
    builds an index on its back end, and later ones reuse it. A pickle holds the rows alone.

    Parameters
    ----------
    n_neighbors : int or None, default=5
        How many neighbours `kneighbors` gives, unless its call says.
    radius : float or None, default=1.0
        How far `radius_neighbors` looks, unless its call says.
    metric : str, default="minkowski"
        "minkowski", "euclidean" ("l2"), "manhattan" ("l1", "cityblock"), "cosine", "sqeuclidean",
        "correlation", "seuclidean", "mahalanobis" or "haversine".
    p : {1, 2}, default=2
        The power of the "minkowski" metric.
    metric_params : dict or None, default=None
        For "minkowski", the columns' weights "w", and a "p" that overrides the argument. For
        "seuclidean", their variances "V". For "mahalanobis", their covariance "V" or its inverse
        "VI".
    algorithm, leaf_size, n_jobs
        As in scikit-learn. Every value gets the same search.

    Attributes
    ----------
    effective_metric_ : str
        The metric. With no weights, "minkowski" becomes "euclidean" or "manhattan".
    effective_metric_params_ : dict
    n_samples_fit_ : int

    Examples
    --------
    >>> from cuprep import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0], [1], [3], [7]])
    >>> search.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    >>> search.radius_neighbors([[0.5]], return_distance=False)[0]
    array([0, 1])
    """

    _rules: ClassVar = FittedRows._rules | {
        "n_neighbors": NONE | integer(1),
        "radius": NONE | number(lambda radius: radius >= 0, "of at least 0"),
        "metric": one_of(*PARAMETERS),
        "metric_params": NONE | instance(dict),
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: AnyMetric = "minkowski",
        p: float | None = 2,
        metric_params: dict | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def radius_neighbors(
        self,
        X: TableLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Return the distances to, and positions of, the fitted rows within `radius` of each of X.

        With no X, those of the other rows around each fitted row. The radius is one number, or
        one for each row. Each result is a NumPy array that holds an array for each row, in the
        fitted rows' order, or with `sort_results`, nearest first.
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True")
        distances, rows, starts = self._within(X, radius, sort_results)
        positions = _split(rows.astype(np.int64), starts)
        return (_split(distances, starts), positions) if return_distance else positions

    def radius_neighbors_graph(
        self,
        X: TableLike | None = None,
        radius: ArrayLike | None = None,
        mode: GraphMode = "connectivity",
        sort_results: bool = False,
    ) -> SparseGraph:
        """Return `radius_neighbors` as a sparse matrix of ones, or of distances."""
        GRAPH_MODE.check("mode", mode)
        return self._graph(*self._within(X, radius, sort_results and mode == "distance"), mode)

    @property
    def _usual_k(self) -> int | None:
        return self.n_neighbors

    @property
    def _takes_sparse(self) -> bool:
        is_weighted = isinstance(self.metric_params, dict) and "w" in self.metric_params
        return self.metric in ["minkowski", *KEEP_ZEROS] and not is_weighted

    def _sparse_error(self) -> Exception:
        return TypeError(
            "X is sparse, and this metric needs dense data: pass X.toarray(), or use the "
            "Euclidean, Manhattan or cosine metric with no weights"
        )

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        """A fit only checks and copies the rows."""
        return 30 if is_fit else search_work(self.n_samples_fit_, n_columns)

    def _fit(self, source: Source) -> None:
        self.effective_metric_, self.effective_metric_params_ = self._effective_metric()
        self._metric, self.n_samples_fit_ = self.effective_metric_, source.table.n_rows
        summary, X = source.summary(for_squares=False), source.table.matrix()
        embed(np.stack([summary.low, summary.high]), X.origin, EUCLIDEAN)  # which checks the sizes
        self._keep(X if X.is_sparse else dense(X), X.origin)
        self._search_metric()  # which checks its parameters

    def _effective_metric(self) -> tuple[str, dict[str, object]]:
        given: dict = deepcopy(self.metric_params or {})
        if unused := [key for key in given if key not in PARAMETERS[self.metric]]:
            raise ValueError(
                f"metric_params has {unused[0]!r}, which {self.metric!r} does not take"
            )
        if self.metric != "minkowski":
            return self.metric, given
        if "p" in given and self.p is not None:
            warn("Parameter p is found in metric_params, so the argument is ignored", SyntaxWarning)
        number(POWERS.__contains__, "that is 1 or 2").check("p", given.setdefault("p", self.p))
        return (POWERS[given["p"]], {}) if given.get("w") is None else (self.metric, given)

    def _within(
        self, X: TableLike | None, radius: ArrayLike | None, nearest_first: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distances and the rows, query after query, and where each query's start."""
        with self._table_of_queries(X) as table, self._queries(table, 1, X is None) as queries:
            radii = _radii(self.radius if radius is None else radius, table.n_rows)
            metric = self._search_metric()
            points = metric.embedded(queries.cells)
            tree = self._index(points, self.n_samples_fit_).tree
            graph = within(tree, points, metric.to_search(radii), metric.code)
        distances, rows, starts = metric.from_search(graph.data), graph.indices, graph.indptr
        if X is None:
            is_own = rows == np.repeat(np.arange(len(radii), dtype=rows.dtype), np.diff(starts))
            starts = starts - np.searchsorted(np.flatnonzero(is_own), starts)
            distances, rows = distances[~is_own], rows[~is_own]
        if nearest_first:
            orders = [
                a + distances[a:b].argsort(kind="stable") for a, b in pairwise(starts.tolist())
            ]
            order = np.concatenate(orders)
            distances, rows = distances[order], rows[order]
        return distances, rows, starts


def _radii(radius: ArrayLike | None, n_queries: int) -> np.ndarray:
    radii = np.asarray(radius, np.float64)
    if radii.shape not in [(), (n_queries,)] or not (radii >= 0).all():
        raise ValueError(f"radius must be a number of at least 0, or one for each row: {radius!r}")
    return np.full(n_queries, radii)


def _split(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return an array of objects, which are the pieces between these places."""
    pieces = (values[a:b] for a, b in pairwise(starts.tolist()))
    return np.fromiter(pieces, object, len(starts) - 1)
