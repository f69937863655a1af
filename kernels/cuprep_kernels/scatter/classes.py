"""Class counts, class means and the pooled within-class scatter, from one read, as in float64.

Each row is measured from an *anchor*, which is a row of its own class. So classes far from zero
or from each other lose no digits, and a column that is constant in each class gives exactly zero.
"""

import operator
from dataclasses import replace
from types import ModuleType
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.affine import coefficients, tile
from cuprep_kernels.affine.matrix import MappedMatrix
from cuprep_kernels.grouped import Grouping, group_means
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import dense, to_host
from cuprep_kernels.scatter import require_room_for_pairs


class ClassScatter(NamedTuple):
    """Class statistics, as host arrays.

    A mean is kept as `anchor + offset`; both are zero for a class with no rows.
    """

    counts: np.ndarray
    anchors: np.ndarray  # a row for each class
    offsets: np.ndarray
    within: np.ndarray  # the sums of products about each row's class mean
    origin: np.ndarray  # what `anchors` and `means` are relative to

    def merge(self, other: "ClassScatter") -> "ClassScatter":
        """Merge with the result for other rows, whose classes have the same codes."""
        counts, moved = self.counts + other.counts, other.origin - self.origin
        anchors = np.where(self.counts[:, None] > 0, self.anchors, other.anchors + moved)
        anchors[counts == 0] = 0
        gaps = ((other.anchors - anchors) + moved) + (other.offsets - self.offsets)
        shares = (other.counts / np.maximum(counts, 1))[:, None]
        root = gaps * np.sqrt(shares * self.counts[:, None])
        within = self.within + other.within + root.T @ root
        return ClassScatter(counts, anchors, self.offsets + gaps * shares, within, self.origin)

    @property
    def means(self) -> np.ndarray:
        return self.anchors + self.offsets

    def centred(self, shares: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean of the class means, by `shares` or the counts, and each less that."""
        shares = self.counts / self.counts.sum() if shares is None else shares
        base = self.anchors[self.counts.argmax()]
        near = (self.anchors - base) + self.offsets
        middle = shares @ near
        return base + middle, near - middle

    @property
    def between(self) -> np.ndarray:
        """The between-class scatter: that about the overall mean, less `within`."""
        root = self.centred()[1] * np.sqrt(self.counts)[:, None]
        return root.T @ root


def rows_at(X: Matrix, rows: Array) -> Matrix:
    """Return a copy of some rows."""
    if isinstance(X, SparseMatrix):
        return cast(Matrix, X.take(rows))
    if isinstance(X, MappedMatrix):
        return MappedMatrix.over(rows_at(X.base, rows), X.column_map)
    if isinstance(X.data, tuple):
        picked = to_host(rows)
        return replace(X, data=tuple(column[picked] for column in X.data), offsets=None)
    return X.holding(X.data[X.xp.asarray(rows) if X.is_on_gpu else to_host(rows)])


def dense_rows(X: Matrix, rows: Array) -> Array:
    """Return a few rows as one array on X's back end, even if X is sparse."""
    some = rows_at(X, rows)
    return some.csr.toarray() if isinstance(some, SparseMatrix) else dense(some)


@op
def class_scatter(kernels: ModuleType, X: Matrix, grouping: Grouping) -> ClassScatter:
    """Return the classes' counts, means and pooled scatter.

    Raises `NotFiniteError` for a missing or infinite cell.
    """
    require_room_for_pairs(X)
    codes = grouping.codes.astype(np.int32, copy=False)
    counts, members = kernels.class_members(codes, grouping.n_groups)
    anchors = dense(rows_at(X, members)).astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        sums = kernels.class_sums(X, codes, anchors)
        counts, anchors, totals, within = to_host_together(counts, anchors, *sums)
        sizes = np.maximum(counts, 1)[:, None]
        root = totals / np.sqrt(sizes)
        within -= root.T @ root
    if not np.isfinite(within).all():
        raise NotFiniteError("the within-class scatter is too large for float64")
    anchors = np.where(counts[:, None] > 0, anchors, 0.0)
    return ClassScatter(counts, anchors, totals / sizes, within, X.origin)


@op
def class_residuals(kernels: ModuleType, X: Matrix, grouping: Grouping) -> ClassScatter:
    """Return a `ClassScatter` whose `within` holds the rows less their class means.

    Wide tables use these in place of their products.
    """
    require_room("a float64 copy of the table", 8 * X.n_rows * X.n_columns, X.backend, copies=4)
    codes = grouping.codes.astype(np.int32, copy=False)
    counts, members = kernels.class_members(codes, grouping.n_groups)
    rows = dense(X).astype(np.float64)
    anchors = rows[members]
    with np.errstate(invalid="ignore", over="ignore"):
        rows -= anchors[codes]
        if not X.xp.isfinite((rows * rows).sum(axis=0)).all():
            raise NotFiniteError("the within-class scatter is too large for float64")
    offsets = group_means(Matrix.of(rows), grouping)
    rows -= X.xp.asarray(offsets)[codes]
    return ClassScatter(to_host(counts), to_host(anchors), offsets, to_host(rows), X.origin)


@op
def one_class_scatter(
    kernels: ModuleType, X: Matrix, centre: np.ndarray, unit: np.ndarray, with_squares: bool
) -> ClassScatter:
    """Return the scatter of `(X - centre) / unit` as one class, with squared columns if wanted."""
    xp, line = X.xp, coefficients(X, centre, 1 / unit)

    def partial(chunk: Matrix) -> ClassScatter:
        cells = tile(chunk, line, line.dtype)
        cells = xp.concatenate([cells, cells * cells], axis=1) if with_squares else cells
        return class_scatter(Matrix.of(cells), Grouping(xp.zeros(len(cells), np.int32), 1))

    return reduce_rows(partial, ClassScatter.merge, X, tiled=True)


@op
def fourth_powers(
    kernels: ModuleType, X: Matrix, centre: ArrayLike, scale: ArrayLike, offset: ArrayLike
) -> float:
    """Return the sum of the fourth powers of the row lengths of `(X - centre) * scale + offset`."""
    line = coefficients(X, centre, scale, offset)

    def partial(chunk: Matrix) -> float:
        cells = tile(chunk, line, line.dtype)
        cells *= cells
        return float((cells.sum(axis=1) ** 2).sum())

    return reduce_rows(partial, operator.add, X, tiled=True)
