"""Work on a sparse matrix's stored cells, one column at a time, and the curves' sparse forms."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, starmap

import numpy as np

from cuprep_kernels import curve
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.dispatch import for_sparse
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host


def cells_by_column(X: SparseMatrix) -> list[Array]:
    """Return the places of each column's cells among the stored values."""
    columns = X.indices.astype(np.min_scalar_type(X.n_columns))  # so few bits sort by radix
    order = X.xp.argsort(columns, kind="stable")
    stops = to_host(X.xp.searchsorted(columns[order], X.xp.arange(X.n_columns), "right"))
    return [order[own] for own in starmap(slice, pairwise([0, *stops.tolist()]))]


def _on_stored(
    step: Callable[..., Array], X: SparseMatrix, knots: np.ndarray, values: np.ndarray
) -> SparseMatrix:
    """Map the stored cells alone. The others stay 0, wherever the curve would take them."""
    (knots, values), out = np.broadcast_arrays(knots, values), X.xp.empty_like(X.values)
    for j, places in enumerate(cells_by_column(X)):
        if len(places):
            out[places] = step(Matrix.of(X.values[places][:, None]), knots[j], values[j])[:, 0]
    return X.holding(out)


for each in (curve.curve, curve.to_normal, curve.from_normal):
    for_sparse(each)(partial(_on_stored, each))
