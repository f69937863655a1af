"""The means of some columns, and the sums of products about those means."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.accumulators.centres import without_cells
from cuprep.accumulators.driver import Accumulator
from cuprep.accumulators.moments import ColumnMoments
from cuprep.data.sources import Source
from cuprep.data.types import Positions
from cuprep_kernels.eigh import eigh, fix_signs
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host
from cuprep_kernels.scatter import require_room_for_pairs, rotated_scatter, scatter
from cuprep_kernels.scatter.wide import centred_strips

FLOAT64_MARGIN = 1e9  # how far the rounding of float64 products may be magnified
_ALWAYS_KEPT = 2**18  # float64 cells: 2 MiB, or the scatter of 512 columns

SavedCovariance: TypeAlias = tuple[np.ndarray, np.ndarray, bool, str]


class Scatter(NamedTuple):
    """A scatter matrix on the host: itself, or a root, which is rows whose products it is.

    Roots merge with twice the digits of products, which nearly collinear columns need.
    """

    values: np.ndarray
    is_root: bool

    @classmethod
    def of_axes(cls, squares: np.ndarray, vectors: np.ndarray) -> "Scatter":
        """Return the root that has these eigenvalues and eigenvectors."""
        return cls(np.sqrt(squares)[:, None] * vectors, True)

    @property
    def products(self) -> np.ndarray:
        return self.values.T @ self.values if self.is_root else self.values

    @property
    def diagonal(self) -> np.ndarray:
        values = self.values
        return np.einsum("ij,ij->j", values, values) if self.is_root else values.diagonal().clip(0)

    def as_root(self) -> "Scatter":
        return self if self.is_root else self.of_axes(*eigh(self.values, len(self.values)))

    def without_rows(self) -> "Scatter":
        """Return a form that is safe to save: a root may be the centred rows themselves."""
        return Scatter(np.linalg.qr(self.values, "r"), True) if self.is_root else self

    def merge(self, other: "Scatter", between: np.ndarray) -> "Scatter":
        """Return the sum of both and of `between`'s products, as a root if both are roots."""
        if not (self.is_root and other.is_root):
            return Scatter(self.products + other.products + np.outer(between, between), False)
        root = Scatter(np.vstack([self.values, other.values, between]), True)
        # A triangular factor keeps each column accurate at its own scale.
        return root.without_rows() if len(root.values) > len(between) else root


class CovarianceSums(NamedTuple):
    """What `Covariance` finds. The covariance is the scatter over the rows' total weight."""

    moments: Moments
    scatter: Scatter
    dtype: np.dtype  # that the ops compute in

    @property
    def n_rows(self) -> int:
        """The number of rows, if each weighs 1."""
        return int(self.moments.n_values[0])


@dataclass(frozen=True)
class Covariance(Accumulator[CovarianceSums, CovarianceSums]):
    """All products are float64. Missing cells, text and infinity are refused."""

    columns: Positions = None
    as_root: bool = False  # of no more rows than there are columns

    def update(self, batch: Source) -> CovarianceSums:
        X = scatter_numbers(batch, self.columns)
        if not self.as_root or X.n_rows > X.n_columns:
            require_room_for_pairs(X)
        moments = batch.table.summary(X, columns=self.columns)
        if (weights := batch.weights(X.backend)) is not None:
            moments, xp = ColumnMoments(self.columns).update(batch).moments, X.xp
            rows = (dense(X) - xp.asarray(moments.shift)) - xp.asarray(moments.offset)
            root = Scatter(to_host(rows * xp.sqrt(weights)[:, None]), True)
            found = root.without_rows() if self.as_root else Scatter(root.products, False)
        elif self.as_root:
            found = _root(X, moments)
        else:
            found = Scatter(to_host(scatter(X, moments, precise=True)), False)
        return CovarianceSums(moments, found, X.dtype)

    def collect(self, source: Source) -> CovarianceSums:
        if source.is_streamed:
            require_room_for_pairs(scatter_numbers(source, self.columns))
        sums = super().collect(source)
        if (overflows := ~(sums.moments.squares < np.inf)).any():  # in a merge
            label = source.table.label((self.columns or range(len(overflows)))[overflows.argmax()])
            raise ValueError(f"{label} has values too large to square in float64: rescale it")
        return sums

    def merge(self, earlier: CovarianceSums, later: CovarianceSums) -> CovarianceSums:
        a, b = earlier.moments, later.moments
        step = ((b.origin - a.origin) + (b.shift - a.shift)) + (b.offset - a.offset)
        weight = a.n_values[0] * b.n_values[0] / (a.n_values[0] + b.n_values[0] or 1)
        merged = earlier.scatter.merge(later.scatter, step * np.sqrt(weight))
        return CovarianceSums(a.merge(b), merged, np.promote_types(earlier.dtype, later.dtype))

    def result(self, state: CovarianceSums) -> CovarianceSums:
        return state

    def save(self, state: CovarianceSums) -> SavedCovariance:
        moments = np.array(without_cells(state.moments))
        return moments, *state.scatter.without_rows(), state.dtype.name

    def load(self, saved: SavedCovariance) -> CovarianceSums:
        moments, values, is_root, dtype = saved
        found = Scatter(values, is_root).as_root() if self.as_root else Scatter(values, is_root)
        return CovarianceSums(Moments._make(moments), found, np.dtype(dtype))


def scatter_numbers(source: Source, columns: Positions = None) -> Matrix:
    """Return the numbers on the back end that suits their products. This takes no pass.

    For a source that is not in memory, they are made-up rows of the same type and width.
    """
    if source.is_streamed:
        return source.schema.matrix(columns)
    work = min(source.table.n_rows, len(columns) if columns else source.table.n_columns)
    return source.numbers(columns, work, allow_missing=False)


def is_worth_keeping(n_cells: int, n_fitted_cells: int) -> bool:
    """Return whether `fit` should keep so many cells for a `partial_fit` that may never come."""
    return n_cells <= max(_ALWAYS_KEPT, 2 * n_fitted_cells)


def magnification(squares: np.ndarray, vectors: np.ndarray, moments: Moments, rest: float) -> float:
    """Return how much larger an eigenvalue's relative error is than that of the products.

    It is near 1 unless columns nearly cancel along some axis. `rest` is the other eigenvalues' sum.
    """
    total = moments.squares.sum()
    floor, is_all = max(total * 1e-26, 1e-300), len(squares) == len(moments.squares)
    along = (vectors**2 @ moments.squares / (squares + floor)).max(initial=0)
    return along if is_all else max(along, total / (rest + floor) / 25)


def refined_axes(X: Matrix, moments: Moments, rough: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scatter's eigenvalues and vectors, from the rows turned to `rough` vectors."""
    squares, turn = eigh(rotated_scatter(X, moments, X.xp.asarray(rough.T)), X.n_columns)
    return squares, fix_signs(turn @ rough)


def _root(X: Matrix, moments: Moments) -> Scatter:
    if X.n_rows <= X.n_columns:
        rows = np.hstack([to_host(strip) for strip in centred_strips(X, moments)])
        return Scatter(rows - moments.mean_less(moments.mean), True)
    squares, vectors = eigh(scatter(X, moments, precise=True), X.n_columns)
    if magnification(squares, vectors, moments, 0.0) > FLOAT64_MARGIN:
        squares, vectors = refined_axes(X, moments, vectors)
    return Scatter.of_axes(squares, vectors)
