"""What the estimators that keep their rows, to search them later, have in common."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import ClassVar, Literal, TypeAlias, TypeVar

import numpy as np
import scipy.sparse
import sklearn

from cuprep.algorithms.distances import Metric, metric_for
from cuprep.algorithms.neighbors import Searched, searched
from cuprep.base.arguments import NONE, instance, integer, number, one_of
from cuprep.base.estimator import Estimator
from cuprep.base.migrations import State
from cuprep.base.misspelt import named
from cuprep.data import Table
from cuprep.data.sources.opening import without_column
from cuprep.data.types import TableLike
from cuprep_kernels.neighbors import (
    RowIndex,
    build_index,
    nearest_in,
    search_work,
    seconds_to_search,
)
from cuprep_kernels.neighbors.blocks import streamed_nearest
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.forms import takes_kernels
from cuprep_kernels.runtime.resident import resident
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import host_copy, to_host

Built = TypeVar("Built")
Algorithm: TypeAlias = Literal["auto", "ball_tree", "kd_tree", "brute"]
GraphMode: TypeAlias = Literal["connectivity", "distance"]
SparseGraph: TypeAlias = scipy.sparse.csr_matrix | scipy.sparse.csr_array

GRAPH_MODE = one_of("connectivity", "distance")
_NEEDS_ROWS = (
    "kneighbors needs the fitted rows and X in memory, and one of them is a Dask collection: "
    "pass X.compute(), or a sample of it"
)


class FittedRows(Estimator):
    """A subclass's fit calls `_keep`. An index is built where the first search runs, and stays."""

    _rules: ClassVar = {
        "algorithm": one_of("auto", "ball_tree", "kd_tree", "brute"),
        "leaf_size": integer(1),
        "p": NONE | number(lambda p: p > 0, "above 0"),
        "n_jobs": NONE | instance(Integral),
    }

    n_samples_fit_: int
    effective_metric_params_: dict[str, object]
    _metric: str
    _rows: Array  # on the host, as an array or a CSR matrix; or None if they were never in memory
    _origin: np.ndarray  # which `_rows` are relative to
    _trees: dict  # what has been built on the host

    @named
    def kneighbors(
        self,
        X: TableLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Array, Array] | Array:
        """Return the distances to, and positions of, the fitted rows nearest to each row of X.

        With no X, those of the other rows nearest to each fitted row. Ties go to the earlier row.
        """
        with self._table_of_queries(X) as table:
            distances, rows = self._nearest(table, X is None, n_neighbors)
            rows = table.array(rows.astype(np.int64))
            return (table.array(distances.copy()), rows) if return_distance else rows

    @named
    def kneighbors_graph(
        self,
        X: TableLike | None = None,
        n_neighbors: int | None = None,
        mode: GraphMode = "connectivity",
    ) -> SparseGraph:
        """Return `kneighbors` as a sparse matrix of ones, or of distances if `mode="distance"`."""
        GRAPH_MODE.check("mode", mode)
        with self._table_of_queries(X) as table:
            distances, rows = map(to_host, self._nearest(table, X is None, n_neighbors))
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return self._graph(distances.ravel(), rows.ravel(), starts, mode)

    def __getstate__(self) -> State:
        state = super().__getstate__()
        return {**state, "_trees": {}} if "_trees" in state else state

    @property
    def _usual_k(self) -> int | None:
        """The number of neighbours where a call gives none."""
        raise NotImplementedError

    def _keep(self, rows: Array, origin: np.ndarray) -> None:
        self._rows = (
            rows.on("cpu").csr.copy() if isinstance(rows, SparseMatrix) else host_copy(rows)
        )
        self._origin, self._trees = origin, {}

    def _search_metric(self) -> Metric:
        return metric_for(self._metric, self.effective_metric_params_, self._origin, self._rows[:1])

    def _graph(
        self, distances: np.ndarray, rows: np.ndarray, starts: np.ndarray, mode: GraphMode
    ) -> SparseGraph:
        is_array = sklearn.get_config().get("sparse_interface") == "sparray"
        kind = scipy.sparse.csr_array if is_array else scipy.sparse.csr_matrix
        entries = distances if mode == "distance" else np.ones(len(rows))
        return kind((entries, rows, starts), shape=(len(starts) - 1, self.n_samples_fit_))

    @contextmanager
    def _table_of_queries(self, X: TableLike | None) -> Iterator[Table]:
        self._require_fitted()
        if self._rows is None:
            raise TypeError(_NEEDS_ROWS)
        given = self._rows if X is None else without_column(X, self._target_name)
        with self._open(given) as source:
            if source.is_streamed:
                raise TypeError(_NEEDS_ROWS)
            self._check_columns(source.table, expects_names=X is not None)
            yield source.table

    @contextmanager
    def _queries(self, table: Table, k: int, are_own: bool = False) -> Iterator[Searched]:
        """Yield rows in the precision of the search, relative to the fitted rows' origin.

        If either they or the fitted rows are sparse, both are searched as sparse rows about 0.
        """
        work = search_work(self.n_samples_fit_, table.n_columns)
        with searched(table, k, work, self._origin, 0 if are_own else self.n_samples_fit_) as X:
            dtype = np.result_type(X.cells.dtype, self._rows.dtype)
            if table.is_sparse:
                yield X._replace(cells=X.cells.holding(X.cells.values.astype(dtype, copy=False)))
            elif scipy.sparse.issparse(self._rows):
                rows = _moved(X.cells.astype(dtype, copy=False), X.origin)
                yield X._replace(cells=SparseMatrix.of_dense(rows), is_streamed=False)
            else:
                rows = X.cells.astype(dtype, copy=False)
                yield X._replace(cells=rows if are_own else _moved(rows, X.origin - self._origin))

    def _fitted_like(self, queries: Array, which: np.ndarray | slice = slice(None)) -> Array:
        """Return fitted rows as the search takes them, beside these embedded queries."""
        embedded, rows = self._search_metric().embedded, self._rows[which]
        if not isinstance(queries, SparseMatrix):
            return embedded(namespace(queries).asarray(rows)).astype(queries.dtype, copy=False)
        if scipy.sparse.issparse(rows):
            return embedded(SparseMatrix.of(rows).on(queries.backend))
        return embedded(SparseMatrix.of_dense(_moved(rows, self._origin)).on(queries.backend))

    def _built(self, name: Hashable, queries: Array, build: Callable[[], Built]) -> Built:
        """Return `build()`, which runs once for each device and form of the queries."""
        n_rows, name = self.n_samples_fit_, (name, queries.dtype, isinstance(queries, SparseMatrix))
        if backend_of(queries) == "cuda":
            return resident(self._rows, name, build)
        seconds = seconds_to_search(n_rows, max(n_rows, len(queries)), 0, 0)
        key = name, takes_kernels("cpu", self._rows.size, seconds)
        if key not in self._trees:  # the plain form's is unsorted, and too slow for a large job
            self._trees[key] = build()
        return self._trees[key]

    def _index(self, queries: Array, longest: int) -> RowIndex:
        """Return an index for lists of this length. Only many equal rows can call for a second."""

        def index(length: int) -> RowIndex:
            n_queries = max(self.n_samples_fit_, len(queries))
            return self._built(
                length, queries, lambda: build_index(self._fitted_like(queries), length, n_queries)
            )

        found = index(usual := (self._usual_k or 0) + 1)
        return found if found.kept is None or longest <= usual else index(1 << longest.bit_length())

    def _nearest(self, table: Table, are_own: bool, k: int | None) -> tuple[Array, Array]:
        k = self._usual_k if k is None else k
        integer(1).check("n_neighbors", k)
        if (k := int(k or 0)) > self.n_samples_fit_ - are_own:
            raise ValueError(
                f"n_neighbors is {k}, and each row has only {self.n_samples_fit_ - are_own} "
                "fitted rows to choose from"
            )
        metric = self._search_metric()
        with self._queries(table, k, are_own) as X:
            points = metric.embedded(X.cells)
            queries = None if are_own else points
            if X.is_streamed:
                fitted = points if are_own else self._fitted_like(points)
                distances, rows = streamed_nearest(fitted, queries, k, metric.code)
            else:
                index = self._index(points, k + are_own)
                distances, rows = nearest_in(index, queries, k, metric.code)
        return metric.from_search(distances), rows


def _moved(rows: Array, shift: np.ndarray) -> Array:
    return rows + namespace(rows).asarray(shift) if shift.any() else rows
