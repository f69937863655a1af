import numpy as np

from cuprep_kernels.assign import Partial
from cuprep_kernels.grouped import counts_of, sums_by_group
from cuprep_kernels.neighbors.candidates import ProductFilter
from cuprep_kernels.runtime.arrays import Array, Flag, backend_of, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.rounding import sum_of_squares

WIDE_GROUP = 1


def prepare(X: Matrix, centres: np.ndarray, anchors: np.ndarray) -> tuple[Array, Array]:
    return X.xp.asarray(centres), X.xp.asarray(anchors)


def labelled(chunk: Matrix, centres: Array, anchors: Array) -> Partial:
    """Label each row by matrix products, and measure only where those leave doubt."""
    xp, cells, inertia = chunk.xp, chunk.cells, 0.0
    labels, filtered = xp.empty(len(cells), np.int32), ProductFilter(centres)
    for rows in in_blocks(len(cells), max(centres.shape), chunk.backend):
        lower, upper = filtered.bounds(cells[rows])
        labels[rows] = best = upper.argmin(axis=1)
        least = upper[xp.arange(len(best)), best]
        inertia += least.sum()
        is_possible = lower <= least[:, None]
        if xp.count_nonzero(is_possible) > len(best):
            doubtful = rows.start + xp.flatnonzero(is_possible.sum(axis=1) > 1)
            squares = xp.empty((len(doubtful), len(centres)))
            _measure(cells[doubtful], centres.T, False, squares)
            labels[doubtful] = squares.argmin(axis=1)
    return Partial([labels], [], 0, inertia)


def partial(chunk: Matrix, centres: Array, anchors: Array) -> Partial:
    found, k = labelled(chunk, centres, anchors), len(centres)
    labels = found.labels[0]
    sums = sums_by_group(chunk.cells - anchors.take(labels, axis=0), labels, k)
    return found._replace(totals=chunk.xp.column_stack([sums, counts_of(labels, k)]))


def weighted(chunk: Matrix, weights: Array, centres: Array, anchors: Array) -> Partial:
    return with_weighted_totals(labelled(chunk, centres, anchors), chunk, weights, anchors)


def with_weighted_totals(found: Partial, chunk: Matrix, weights: Array, anchors: Array) -> Partial:
    """Return labelled rows with their totals, in which each counts as often as its weight says."""
    xp, labels, k = chunk.xp, found.labels[0], len(anchors)
    sums = sums_by_group((chunk.cells - anchors.take(labels, axis=0)) * weights[:, None], labels, k)
    return found._replace(totals=xp.column_stack([sums, xp.bincount(labels, weights, k)]))


def own_squares(chunk: Matrix, points: Array, labels: Array) -> Array:
    gaps = chunk.cells - points.take(labels, axis=0)
    return chunk.xp.einsum("ij,ij->i", gaps, gaps)


def _measure(cells: Array, columns: Array, rooted: bool, out: Array) -> None:
    for rows in in_blocks(len(cells), columns.size // 8, backend_of(cells)):
        squares = sum_of_squares(cells[rows].T[:, None] - columns[:, :, None]).T
        out[rows] = namespace(cells).sqrt(squares) if rooted else squares


def measure(chunk: Matrix, columns: Array, rooted: bool, out: Array) -> Flag:
    _measure(chunk.cells, columns, rooted, out)
    return ~chunk.xp.isfinite(out).all()
