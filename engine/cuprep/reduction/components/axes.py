"""Principal axes, by the cheapest route that keeps each wanted variance within 1e-5."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cuprep.reduction.keeping import is_worth_keeping
from cuprep_kernels.eigh import PLAIN_RANGE, eigh, eigh_of_square, fix_signs
from cuprep_kernels.eigh.krylov import BLOCK, RESOLVED, leading
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import is_within_limit, require_room
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter import require_room_for_pairs, rotated_scatter, scatter
from cuprep_kernels.scatter.implicit import scatter_times
from cuprep_kernels.scatter.wide import centred_strips, mix_rows, row_scatter

# How far products of each precision may have their rounding magnified.
_FLOAT32_MARGIN, _FLOAT64_MARGIN = 4, 1e9
_FLOAT32_ROUNDING, _FLOAT64_ROUNDING = 1e-6, 1e-15
_FEW_CELLS = 2**16  # below this, float64 products cost nothing extra
_USUAL_STEPS = 40  # of an iteration on noise, which is the slowest, beyond one for each axis
_SQUARABLE = {"float32": (1e-8, 1e16), "float64": (1e-100, 1e100)}  # total scatters

Chooser = Callable[[np.ndarray], int]


class Axes(NamedTuple):
    squares: np.ndarray  # the scatter along each kept axis
    vectors: np.ndarray
    rest: float  # the scatter along all other axes together
    scatter: np.ndarray | None = None  # all of it, if the route has it and it is worth keeping
    root: np.ndarray | None = None  # or else rows whose products it is
    rounding: float = 0.0  # of `scatter`, as a share of its diagonal


def principal_axes(X: Matrix, summary: Moments, count: int | Chooser) -> Axes:
    """`count` is how many to keep, or a function that says so given all the eigenvalues."""
    if not callable(count) and (axes := _by_iteration(X, summary, count)):
        return axes
    route = _from_columns if X.n_rows > X.n_columns else _from_rows
    return lightened(route(X, summary, count))


def lightened(axes: Axes) -> Axes:
    """Without a root that would outweigh the fit."""
    if axes.root is None or is_worth_keeping(axes.root.size, axes.vectors.size):
        return axes
    return axes._replace(root=None)


def root_of(X: Matrix, summary: Moments) -> np.ndarray:
    """At most as many rows as columns, whose products are X's scatter, from float64 products.

    Roots merge with twice the digits of scatters, which nearly collinear columns need.
    """
    if X.n_rows <= X.n_columns:
        rows = np.hstack([to_host(strip) for strip in centred_strips(X, summary)])
        return rows - summary.mean_less(summary.mean)
    return _root(*_from_columns(X, summary, X.n_columns, precise=True)[:2])


def root_of_scatter(sums: np.ndarray, X: Matrix) -> np.ndarray:
    return _root(*eigh(X.xp.asarray(sums), len(sums)))


def axes_of_root(root: Array, n_rows: int, count: int | Chooser) -> Axes:
    squares, vectors = (part[:n_rows] for part in eigh_of_square(root))
    squares[n_rows - 1 :] = 0  # centring takes one axis
    k = count(squares) if callable(count) else count
    return Axes(squares[:k], vectors[:k], float(squares[k:].sum()), root=_root(squares, vectors))


def _root(squares: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(squares)[:, None] * vectors


def _kept(squares: np.ndarray, vectors: np.ndarray, count: int | Chooser, total: float) -> Axes:
    k = count(squares) if callable(count) else count
    is_whole = len(squares) == vectors.shape[1]
    rest = squares[k:].sum() if is_whole else max(total - squares[:k].sum(), 0.0)
    return Axes(squares[:k], vectors[:k], float(rest))


def _magnification(axes: Axes, summary: Moments, total: float) -> float:
    """How much larger a variance's relative error is than that of the products behind it.

    It is near 1 unless columns nearly cancel along some axis.
    """
    floor, is_all = max(total * 1e-26, 1e-300), len(axes.squares) == len(summary.squares)
    along = (axes.vectors**2 @ summary.squares / (axes.squares + floor)).max(initial=0)
    return along if is_all else max(along, total / (axes.rest + floor) / 25)


def _steps_worth_taking(X: Matrix) -> int:
    """The steps of `leading` that cost as much as the products and a full eigensolve."""
    short, long = sorted(X.shape)
    return min(short // 32 + short**2 // (4 * long), short // (2 * BLOCK))


def _by_iteration(X: Matrix, summary: Moments, count: int) -> Axes | None:
    """A few axes of a large table, if that is quicker than the whole scatter and as exact."""
    if not count or is_worth_keeping(X.n_columns**2, 0):  # then `partial_fit` gets the scatter
        return None
    n_steps, total = _steps_worth_taking(X), summary.squares.sum()
    if n_steps < _USUAL_STEPS + count:
        return None
    for dtype in dict.fromkeys([X.dtype, np.dtype(np.float64)]):
        least, most = _SQUARABLE[dtype.name]
        n_bytes = X.nbytes + X.n_rows * X.n_columns * dtype.itemsize
        if not (least < total < most and is_within_limit(n_bytes, X.backend)):
            continue
        found = leading(scatter_times(X, summary, dtype), X.n_columns, dtype, count, n_steps)
        if found is None:
            break
        axes = _kept(*found, count, total)
        # The rest is what they leave of the total, so it bears the errors of them all.
        shares = axes.squares[-1] / axes.squares[0], axes.rest / total / 5
        if min(shares) > RESOLVED[dtype.name]:
            return axes
    return None


def _from_columns(X: Matrix, summary: Moments, count: int | Chooser, precise: bool = False) -> Axes:
    require_room_for_pairs(X)
    total, width = float(summary.squares.sum()), X.n_columns
    n_wanted = width if callable(count) else max(count, 1)
    precise = precise or X.dtype == np.float64 or X.n_rows * width <= _FEW_CELLS
    for is_precise in (True,) if precise else (False, True):
        sums = scatter(X, summary, precise=is_precise)
        axes = _kept(*eigh(sums, n_wanted), count, total)
        margin = _FLOAT64_MARGIN if is_precise else _FLOAT32_MARGIN
        if _magnification(axes, summary, total) <= margin:
            if not is_worth_keeping(sums.size, axes.vectors.size):
                return axes
            rounding = _FLOAT64_ROUNDING if is_precise else _FLOAT32_ROUNDING
            return axes._replace(scatter=to_host(sums), rounding=rounding)
    basis = eigh(sums, width)[1]
    squares, turn = eigh(rotated_scatter(X, summary, X.xp.asarray(basis.T)), width)
    vectors = fix_signs(turn @ basis)
    return _kept(squares, vectors, count, total)._replace(root=_root(squares, vectors))


def _from_rows(X: Matrix, summary: Moments, count: int | Chooser) -> Axes:
    """The scatter of n centred rows has n - 1 axes, which are mixtures of those rows."""
    total, rank = summary.squares.sum(), X.n_rows - 1
    n_wanted = rank if callable(count) else min(max(count, 1), rank)
    squares, weights = eigh(row_scatter(X, summary), n_wanted)
    squares = np.append(squares, [0.0] * (n_wanted == rank))
    k = count(squares) if callable(count) else count
    require_room(f"{k:,} components of {X.n_columns:,} columns", 8 * k * X.n_columns, copies=3)
    rest = max(total - squares[:k].sum(), 0.0) if k < rank else 0.0
    least = min(squares[: min(k, rank)].min(initial=np.inf), rest if k < rank else np.inf)
    if least <= PLAIN_RANGE * total:
        rows = X.xp.concatenate(list(centred_strips(X, summary)), axis=1)
        return axes_of_root(rows, X.n_rows, k)
    vectors = to_host(mix_rows(X, summary, weights[:k]))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    if k > rank:
        vectors = np.vstack([vectors, _orthogonal_to(vectors)])
    return Axes(squares[:k], fix_signs(vectors), rest)


def _orthogonal_to(vectors: np.ndarray) -> np.ndarray:
    j = (vectors**2).sum(axis=0).argmin()
    new = -vectors[:, j] @ vectors
    new[j] += 1
    return new / np.linalg.norm(new)
