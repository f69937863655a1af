"""Instructions that bend each column's numbers, clip them, or rescale each row."""

from dataclasses import dataclass, replace

import numpy as np

import cuprep_kernels.sparse.columns  # noqa: F401 (which registers the curves' sparse forms)
from cuprep.accumulators.centres import centre_for
from cuprep.data import Table
from cuprep.data.types import Positions
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.affine import affine
from cuprep_kernels.curve import clip, curve, from_normal, to_normal
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.normalize import Norm, normalize
from cuprep_kernels.power import Branches, powers, roots, value_at
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError


@dataclass(frozen=True)
class Curve(Instruction[Matrix, Array]):
    """Each cell's share, on straight lines between its column's knots: see the `curve` op.

    If it `is_normal`, the share's normal score instead, within `curve.FARTHEST_SCORE` of zero.
    """

    knots: np.ndarray  # a row for each share, and a column for each of the table's
    shares: np.ndarray
    is_normal: bool = False
    residues: np.ndarray | float = 0.0  # what the knots lose to rounding
    counts_zeros: bool = False  # that a sparse table does not store, so that none can be below 0
    columns: Positions = None  # of the table, for errors to name

    def run(self, given: Matrix, job: Job) -> Array:
        if self.counts_zeros and given.is_sparse:
            require_no_negatives(moments(given), job.batch.table, self.columns)
        is_moved = given.origin.any() or np.any(self.residues)
        knots = (centre_for(given, self.knots, self.residues) if is_moved else self.knots).T
        return (to_normal if self.is_normal else curve)(given, knots, self.shares)

    def undo(self, given: Matrix) -> Array:
        """Return the numbers that these results came from. They must have no origin."""
        return (from_normal if self.is_normal else curve)(given, self.shares, self.knots.T)


@dataclass(frozen=True)
class Power(Instruction[Matrix, Array]):
    """Each cell by the first `Branch`, or by the second if there is one and the cell is negative.

    With one branch, a cell that is not positive is an error.
    """

    branches: Branches
    columns: Positions = None  # of the table, for errors to name

    def run(self, given: Matrix, job: Job) -> Array:
        try:
            return powers(given, self.branches)
        except NotFiniteError:
            self._name_the_cause(moments(given), job.batch.table, given.dtype)
            raise

    def undo(self, given: Matrix) -> Array:
        """Return the numbers that these results came from, or NaN. They must have no origin."""
        return roots(given, self.branches)

    def _name_the_cause(self, summary: Moments, table: Table, dtype: np.dtype) -> None:
        table.checked(summary, self.columns, allow_missing=True, for_squares=False)
        if len(self.branches) == 1:
            require_positive(summary, table, self.columns)
        results = value_at(summary.origin + np.array([summary.low, summary.high]), self.branches)
        is_too_large = (np.abs(results) > np.finfo(dtype).max).any(axis=0) & (summary.n_values > 0)
        _refuse(is_too_large, table, self.columns, f"has values whose power overflows {dtype}")


def require_positive(summary: Moments, table: Table, columns: Positions) -> None:
    fault = "has values of 0 or less, and Box-Cox takes only strictly positive data"
    _refuse(summary.origin + summary.low <= 0, table, columns, f"{fault}: use 'yeo-johnson'")


def require_no_negatives(summary: Moments, table: Table, columns: Positions) -> None:
    fault = "has negative values, and only non-negative sparse matrices keep their zeros in place"
    advice = "pass ignore_implicit_zeros=True, or X.toarray()"
    _refuse(summary.low < 0, table, columns, f"{fault}: {advice}")


def _refuse(found: np.ndarray, table: Table, columns: Positions, fault: str) -> None:
    if found.any():
        j = int(found.argmax())
        raise ValueError(f"{table.label(j if columns is None else columns[j])} {fault}") from None


@dataclass(frozen=True)
class Clip(Instruction[Matrix, Array]):
    """`min(max(x, lower), upper)`. A bound may be infinite, and a missing cell stays missing."""

    lower: np.ndarray
    upper: np.ndarray

    def run(self, given: Matrix, job: Job) -> Array:
        return clip(_from_zero(given), self.lower, self.upper)


@dataclass(frozen=True)
class Normalize(Instruction[Matrix, Array]):
    """Each row over its norm, unless that is 0. A missing cell is an error."""

    norm: Norm

    def run(self, given: Matrix, job: Job) -> Array:
        return normalize(_from_zero(given), self.norm)


def _from_zero(X: Matrix) -> Matrix:
    """Return the numbers with no origin, which a fit on the same batch may have given them."""
    return replace(Matrix.of(affine(X, -X.origin)), backend=X.backend) if X.origin.any() else X
