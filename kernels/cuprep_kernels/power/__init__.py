"""Box-Cox and Yeo-Johnson powers of each cell, and sums for their likelihood. NaN is skipped."""

import operator
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox

from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.chunks import map_cells, map_rows, reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.rounding import store
from cuprep_kernels.runtime.transfer import to_host

N_SUMS = 8
NEAR_ZERO = 0.02  # within which `likelihood_terms` takes a series, as its quotients would cancel


class Branch(NamedTuple):
    """`offset + gain * (ratio**power - 1) / power`, where `ratio = (x - root) / (centre - root)`.

    A power of 0 gives `offset + gain * log(ratio)`. Each field has an entry for each column. About
    a centre among the cells, no power is so large or small that it loses their differences.
    """

    root: np.ndarray
    centre: np.ndarray
    power: np.ndarray
    gain: np.ndarray
    offset: np.ndarray

    def at_log(self, logs: Array) -> Array:
        """Return the cells whose ratios have these logs."""
        xp, unit = namespace(logs), self.centre - self.root
        near, far = self.centre + unit * xp.expm1(logs), self.root + unit * xp.exp(logs)
        return xp.where(logs > -0.5, near, far)


Branches = Sequence[Branch]
"""Box-Cox has one. Yeo-Johnson has a second, for the cells below zero."""


@np.errstate(all="ignore")
def value_at(x: np.ndarray | float, branches: Branches) -> np.ndarray:
    """Return the result for a few host values, such as each column's ends."""
    root, centre, power, gain, offset = (
        np.where(np.less(x, 0), lower, upper)
        for upper, lower in zip(branches[0], branches[-1], strict=True)
    )
    return offset + gain * boxcox((x - root) / (centre - root), power)


def _laid_out(X: Matrix, branches: Branches) -> Array:
    """Return each column's cell below which the second branch counts, and its two `own_branch`."""
    rows = [-X.origin if len(branches) > 1 else np.full(X.n_columns, -np.inf)]
    for root, centre, *rest in (branches[0], branches[-1]):
        rows += [root - X.origin, centre - X.origin, 1 / (centre - root), *rest]
    return X.xp.asarray(np.array(rows))


@shared
def own_branches(j: int, table: Array) -> tuple:
    upper = table[1, j], table[2, j], table[3, j], table[4, j], table[5, j], table[6, j]
    lower = table[7, j], table[8, j], table[9, j], table[10, j], table[11, j], table[12, j]
    return table[0, j], upper, lower


@shared
def placed_on(x: float, split: float, upper: tuple, lower: tuple) -> tuple:
    """Return a cell's ratio, that less 1, and its branch's power, gain and offset."""
    root, centre, per_unit, power, gain, offset = lower if x < split else upper
    return (x - root) * per_unit, (x - centre) * per_unit, power, gain, offset


@shared
def or_refusal(result: float, ratio: float) -> float:
    """Return infinity in place of the result for a ratio that has no finite log."""
    return result if (ratio > 0) & (ratio < np.inf) else (np.inf if ratio == ratio else ratio)


@shared
def growth_series(w: Array) -> tuple:
    """Return `g = expm1(w) / w` and its first two derivatives, near zero."""
    rest = 1 / 6 + w * (1 / 24 + w * (1 / 120 + w * (1 / 720 + w * (1 / 5040))))
    half = 0.5 + w * rest
    g = 1.0 + w * half
    return g, g - half, g - 2.0 * (half - rest)


@shared
def growth_quotients(w: Array, grown: Array) -> tuple:
    """Return the same away from zero, given `expm1(w)`."""
    inverse, whole = 1.0 / w, grown + 1.0
    g = grown * inverse
    slope = (whole - g) * inverse
    return g, slope, (whole - 2.0 * slope) * inverse


@shared
def likelihood_terms(count: Array, u: Array, g: Array, slope: Array, bend: Array) -> tuple:
    """Return a cell's part of each sum, from its log times the gain, and its growth."""
    z, first, second = u * g, u * u * slope, u * u * u * bend
    return count, u, z, first, second, z * z, z * first, first * first + z * second


@op
def powers(kernels: ModuleType, X: Matrix, branches: Branches) -> Array:
    """Map each cell by its branch.

    Raises `NotFiniteError` if a ratio is not positive, or if it or a result is infinite.
    """
    table = _laid_out(X, branches)
    return map_cells(lambda chunk, own, out: kernels.fill(chunk, table[:, own], out), X)


@op
def roots(kernels: ModuleType, X: Matrix, branches: Branches) -> Array:
    """Undo `powers`, for a matrix with no origin. A number that it cannot give becomes NaN."""
    xp = X.xp
    fields, at_zero = xp.asarray(np.array(branches)), xp.asarray(value_at(0.0, branches))

    def undone(y: Array, branch: Branch) -> Array:
        z = (y - branch.offset) / branch.gain
        logs = xp.where(branch.power == 0, z, xp.log1p(branch.power * z) / branch.power)
        return branch.at_log(xp.where(logs < np.inf, logs, np.nan))

    def fill(chunk: Matrix, out: Array) -> Flag:
        y = chunk.cells.astype(np.float64)
        with np.errstate(all="ignore"):
            cells = [undone(y, Branch(*own)) for own in fields]
            store(xp.where(y < at_zero, cells[-1], cells[0]), out)
        return xp.isinf(y).any() | xp.isinf(out).any()

    return map_rows(fill, X, X.n_columns, X.dtype, tiled=True)


@op
def likelihood_sums(kernels: ModuleType, X: Matrix, branches: Branches) -> np.ndarray:
    """Return a row for each of these sums over a column's cells, whose ratios must be positive.

    They are of 1, `u`, `z`, `z'`, `z''`, `z * z`, `z * z'` and `z' * z' + z * z''`. Here `u` is the
    ratio's log times the gain, `z` is the result less its offset, and derivatives are by
    `power / gain`.
    """
    table = _laid_out(X, branches)
    return to_host(reduce_rows(lambda chunk: kernels.sums(chunk, table), operator.add, X))


@across(likelihood_sums)
def _(X: PartitionedMatrix, branches: Branches) -> np.ndarray:
    return X.partitions.reduce(lambda part: likelihood_sums(part, branches), operator.add)
