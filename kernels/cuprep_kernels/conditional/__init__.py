"""The most probable value of each missing cell, given the rest of its row.

A cell is a number, or the code of a category. Each model is a tuple of arrays and a function of
one row, which both back ends run with a float64 `scratch` for each thread.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense

TIE = 1e-9

Model = TypeVar("Model", bound=NamedTuple)


def beside(X: Matrix, model: Model) -> Model:
    """Return the model with its arrays on X's back end."""
    return model._make(map(X.xp.asarray, model))


def completed(X: Matrix, fill_missing: Callable[[Matrix, Array], None]) -> Array:
    """Return a copy of X, filled by `fill_missing(chunk, out)` on each chunk's C-ordered copy."""

    def fill(chunk: Matrix, out: Array) -> bool:
        cells = dense(chunk).copy()
        fill_missing(chunk, cells)
        out[...] = cells
        return False

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@shared
def first_largest(scores: Array, count: int) -> int:
    """Return the position of the first largest score.

    Scores within rounding of each other tie, so the order of a sum decides nothing.
    """
    best = 0
    for k in range(1, count):
        if scores[k] > scores[best] + TIE:
            best = k
    return best
