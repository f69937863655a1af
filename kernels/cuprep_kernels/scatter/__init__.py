"""Centred cross-products of columns. Rows are centred before they are multiplied."""

import operator
from types import ModuleType

import numpy as np

from cuprep_kernels.affine import coefficients, folded, line_for, narrowed, tile
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import reduce_rows
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.forms import takes_kernels
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.transfer import to_host

_FLOAT64 = np.dtype(np.float64)
_SAFE_POWER = 24  # of two, either way: such ranges need no scaling
_FEW_COLUMNS = 64  # whose products in fixed point cost a GPU about what a second pass would


def require_room_for_pairs(X: Matrix) -> None:
    """Refuse at once a table too wide for a matrix of its pairs of columns."""
    what = f"a matrix of {X.n_columns:,} by {X.n_columns:,} columns"
    require_room(what, 8 * X.n_columns**2, X.backend, copies=4)


def has_fixed_point(X: Matrix) -> bool:
    """Return whether a GPU takes X's precise products in fixed point, and not in float64."""
    if X.backend != "cuda" or X.dtype != np.float32 or not takes_kernels("cuda"):
        return False
    return X.n_columns <= _FEW_COLUMNS or gpu.current().has_slow_float64


def is_precision_cheap(X: Matrix) -> bool:
    """Return whether a `precise` scatter at once beats a rough one that may have to be redone."""
    return X.dtype == np.float64 or (X.n_columns <= _FEW_COLUMNS and has_fixed_point(X))


def _about_mean(X: Matrix, summary: Moments) -> tuple[Matrix, np.ndarray]:
    return folded(X, summary.mean, 1.0, -summary.mean_less(summary.mean))


@op
def scatter(kernels: ModuleType, X: Matrix, summary: Moments, *, precise: bool = False) -> Array:
    """Return the float64 sums of products about the means, for a table with no missing cells.

    For float32 data, short sums are float32 unless `precise`. An entry is then within about
    1e-6 of the geometric mean of its two diagonal entries.
    """
    if is_plain():
        mean = summary.mean
        centre, missed = X.xp.asarray(mean), X.xp.asarray(summary.mean_less(mean) * X.n_rows**0.5)
        sums = reduce_rows(lambda chunk: kernels.gram(chunk.cells - centre), operator.iadd, X)
        sums -= missed[:, None] * missed
    elif precise and has_fixed_point(X):
        sums = kernels.fixed_scatter(*_about_mean(X, summary))
    else:
        sums = _in_tiles(kernels, X, summary, precise)
    X.xp.fill_diagonal(sums, X.xp.asarray(summary.squares))
    return sums


def _in_tiles(kernels: ModuleType, X: Matrix, summary: Moments, precise: bool) -> Array:
    xp, ranges = X.xp, summary.high - summary.low
    dtype = _FLOAT64 if precise or ranges.max() > 1e38 else X.dtype
    # A power of two changes no digit, and keeps float32 products clear of overflow and underflow.
    powers = np.frexp(ranges)[1]
    is_scaled = dtype != _FLOAT64 and np.abs(powers).max() > _SAFE_POWER
    scale = np.ldexp(1.0, -powers.clip(-120, 120)) if is_scaled else 1.0
    # A centre of the data's own type subtracts exactly; what it misses is taken off afterwards.
    centre = summary.mean.astype(X.dtype)
    missed = summary.mean_less(centre) * scale
    if kernels.can_fuse(X, dtype):
        X, line = folded(X, centre, scale)
        line = narrowed(xp.asarray(line), dtype)
        sums = reduce_rows(lambda chunk: kernels.fused(chunk, line), operator.iadd, X)
        missed = xp.asarray(missed * X.n_rows**0.5)
        sums -= missed[:, None] * missed
    else:
        X, line = folded(X, centre, scale, -missed)
        line = line_for(X, line, dtype)
        sums = reduce_rows(
            lambda chunk: kernels.gram(tile(chunk, line, dtype)), operator.iadd, X, tiled=True
        )
    if is_scaled:
        sums /= xp.asarray(scale) * xp.asarray(scale)[:, None]
    return sums


@across(scatter)
def _(X: PartitionedMatrix, summary: Moments, *, precise: bool = False) -> np.ndarray:
    """Add up the partitions' sums about the whole table's means.

    Each sends p² floats, in one pass.
    """
    sums = X.partitions.reduce(
        lambda part: to_host(scatter(part, summary, precise=precise)), operator.add
    )
    return np.where(np.eye(X.n_columns, dtype=bool), summary.squares, sums)


@op
def rotated_scatter(kernels: ModuleType, X: Matrix, summary: Moments, basis: Array) -> Array:
    """Return the scatter of `X @ basis`, in float64 or in pairs of float32.

    Where columns nearly cancel, they do so here before they are squared, not after.
    """
    if has_fixed_point(X) and gpu.current().has_slow_float64:
        sums = kernels.rotated_in_pairs(X, summary, basis)
        if sums is not None:
            return sums
    line = coefficients(X, summary.mean)
    return reduce_rows(
        lambda chunk: kernels.gram(tile(chunk, line, _FLOAT64) @ basis),
        operator.iadd,
        X,
        tiled=True,
    )
