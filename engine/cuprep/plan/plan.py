"""A plan, and its executor for batches."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from cuprep.data.output import Output
from cuprep.data.sources import Source
from cuprep.data.types import Container

Given = TypeVar("Given")
Made = TypeVar("Made")


class Job(NamedTuple):
    """One batch on its way through a plan."""

    batch: Source
    output: Output


class Instruction(ABC, Generic[Given, Made]):
    """One step. Its fields are host values, and it knows nothing of the estimator that made it."""

    @abstractmethod
    def run(self, given: Given, job: Job) -> Made:
        """Return this step's result, from that of the step before."""


class Plan:
    """The first instruction reads the batch, and the last writes the result."""

    def __init__(self, *instructions: Instruction) -> None:
        self.instructions = instructions

    def run(self, batch: Source, output: Output, start: object = None) -> Container:
        """Return the result for a batch. `start` stands in for what the first step would read."""
        job, value = Job(batch, output), start
        for instruction in self.instructions[start is not None :]:
            value = instruction.run(value, job)
        return value

    def __repr__(self) -> str:
        return f"Plan({', '.join(type(each).__name__ for each in self.instructions)})"
