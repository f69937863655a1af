"""Each row's nearest centre, with the sums that give the next centres; and all the distances.

A tie goes to the lower centre. Distances are sums in the order of the columns, so that every form
finds the same ties.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cuprep_kernels.runtime.arrays import Array, Flag, ceil_div, is_on_gpu, namespace
from cuprep_kernels.runtime.chunks import fold_rows, map_rows
from cuprep_kernels.runtime.dispatch import costly_op, sooner
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.together import to_host_together

_ANCHOR_BITS = 24
_TOO_LARGE = "the distances to the centres are too large to square in float64"


class Partial(NamedTuple):
    labels: list[Array]
    squares: list[Array]
    totals: Array  # for each centre: the sums of its rows less its anchor, and their count
    inertia: float | Array  # where there are no squares, this tells only whether they are finite


@dataclass(frozen=True)
class Assignment:
    """The rows' nearest centres.

    Labels and squared distances lie on the back end, and the rest on the host. An anchor is a
    centre cut to a few bits. About it, no offset blurs a sum, and sums of integers are exact in any
    order, so that both back ends meet the same ties in the next round.
    """

    counts: np.ndarray
    anchors: np.ndarray
    sums: np.ndarray  # of each centre's rows less its anchor
    _parts: Partial
    _measure: Callable[[Array], Array] | None  # gives the squares from the labels, if they wait
    weights: Array | None = None  # of the rows, in the counts, the sums and the inertia

    @cached_property
    def labels(self) -> Array:
        return _whole(self._parts.labels)

    @cached_property
    def squares(self) -> Array:
        return self._measure(self.labels) if self._measure else _whole(self._parts.squares)

    @cached_property
    def inertia(self) -> float:
        if self.weights is not None:
            return float((self.squares * self.weights).sum())
        return float(self.squares.sum() if self._measure else self._parts.inertia)

    def farthest(self, count: int) -> Array:
        """Return the rows that are farthest from their centres. Of equals, the later is first."""
        xp, squares = namespace(self.squares), self.squares
        squares = squares if self.weights is None else xp.where(self.weights > 0, squares, -0.5)
        if is_on_gpu(squares):  # one sort, where each search would be a wait
            return xp.argsort(squares, kind="stable")[::-1][:count].copy()
        backward, places = squares[::-1].copy(), np.empty(count, np.int64)
        for i in range(count):
            place = backward.argmax()
            places[i], backward[place] = len(backward) - 1 - place, -1
        return places


def as_columns(centres: Array, multiple: int, dtype: DTypeLike) -> Array:
    """Return the transpose, padded with zeros to a multiple of `multiple` columns."""
    shape = centres.shape[1], ceil_div(len(centres), multiple) * multiple
    out = namespace(centres).zeros(shape, dtype)
    out[:, : len(centres)] = centres.T
    return out


def _anchors(centres: np.ndarray) -> np.ndarray:
    return (centres.view(np.int64) & -(1 << 53 - _ANCHOR_BITS)).view(np.float64)


def merged(a: Partial, b: Partial) -> Partial:
    return Partial(a[0] + b[0], a[1] + b[1], a.totals + b.totals, a.inertia + b.inertia)


def _whole(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concatenate(parts)


def _seconds_to_assign(X: Matrix, centres: np.ndarray, weights: Array | None = None) -> float:
    return 5e-9 * (X.size + X.n_rows * len(centres))


def _seconds_to_measure(X: Matrix, centres: np.ndarray) -> float:
    return 1e-8 * X.size * len(centres)


def _one_pass(
    kernels: ModuleType,
    X: Matrix,
    centres: np.ndarray,
    is_summed: bool,
    weights: Array | None = None,
) -> tuple[Partial, np.ndarray]:
    if weights is None:  # weighted sums round differently in the two forms
        kernels = sooner(kernels, _seconds_to_assign(X, centres))

    def task(rows: slice, chunk: Matrix) -> Partial:
        if weights is not None:
            return kernels.weighted(chunk, weights[rows], *prepared)
        return (kernels.partial if is_summed else kernels.labelled)(chunk, *prepared)

    with np.errstate(over="ignore", invalid="ignore"):
        prepared = kernels.prepare(X, centres, anchors := _anchors(centres))
        parts = fold_rows(task, merged, X, tiled=weights is not None and X.backend == "cuda")
    totals, inertia = to_host_together(parts.totals, parts.inertia)
    if not inertia < np.inf:
        raise NotFiniteError(_TOO_LARGE)
    return parts._replace(totals=totals, inertia=float(inertia)), anchors


@costly_op(_seconds_to_assign)
def assign(
    kernels: ModuleType, X: Matrix, centres: np.ndarray, weights: Array | None = None
) -> Assignment:
    """Assign each row to its nearest centre, and sum each centre's rows, in one pass.

    Raises `NotFiniteError` if a distance is NaN or too large to square.
    """
    centres = np.array(centres, np.float64, order="C")
    parts, anchors = _one_pass(kernels, X, centres, is_summed=True, weights=weights)
    # The kernels' squares round differently, so a small table's are plain whichever form ran.
    # A GPU's wait too, since few rounds need them.
    waits = is_plain() or X.backend == "cuda"
    measure = functools.partial(_squares, kernels, X, centres, is_plain()) if waits else None
    return Assignment(parts.totals[:, -1], anchors, parts.totals[:, :-1], parts, measure, weights)


def _squares(
    kernels: ModuleType, X: Matrix, centres: np.ndarray, tiled: bool, labels: Array
) -> Array:
    """Return each row's squared distance to its own centre."""
    points = X.xp.asarray(centres)

    def task(rows: slice, chunk: Matrix) -> list[Array]:
        return [kernels.own_squares(chunk, points, labels[rows])]

    return _whole(fold_rows(task, operator.add, X, tiled))


@costly_op(_seconds_to_assign)
def nearest(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    """Return each row's nearest centre, without the sums. Raises `NotFiniteError`."""
    centres = np.ascontiguousarray(centres, np.float64)
    return _whole(_one_pass(kernels, X, centres, is_summed=False)[0].labels)


@costly_op(_seconds_to_measure)
def distances(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    """Return each row's distance to each centre, computed in float64. Raises `NotFiniteError`."""
    k, kernels = len(centres), sooner(kernels, _seconds_to_measure(X, centres))
    where = "cuda" if X.is_on_gpu else "cpu"
    require_room(f"{X.n_rows:,} by {k:,} distances", X.n_rows * k * X.dtype.itemsize, where)
    columns = X.xp.asarray(as_columns(centres, kernels.WIDE_GROUP, np.float64))
    return map_rows(lambda chunk, out: kernels.measure(chunk, columns, True, out), X, k, X.dtype)


@costly_op(_seconds_to_measure)
def squared_distances(kernels: ModuleType, X: Matrix, centres: Array) -> tuple[Array, Flag]:
    """Return float64 squared distances on the back end, with a row for each centre.

    The centres may lie there too. So that a GPU is not waited for, the second result is a flag for
    `require_finite`.
    """
    kernels = sooner(kernels, _seconds_to_measure(X, centres))
    columns = X.xp.asarray(as_columns(centres, kernels.WIDE_GROUP, np.float64))
    out = X.xp.empty((len(centres), X.n_rows))

    def task(rows: slice, chunk: Matrix) -> Flag:
        return kernels.measure(chunk, columns, False, out.T[rows])

    return out, fold_rows(task, operator.or_, X, tiled=False)


def require_finite(overflowed: Flag) -> None:
    if overflowed:
        raise NotFiniteError(_TOO_LARGE)
