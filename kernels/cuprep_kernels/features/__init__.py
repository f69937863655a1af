"""A model's features, each made from one column of numbers and written straight to its place."""

import math
import operator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, Flag, backend_of
from cuprep_kernels.runtime.chunks import fold_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.transfer import to_backend

SCORE, MISSING, EQUALS, LOG_SCORE, WEEKDAY, SINE, COSINE = range(7)
DAY = 86_400.0  # seconds


class Feature(NamedTuple):
    """One result for each cell `x` of a column.

    | kind | gives |
    |---|---|
    | `SCORE` | `(x - centre - residue) * scale`, which bends from `knee` towards twice that |
    | `LOG_SCORE` | the same of `asinh((x - value) / unit)` |
    | `MISSING`, `EQUALS` | whether `x` is missing, or is `value` |
    | `WEEKDAY` | whether second `centre + x` after 1970 is on day `value` from Thursday |
    | `SINE`, `COSINE` | of that second's place in a cycle of `unit` days, or 0 if it is missing |

    In a score, a missing cell counts as `value`.
    """

    kind: int
    value: float = 0.0
    centre: float = 0.0
    residue: float = 0.0
    scale: float = 1.0
    knee: float = math.inf
    unit: float = 1.0


@shared
def score(x: float, centre: float, residue: float, scale: float, knee: float) -> float:
    plain = ((x - centre) - residue) * scale
    size = abs(plain)
    return math.copysign(knee * (2.0 - knee / size), plain) if size > knee else plain


@op
def features(
    kernels: ModuleType, X: Matrix, wanted: list[tuple[int, int, Feature]], out: Array
) -> None:
    """Write each feature `(column of X, column of out, feature)`. `out` is column-major.

    Raises `NotFiniteError` if a scored cell or its score is infinite.
    """
    routes = np.array([(column, place, each.kind) for column, place, each in wanted], np.int64)
    constants = np.array([each[1:] for *_, each in wanted], np.float64)
    places, is_direct = routes[:, 1].copy(), backend_of(out) == X.backend
    if not is_direct:
        routes[:, 1] = np.arange(len(routes))
    prepared = kernels.prepare(routes, constants, X.xp)

    def task(rows: slice, chunk: Matrix) -> Flag:
        if is_direct:
            return kernels.fill(chunk, prepared, out[rows])
        piece = X.xp.empty((chunk.n_rows, len(routes)), out.dtype, "F")
        failed = kernels.fill(chunk, prepared, piece)
        out[rows, places.tolist()] = to_backend(piece, backend_of(out))
        return failed

    if fold_rows(task, operator.or_, X, tiled=X.backend == "cpu"):
        raise NotFiniteError(f"the result is too large for {out.dtype}")
