"""Instructions that make features of a 2-D array of float64, in which NaN is a missing cell."""

from dataclasses import dataclass

import numpy as np

from cuprep.data.types import Positions
from cuprep.plan.numbers import Affine
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.placement import placed

DAY = 86_400  # seconds
_FAR = 1e300  # a score that float64 holds, and that bends as far as infinity would


@dataclass(frozen=True)
class ReplaceNaN(Instruction[Array, Array]):
    """Fills each column's missing cells with its value."""

    values: np.ndarray

    def run(self, given: Array, job: Job) -> Array:
        xp = namespace(given)
        missing = xp.isnan(given)
        return xp.where(missing, xp.asarray(self.values), given) if missing.any() else given


@dataclass(frozen=True)
class FlagNaN(Instruction[Array, Array]):
    """Gives an indicator of the missing cells of some columns."""

    columns: Positions = None

    def run(self, given: Array, job: Job) -> Array:
        return namespace(given).isnan(given if self.columns is None else given[:, self.columns])


@dataclass(frozen=True)
class FlagValues(Instruction[Array, Array]):
    """Gives an indicator for each of a column's values."""

    values: np.ndarray  # a row for each column

    def run(self, given: Array, job: Job) -> Array:
        values = namespace(given).asarray(self.values)
        return (given.T[:, None] == values[:, :, None]).reshape(-1, len(given)).T


@dataclass(frozen=True)
class Arcsinh(Instruction[Array, Array]):
    """Maps through a curve that is linear within a unit of the centre, and then logarithmic."""

    centre: np.ndarray
    unit: np.ndarray

    def run(self, given: Array, job: Job) -> Array:
        return self.apply(given)

    def apply(self, given: Array) -> Array:
        xp = namespace(given)
        return xp.arcsinh((given - xp.asarray(self.centre)) / xp.asarray(self.unit))


@dataclass(frozen=True)
class BoundedAffine(Instruction[Array, Array]):
    """Gives scores that, beyond the knee, keep their order and bend towards twice the knee."""

    affine: Affine
    knee: float

    def run(self, given: Array, job: Job) -> Array:
        try:
            scores = self._scores(given, job)
        except NotFiniteError:
            reach = np.minimum(self.affine.scale, 1) * _FAR
            ends = map(namespace(given).asarray, (self.affine.centre + x for x in (-reach, reach)))
            scores = self._scores(given.clip(*ends), job)
        xp, knee = namespace(scores), self.knee
        if float(scores.max()) > knee or float(scores.min()) < -knee:
            is_far = xp.abs(scores.T) > knee
            far = scores.T[is_far]
            scores.T[is_far] = xp.sign(far) * knee * (2 - knee / xp.abs(far))
        return scores

    def _scores(self, values: Array, job: Job) -> Array:
        with placed(Matrix.of(values)) as X:
            return self.affine.run(X, job)


@dataclass(frozen=True)
class SineCosine(Instruction[Array, Array]):
    """Gives each time's place in a cycle as a point on a circle, and zeros for a missing one."""

    origin: np.ndarray  # from which the cells count seconds
    period: float  # days

    def run(self, given: Array, job: Job) -> Array:
        xp = namespace(given)
        angle = 2 * np.pi * ((given + xp.asarray(self.origin)).T / DAY / self.period % 1)
        points = xp.stack([xp.sin(angle), xp.cos(angle)], axis=1)
        return xp.nan_to_num(points).reshape(-1, len(given)).T


@dataclass(frozen=True)
class Weekday(Instruction[Array, Array]):
    """Gives each time's day of the week, with Thursday as 0."""

    origin: np.ndarray  # from which the cells count seconds

    def run(self, given: Array, job: Job) -> Array:
        xp = namespace(given)
        return xp.floor((given + xp.asarray(self.origin)) / DAY) % 7
