"""The instructions that start a plan."""

from dataclasses import dataclass

import numpy as np

from cuprep.data.types import Positions
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.runtime.matrix import Matrix


@dataclass(frozen=True)
class ReadNumbers(Instruction[None, Matrix]):
    """Reads columns as numbers. A fit on the same batch has already placed them."""

    columns: Positions = None
    near: np.ndarray | float | None = None  # a fitted value of each, as large integers' origin
    work: float = 1  # of the plan, in multiply-adds a cell
    allow_missing: bool = True

    def run(self, given: None, job: Job) -> Matrix:
        return job.batch.numbers(
            self.columns, self.work, allow_missing=self.allow_missing, near=self.near
        )
