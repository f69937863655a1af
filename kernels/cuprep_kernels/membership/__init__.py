"""Fuzzy memberships, and the weighted sums of one round of fuzzy c-means.

Let r be a row's least squared distance over its squared distance to a centre, let t be
r ** (1 / (m - 1)), and S the sum of t over the k centres. The membership is t / S. As r is at most
1 and S at least 1, no power overflows. The weight (t / S) ** m is t r / S ** m, which takes no
second power for each centre. All weights are lifted by k ** m, lest a large m round them to zero.
"""

import operator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_rows, reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import costly_op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

MOST_LIFT = 2.0**200  # only a row that is on a centre, to within rounding, would get more
_USUAL_ROUNDS = 50


class Pull(NamedTuple):
    """The weighted sums of one round. A centre with no weight has no step and no radius."""

    steps: np.ndarray  # from the centre to the weighted mean of the rows
    radii: np.ndarray  # the root of their weighted mean squared distance
    objective: float


@shared
def closeness(least: float, square: float) -> float:
    """Return the ratio r of the module's docstring. It is 1 for each centre that a row sits on."""
    return 1.0 if square == least else least / square


@costly_op(lambda X, centres, m: _USUAL_ROUNDS * 5e-9 * X.size * len(centres))
def pull(kernels: ModuleType, X: Matrix, centres: np.ndarray, m: float) -> Pull:
    """Return how the rows move each centre, from one pass that stores nothing for a row.

    Raises `NotFiniteError`.
    """
    points = X.xp.asarray(np.ascontiguousarray(centres, np.float64))
    # For each centre, weighted sums: of the rows less the centre, of their squares, and of 1.
    totals = to_host(reduce_rows(lambda chunk: kernels.partial(chunk, points, m), operator.add, X))
    if not np.isfinite(totals).all():
        raise NotFiniteError("the distances to the centres are too large to square in float64")
    weights = totals[:, -1:]
    means = totals / np.where(weights, weights, 1)
    objective = (totals[:, -2] * float(len(centres)) ** -m).sum()
    return Pull(means[:, :-2], np.sqrt(means[:, -2]), float(objective))


@costly_op(lambda X, centres, m: 5e-9 * X.size * len(centres))
def memberships(kernels: ModuleType, X: Matrix, centres: np.ndarray, m: float) -> Array:
    """Return each row's membership of each centre, in X's type. Raises `NotFiniteError`."""
    require_room_for_memberships(X, len(centres), "cuda" if X.is_on_gpu else "cpu")
    points = X.xp.asarray(np.ascontiguousarray(centres, np.float64))
    return map_rows(
        lambda chunk, out: kernels.share(chunk, points, m, out), X, len(points), X.dtype
    )


def require_room_for_memberships(X: Matrix, k: int, where: str) -> None:
    require_room(f"{X.n_rows:,} by {k:,} memberships", X.n_rows * k * X.dtype.itemsize, where)
