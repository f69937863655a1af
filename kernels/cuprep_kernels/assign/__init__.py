"""Each row's nearest centre, with the sums that give the next centres; and all the distances.

A float32 filter scores centre c for row x as |c|²/2 - x·c, both taken about the centres' median.
With g = (columns + 8) / 2**24, a score is within g (|x|²/2 + |c|²) of the truth, and each is
lowered by the second term. So no centre is as near as the best scorer b unless its score is within
g (|x|² + 2 |b|²) of b's. Where one is, `squared_distance` decides, with the same bits on both
back ends, and a tie goes to the lower centre.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cuprep_kernels.runtime.arrays import Array, Flag, ceil_div, namespace
from cuprep_kernels.runtime.chunks import fold_rows, map_rows, reduce_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import shared
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

_WIDEST = 2**18  # columns; the error bound is of the first order
_MOST_CENTRES = 2**24  # that float32 can number
_UNDERFLOW = 2.0**-100
_ANCHOR_BITS = 24
_TOO_LARGE = "the distances to the centres are too large to square in float64"


class Filter(NamedTuple):
    """The float32 scores that rule out most centres.

    Rows enter as `(x - middle) * scale`, and the padding is centres that never win.
    """

    middle: Array  # in the table's type
    scale: np.floating
    weights: Array  # float32, a column for each centre
    biases: Array
    margins: Array  # float64: what each centre adds to `score_limit`
    slack: float  # and what a unit of the row's squared length adds


class Partial(NamedTuple):
    labels: list[Array]
    squares: list[Array]
    totals: Array  # for each centre: the sums of its rows less its anchor, and their count
    inertia: float | Array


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
    inertia: float
    _parts: Partial

    @cached_property
    def labels(self) -> Array:
        return _whole(self._parts.labels)

    @cached_property
    def squares(self) -> Array:
        return _whole(self._parts.squares)


@shared
def score_limit(sieve: Filter, label: int, score: float, squared_length: float) -> float:
    """Return the most that a centre as near as the best scorer can score.

    It may be NaN or infinite.
    """
    return score + sieve.margins[label] + sieve.slack * squared_length


@shared
def squared_distance(row: Array, centre: Array) -> float:
    total = 0.0
    for j in range(len(row)):
        gap = np.float64(row[j]) - centre[j]
        total = fused_multiply_add(gap, gap, total)
    return total


def as_columns(centres: np.ndarray, multiple: int, dtype: DTypeLike) -> np.ndarray:
    """Return the transpose, padded with zeros to a multiple of `multiple` columns."""
    out = np.zeros((centres.shape[1], ceil_div(len(centres), multiple) * multiple), dtype)
    out[:, : len(centres)] = centres.T
    return out


def _filter(centres: np.ndarray, dtype: np.dtype, multiple: int) -> Filter:
    k, width = centres.shape
    middle = np.sort(centres, axis=0)[k // 2].astype(dtype)
    moved = centres - middle
    reach, most = np.abs(moved).max(), 100 if dtype == np.float32 else 400
    scale = 2.0 ** -min(max(int(np.frexp(reach)[1]), -most), most)
    moved *= scale
    is_sound = width <= _WIDEST and k <= _MOST_CENTRES and reach * scale <= 1
    error = (width + 8) * 2.0**-24 if is_sound else np.inf
    weights, norms = as_columns(-moved, multiple, np.float32), np.square(moved).sum(axis=1)
    biases = np.full(weights.shape[1], np.inf, np.float32)
    biases[:k] = norms * (0.5 - error)
    slack = 1.25 * error  # to spare, for the rounding of |x|² itself
    return Filter(middle, dtype.type(scale), weights, biases, 2 * slack * norms + _UNDERFLOW, slack)


def _anchors(centres: np.ndarray) -> np.ndarray:
    return (centres.view(np.int64) & -(1 << 53 - _ANCHOR_BITS)).view(np.float64)


def merged(a: Partial, b: Partial) -> Partial:
    return Partial(a[0] + b[0], a[1] + b[1], a.totals + b.totals, a.inertia + b.inertia)


def _whole(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concatenate(parts)


def _one_pass(
    kernels: ModuleType, task: Callable[..., Partial], X: Matrix, centres: np.ndarray
) -> tuple[Partial, np.ndarray]:
    centres = np.ascontiguousarray(centres, np.float64)
    anchors = _anchors(centres)
    with np.errstate(over="ignore", invalid="ignore"):
        prepared = kernels.prepare(_filter(centres, X.dtype, kernels.GROUP), centres, anchors)
        parts = reduce_rows(lambda chunk: task(chunk, *prepared), merged, X)
    inertia = float(parts.inertia)
    if not inertia < np.inf:
        raise NotFiniteError(_TOO_LARGE)
    return parts._replace(inertia=inertia), anchors


@op
def assign(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Assignment:
    """Assign each row to its nearest centre, and sum each centre's rows, in one pass.

    Raises `NotFiniteError` if a distance is NaN or too large to square.
    """
    parts, anchors = _one_pass(kernels, kernels.partial, X, centres)
    totals = to_host(parts.totals)
    return Assignment(totals[:, -1], anchors, totals[:, :-1], parts.inertia, parts)


@op
def nearest(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    """Return each row's nearest centre, without the sums. Raises `NotFiniteError`."""
    return _whole(_one_pass(kernels, kernels.labelled, X, centres)[0].labels)


@op
def distances(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    """Return each row's distance to each centre, computed in float64. Raises `NotFiniteError`."""
    k = len(centres)
    where = "cuda" if X.is_on_gpu else "cpu"
    require_room(f"{X.n_rows:,} by {k:,} distances", X.n_rows * k * X.dtype.itemsize, where)
    columns = X.xp.asarray(as_columns(centres, kernels.WIDE_GROUP, np.float64))
    return map_rows(lambda chunk, out: kernels.measure(chunk, columns, True, out), X, k, X.dtype)


@op
def squared_distances(kernels: ModuleType, X: Matrix, centres: np.ndarray) -> Array:
    """Return float64 squared distances on the back end, with a row for each centre.

    Raises `NotFiniteError`.
    """
    columns = X.xp.asarray(as_columns(centres, kernels.WIDE_GROUP, np.float64))
    out = X.xp.empty((len(centres), X.n_rows))

    def task(rows: slice, chunk: Matrix) -> Flag:
        return kernels.measure(chunk, columns, False, out.T[rows])

    if fold_rows(task, operator.or_, X, tiled=False):
        raise NotFiniteError(_TOO_LARGE)
    return out
