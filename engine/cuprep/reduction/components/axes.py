"""Principal axes, by the cheapest route that keeps each wanted variance within 1e-5."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from cuprep.accumulators import Statistic, gather
from cuprep.accumulators.covariance import (
    FLOAT64_MARGIN,
    Covariance,
    CovarianceSums,
    Scatter,
    is_worth_keeping,
    magnification,
    refined_axes,
    scatter_numbers,
)
from cuprep.data.sources import Source
from cuprep.reduction.components import dimension
from cuprep.reduction.components.dimension import Chooser
from cuprep_kernels.eigh import PLAIN_RANGE, eigh, eigh_of_square, fix_signs
from cuprep_kernels.eigh.krylov import BLOCK, RESOLVED, leading
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import is_within_limit, require_room
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter import is_precision_cheap, require_room_for_pairs, scatter
from cuprep_kernels.scatter.implicit import scatter_times
from cuprep_kernels.scatter.wide import centred_strips, mix_rows, row_scatter
from cuprep_kernels.sparse.axes import leading_axes

_FLOAT32_MARGIN = 4  # how far the rounding of float32 products may be magnified
_FLOAT32_ROUNDING, _FLOAT64_ROUNDING = 1e-6, 1e-15
_FEW_CELLS = 2**16  # below this, float64 products cost nothing extra
_FEW_SPARSE_COLUMNS = 1024  # whose whole scatter is solved sooner than an iteration settles
_USUAL_STEPS = 40  # of an iteration on noise, which is the slowest, beyond one for each axis
_SQUARABLE = {"float32": (1e-8, 1e16), "float64": (1e-100, 1e100)}  # total scatters


class Axes(NamedTuple):
    squares: np.ndarray  # the scatter along each kept axis
    vectors: np.ndarray
    rest: float  # the scatter along all other axes together
    scatter: Scatter | None = None  # all of it, if the route has it and it is worth keeping
    rounding: float = 0.0  # of `scatter`, as a share of its diagonal


@dataclass(frozen=True)
class PrincipalAxes(Statistic[tuple[Axes, Moments], tuple[Axes, Moments]]):
    """Rows in memory have several routes. Any other source takes one pass of `Covariance`."""

    n_components: float | str | None

    def collect(self, source: Source) -> tuple[Axes, Moments]:
        if not source.is_streamed:
            axes, moments = self._in_memory(source)
        else:
            sums = gather(Covariance(as_root=True), source)
            if sums.n_rows < 2:
                raise ValueError(f"PCA needs at least 2 rows, and the table has {sums.n_rows}")
            axes, moments = axes_of_sums(sums, self.n_components, source), sums.moments
        if axes.scatter and not is_worth_keeping(axes.scatter.values.size, axes.vectors.size):
            axes = axes._replace(scatter=None)
        return axes, moments

    def result(self, state: tuple[Axes, Moments]) -> tuple[Axes, Moments]:
        return state

    def _in_memory(self, source: Source) -> tuple[Axes, Moments]:
        X = scatter_numbers(source)
        source.table.require_rows(2, "PCA")
        count, summary = dimension.count(self.n_components, *X.shape), source.summary()
        if isinstance(X, SparseMatrix):
            return _of_sparse(X, summary, count), summary
        if not callable(count) and (axes := _by_iteration(X, summary, count)):
            return axes, summary
        route = _from_columns if X.n_rows > X.n_columns else _from_rows
        return route(X, summary, count), summary


def axes_of_sums(sums: CovarianceSums, n_components: float | str | None, source: Source) -> Axes:
    """Return the axes of a scatter that is held as a root, solved on the source's back end."""
    root = scatter_numbers(source).xp.asarray(sums.scatter.values)
    count = dimension.count(n_components, sums.n_rows, root.shape[1])
    return _from_root(root, sums.n_rows, count)


def _from_root(root: Array, n_rows: int, count: int | Chooser) -> Axes:
    squares, vectors = (part[:n_rows] for part in eigh_of_square(root))
    squares[n_rows - 1 :] = 0  # centring takes one axis
    k, whole = count(squares) if callable(count) else count, Scatter.of_axes(squares, vectors)
    return Axes(squares[:k], vectors[:k], float(squares[k:].sum()), whole)


def _kept(squares: np.ndarray, vectors: np.ndarray, count: int | Chooser, total: float) -> Axes:
    k = count(squares) if callable(count) else count
    is_whole = len(squares) == vectors.shape[1]
    rest = squares[k:].sum() if is_whole else max(total - squares[:k].sum(), 0.0)
    return Axes(squares[:k], vectors[:k], float(rest))


def _steps_worth_taking(X: Matrix) -> int:
    """Return how many steps of `leading` cost as much as the products and a full eigensolve."""
    short, long = sorted(X.shape)
    return min(short // 32 + short**2 // (4 * long), short // (2 * BLOCK))


def _by_iteration(X: Matrix, summary: Moments, count: int) -> Axes | None:
    """Return a few axes of a large table, if that beats the whole scatter and is as exact."""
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


def _of_sparse(X: SparseMatrix, summary: Moments, count: int | Chooser) -> Axes:
    """Rows are made dense only where the components would be nearly as large."""
    is_few = not callable(count) and 0 < 4 * count < min(X.shape)
    if is_few and X.n_columns > _FEW_SPARSE_COLUMNS and summary.squares.any():
        return _kept(*leading_axes(X, summary, cast(int, count)), count, summary.squares.sum())
    if is_few or X.n_rows > X.n_columns:
        return _from_columns(cast(Matrix, X), summary, count)
    require_room("the components of a wide sparse table", 8 * X.n_rows * X.n_columns, copies=4)
    return _from_rows(Matrix.of(X.csr.toarray()), summary, count)


def _from_columns(X: Matrix, summary: Moments, count: int | Chooser) -> Axes:
    require_room_for_pairs(X)
    total, width = float(summary.squares.sum()), X.n_columns
    n_wanted = width if callable(count) else max(count, 1)
    precise = is_precision_cheap(X) or X.size <= _FEW_CELLS
    for is_precise in (True,) if precise else (False, True):
        sums = scatter(X, summary, precise=is_precise)
        axes = _kept(*eigh(sums, n_wanted), count, total)
        margin = FLOAT64_MARGIN if is_precise else _FLOAT32_MARGIN
        if magnification(axes.squares, axes.vectors, summary, axes.rest) <= margin:
            if not is_worth_keeping(sums.size, axes.vectors.size):  # nor worth a download
                return axes
            rounding = _FLOAT64_ROUNDING if is_precise else _FLOAT32_ROUNDING
            return axes._replace(scatter=Scatter(to_host(sums), False), rounding=rounding)
    refined = refined_axes(X, summary, eigh(sums, width)[1])
    return _kept(*refined, count, total)._replace(scatter=Scatter.of_axes(*refined))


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
        return _from_root(rows, X.n_rows, k)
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
