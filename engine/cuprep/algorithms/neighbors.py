"""A table's rows for a neighbour search: on the back end, or on the host if they overfill a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep_kernels.neighbors import nearest
from cuprep_kernels.neighbors.blocks import fits_gpu, streamed_nearest
from cuprep_kernels.neighbors.exact import EUCLIDEAN, Lists
from cuprep_kernels.runtime.arrays import Array, backend_of
from cuprep_kernels.runtime.transfer import dense, to_host


class Searched(NamedTuple):
    cells: Array  # relative to `origin`; or a `SparseMatrix`
    origin: np.ndarray
    is_streamed: bool

    @property
    def backend(self) -> str:
        """Where the cells and their lists lie."""
        return backend_of(self.cells)

    def nearest(self, queries: Array | None, k: int, metric: int = EUCLIDEAN) -> Lists:
        return (streamed_nearest if self.is_streamed else nearest)(self.cells, queries, k, metric)


@contextmanager
def searched(
    table: Table, k: int, work: float, near: np.ndarray | None = None, n_others: int = 0
) -> Iterator[Searched]:
    """Yield the numbers, for a search of `k` neighbours that takes in `n_others` more rows."""
    with table.numbers(1 if table.is_sparse else work, near=near) as X:  # no CUDA kernel is sparse
        is_sent = X.backend == "cuda" and table.gpu_data is None
        if X.is_sparse:
            yield Searched(X, X.origin, False)
        elif is_sent and not fits_gpu((X.n_rows + n_others, X.n_columns), X.dtype, k):
            cells = to_host(dense(X if X.is_on_gpu else replace(X, backend="cpu")))
            yield Searched(cells, X.origin, True)
        else:
            yield Searched(dense(X), X.origin, False)
