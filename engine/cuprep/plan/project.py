"""Instructions that make each new number from a whole row.

Each has a centre in two parts: a rounded one, and the residue that it loses to rounding.
"""

from dataclasses import dataclass

import numpy as np

from cuprep.accumulators.centres import centre_for
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.assign import distances
from cuprep_kernels.project import project
from cuprep_kernels.project.polynomial import polynomial
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


@dataclass(frozen=True)
class Project(Instruction[Matrix, Array]):
    """`(x - centre) @ weights`."""

    weights: np.ndarray
    centre: np.ndarray | float = 0.0
    residue: np.ndarray | float = 0.0

    def run(self, given: Matrix, job: Job) -> Array:
        if not self.weights.size:  # no product would show a bad cell
            job.batch.table.summary(given)
        return project(given, centre_for(given, self.centre, self.residue), self.weights)


@dataclass(frozen=True)
class Distances(Instruction[Matrix, Array]):
    """Each row's Euclidean distance to each centre."""

    centres: np.ndarray
    residues: np.ndarray

    def run(self, given: Matrix, job: Job) -> Array:
        return distances(given, centre_for(given, self.centres, self.residues))


@dataclass(frozen=True)
class Polynomial(Instruction[Matrix, Array]):
    """One column: `offset` plus `u**k @ weights[k - 1]` for each k, of `(x - centre) / unit`."""

    weights: np.ndarray
    offset: float
    target: int  # the column whose own value a row with a missing cell gives
    unit: np.ndarray
    centre: np.ndarray | float = 0.0
    residue: np.ndarray | float = 0.0

    def run(self, given: Matrix, job: Job) -> Array:
        centre = centre_for(given, self.centre, self.residue)
        return polynomial(given, centre, self.unit, self.weights, self.offset, self.target)
