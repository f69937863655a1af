"""An argument such as `k_neighbors`: a number of neighbours, or an estimator that finds them."""

from numbers import Integral
from typing import Protocol, Self, TypeAlias, cast

import numpy as np
from sklearn.base import clone

import cuprep
from cuprep.algorithms.neighbors import Searched
from cuprep.base.arguments import Rule, integer
from cuprep.data.types import Container
from cuprep_kernels.neighbors import without_selves
from cuprep_kernels.neighbors.exact import Lists
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_backend


class Search(Protocol):
    """An estimator like `NearestNeighbors`. Its `n_neighbors` counts the row itself."""

    @property
    def n_neighbors(self) -> int | None: ...

    def fit(self, X: Container, /) -> Self: ...

    def kneighbors(self, X: Container, /, *, return_distance: bool) -> Container: ...


Neighbors: TypeAlias = int | Search

NEIGHBORS = integer(1) | Rule(
    lambda v: hasattr(v, "kneighbors") and integer(2).holds(getattr(v, "n_neighbors", None)),
    "an estimator with kneighbors and an n_neighbors of at least 2",
)


def is_count(neighbors: Neighbors) -> bool:
    return isinstance(neighbors, Integral)


def count_of(neighbors: Neighbors) -> int:
    """Return how many other rows are a row's neighbours."""
    return int(
        neighbors
        if isinstance(neighbors, int | np.integer)
        else cast(int, neighbors.n_neighbors) - 1
    )


def search_for(neighbors: Neighbors) -> Search:
    """Return an estimator that finds these neighbours. It is not fitted, so it holds no rows."""
    if is_count(neighbors):
        return cuprep.NearestNeighbors(n_neighbors=count_of(neighbors) + 1)
    return clone(neighbors)


def nearest_others(X: Searched, neighbors: Neighbors, rows: Array | None = None) -> Array:
    """Return the positions of the other rows that are nearest to each of these. None is all."""
    k = count_of(neighbors)
    if is_count(neighbors):
        if rows is None:
            return X.nearest(None, k).rows
        return without_selves(X.nearest(X.cells[rows], k + 1), rows).rows
    search, cells = search_for(neighbors), X.cells
    if X.origin.any():
        cells = cells + namespace(cells).asarray(X.origin)
    own = namespace(cells).arange(len(cells)) if rows is None else rows
    home = X.backend if isinstance(search, cuprep.NearestNeighbors) else "cpu"
    search.fit(_for_estimator(cells, home))
    found = to_backend(
        search.kneighbors(_for_estimator(cells[own], home), return_distance=False), X.backend
    )
    if found.shape != (len(own), k + 1) or not 0 <= found.min() <= found.max() < len(cells):
        raise ValueError(f"{type(search).__name__} must give {k + 1} fitted rows for each query")
    return without_selves(Lists(found, found), own).rows


def _for_estimator(rows: Array, backend: str) -> Container:
    return rows.on(backend).csr if isinstance(rows, SparseMatrix) else to_backend(rows, backend)
