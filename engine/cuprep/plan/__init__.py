"""Plans: what a fitted transformer is, as a short list of typed instructions."""

from cuprep.plan.plan import Instruction, Job, Plan
from cuprep.plan.reading import ReadNumbers
from cuprep.plan.writing import Opaque, Select, WriteInPlace, WriteNew

__all__ = [
    "Instruction",
    "Job",
    "Opaque",
    "Plan",
    "ReadNumbers",
    "Select",
    "WriteInPlace",
    "WriteNew",
]
