"""Instructions from numbers to numbers."""

import sys
from dataclasses import dataclass

import numpy as np

from cuprep.algorithms.bins import shifted
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.affine import Ends, affine, divide
from cuprep_kernels.bucketize import bucketize, step_values
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


@dataclass(frozen=True)
class Affine(Instruction[Matrix, Array]):
    """`(x - centre) / scale + offset`. A centre of NaN stands for 0."""

    scale: np.ndarray | float = 1.0
    centre: np.ndarray | float = 0.0
    residue: np.ndarray | float = 0.0  # what the centre loses to rounding
    offset: np.ndarray | float = 0.0
    ends: Ends | None = None  # see `range_ends`
    divides: bool = False  # truly, for a scale alone that has no exact reciprocal

    def run(self, given: Matrix, job: Job) -> Array:
        if self.divides:
            return divide(given, -given.origin, self.scale)
        centre, factor, offset = self.coefficients(given.origin)
        return affine(given, centre, factor, offset, self.ends)

    @property
    def clips(self) -> bool:
        return self.ends is not None and self.ends.low_start == -sys.float_info.max

    def coefficients(self, origin: np.ndarray | float) -> tuple[np.ndarray | float, ...]:
        """Return the centre, the factor and the offset for numbers that are less `origin`."""
        is_known, relative = self.centre == self.centre, self.centre - origin
        centre = np.where(is_known, relative + self.residue, -origin)
        missed = np.where(is_known, (relative - centre) + self.residue, 0.0)
        return centre, 1 / self.scale, self.offset - missed / self.scale

    def undo(self, given: Matrix) -> Array:
        """Return the numbers that these results came from."""
        return affine(given, self.offset - given.origin, self.scale, self.centre)


def range_ends(low: float, high: float, offset: float, clip: bool) -> Ends:
    """Return the ends of a range, which take in the results that miss them only by rounding."""
    below, above = (
        sys.float_info.epsilon * (4 * abs(end - offset) + abs(end)) * (end != offset)
        for end in (low, high)
    )
    start, stop = (-sys.float_info.max, sys.float_info.max) if clip else (low - below, high + above)
    return Ends(low, start, low + below, high, high - above, stop)


@dataclass(frozen=True)
class Bucketize(Instruction[Matrix, Array]):
    """Each cell's bin, from 0. A value on a cut goes up, and a missing cell stays missing."""

    cuts: list[np.ndarray]  # less `origin`
    origin: np.ndarray
    dtype: np.dtype | None = None

    def run(self, given: Matrix, job: Job) -> Array:
        bins = bucketize(given, shifted(self.cuts, self.origin - given.origin))
        return bins.astype(given.dtype if self.dtype is None else self.dtype, copy=False)


@dataclass(frozen=True)
class StepFunction(Instruction[Matrix, Array]):
    """The value that stands for each cell's bin."""

    cuts: list[np.ndarray]  # less `origin`
    origin: np.ndarray
    values: list[np.ndarray]

    def run(self, given: Matrix, job: Job) -> Array:
        return step_values(given, shifted(self.cuts, self.origin - given.origin), self.values)
