"""Linear scores of classes, and what follows from them. All in float64, whatever the table is."""

from types import ModuleType
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.runtime.arrays import Array, Flag, namespace, spans
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room

Form = Literal["scores", "best", "shares", "log shares"]

_BLOCK_CELLS = {"cpu": 2**18, "cuda": 2**25}


class Lines(NamedTuple):
    """A linear classifier.

    Scores are `rows @ weights + offsets`. Given `targets`, a row for each class, they are
    `offsets - |rows @ weights - target|**2 / 2`: slower, and exact however far apart those lie.
    """

    weights: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray | None = None


def _closeness(places: Array, targets: Array) -> Array:
    scores = namespace(places).zeros((len(targets), places.shape[1]))
    for j in range(len(places)):
        scores -= (places[j] - targets[:, j, None]) ** 2
    return scores / 2


def _in_form(scores: Array, form: Form, dtype: np.dtype) -> Array:
    xp = namespace(scores)
    if form == "scores":
        return scores
    scores -= scores.max(axis=1, keepdims=True)
    shares = xp.exp(scores)
    totals = shares.sum(axis=1, keepdims=True)
    if form == "shares":
        return shares / totals
    # Where a share rounds to 1 in the result's type, its logarithm is 0.
    return scores - xp.where((1 / totals).astype(dtype) < 1, xp.log(totals), 0.0)


@op
def class_scores(
    kernels: ModuleType, X: Matrix, centre: ArrayLike, lines: Lines, form: Form
) -> Array:
    """Return the scores of centred rows, their softmax, or the place of each row's largest."""
    weights, offsets, targets = lines
    xp, line, n_classes = X.xp, coefficients(X, centre), len(offsets)
    width, dtype = (1, np.dtype(np.int64)) if form == "best" else (n_classes, X.dtype)
    where = "cuda" if X.is_on_gpu else "cpu"
    require_room(f"a result of {X.n_rows:,} by {width:,}", X.n_rows * width * dtype.itemsize, where)
    by_class, shifts = xp.asarray(np.ascontiguousarray(weights.T)), xp.asarray(offsets[:, None])
    targets = None if targets is None else xp.asarray(targets)

    def fill(chunk: Matrix, out: Array) -> Flag:
        centred, failed = tile(chunk, line, by_class.dtype), False
        for rows in spans(chunk.n_rows, max(1, _BLOCK_CELLS[X.backend] // n_classes)):
            with np.errstate(invalid="ignore", over="ignore"):
                scores = by_class @ centred[rows].T  # so that a few classes reduce at full speed
                scores = scores if targets is None else _closeness(scores, targets)
                failed = ~xp.isfinite(scores).all() | failed
                scores += shifts
                if form == "best":
                    kernels.first_largest(scores, out[rows, 0])
                else:
                    out[rows] = _in_form(scores.T, form, dtype)
        return failed

    return map_rows(fill, X, width, dtype, tiled=True)
