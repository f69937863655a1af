"""The instructions that end a plan."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cuprep.data.types import Container, Positions
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.runtime.arrays import Array


@dataclass(frozen=True)
class WriteInPlace(Instruction[Array, Container]):
    """Puts numbers in the place of some columns. The others pass through."""

    columns: Positions = None

    def run(self, given: Array, job: Job) -> Container:
        return job.output.replace_columns(self.columns, given)


class WriteNew(Instruction[Array, Container]):
    """Gives numbers in the place of all columns, under the estimator's names for them."""

    def run(self, given: Array, job: Job) -> Container:
        return job.output.new_columns(given)


@dataclass(frozen=True)
class Select(Instruction[None, Container]):
    """Passes some columns on unread, and drops the others."""

    columns: np.ndarray

    def run(self, given: None, job: Job) -> Container:
        return job.output.select(self.columns)


@dataclass(frozen=True)
class Opaque(Instruction[None, Container]):
    """A whole step that has no form as instructions, such as a neighbour search."""

    function: Callable[[Job], Container]

    def run(self, given: None, job: Job) -> Container:
        return self.function(job)
