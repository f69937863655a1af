"""Instructions that match labels with fitted categories, and write their codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuprep.algorithms.bins import shifted
from cuprep.data.categories import Categories, shown
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.selection import in_place
from cuprep.data.types import Container
from cuprep.messages import warn
from cuprep.plan import indicator_tables
from cuprep.plan.plan import Instruction, Job
from cuprep_kernels.bucketize import bin_codes
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


class Codes(NamedTuple):
    """A row of numbers for each of some columns."""

    columns: Sequence[int]
    values: Array
    dtype: np.dtype | None = None  # of the numbers that they were read from


def refuse_unknown(unknown: list[object], label: str, step: str) -> None:
    """Raise scikit-learn's error, if there are such labels."""
    if unknown:
        raise ValueError(
            f"Found unknown categories {shown(unknown)} in {label} during {step}. "
            "Set handle_unknown to encode them."
        )


@dataclass(frozen=True)
class Lookup(Instruction[CodedColumns, Codes]):
    """Replaces each label by the entry for its category. The last entry is for unknown ones."""

    categories: list[Categories]
    tables: list[np.ndarray]
    refuses_unknown: bool = False
    unknown_become: Sequence[str] | None = None  # for each column, in the words of a warning

    def run(self, given: CodedColumns, job: Job) -> Codes:
        tables, is_same = [], True
        for c, categories in enumerate(self.categories):
            positions = categories.positions(given.labels[c])
            if self.refuses_unknown:
                refuse_unknown(given.unknown(c, positions), given.label(c), "transform")
            if self.unknown_become and given.unknown(c, positions):
                warn(
                    f"Found unknown categories in {given.label(c)} during transform. They will be "
                    f"encoded as {self.unknown_become[c]}."
                )
            tables.append(table := self.tables[c][positions])
            table[0] = table[0] if given.has_missing[c] else 0
            is_same = is_same and table.dtype == given.codes.dtype
            is_same = is_same and bool((table == np.arange(len(table))).all())
        return Codes(given.columns, given.codes if is_same else lookup(given.codes, tables))


@dataclass(frozen=True)
class BinCodes(Instruction[Matrix, Codes]):
    """Each cell's bin from 1, and 0 for a missing cell."""

    columns: Sequence[int]
    cuts: list[np.ndarray]  # less `origin`
    origin: np.ndarray

    def run(self, given: Matrix, job: Job) -> Codes:
        codes = bin_codes(given, shifted(self.cuts, self.origin - given.origin))
        return Codes(self.columns, codes, given.dtype)


class WriteCodes(Instruction[Codes, Container]):
    """Puts each column's codes in its place."""

    def run(self, given: Codes, job: Job) -> Container:
        values, width = given.values.T, job.batch.table.n_columns
        if len(given.columns) == width:
            return job.output.assemble([values])
        new = {j: values[:, c : c + 1] for c, j in enumerate(given.columns)}
        return job.output.assemble(in_place(width, new))


@dataclass(frozen=True)
class WriteOneHot(Instruction[Codes, Container]):
    """Puts indicators in each column's place. Code 1 sets the first, and code 0 sets none."""

    widths: np.ndarray  # for every column of the table: 1 if it passes through
    dtype: np.dtype | None  # None is that of the numbers that were read
    is_sparse: bool

    def run(self, given: Codes, job: Job) -> Container:
        table, dtype = job.batch.table, np.dtype(given.dtype if self.dtype is None else self.dtype)
        found = CodedColumns(table, given.columns, given.values, [], [])
        if self.is_sparse:
            return indicator_tables.sparse(found, self.widths, dtype)
        parts = indicator_tables.dense_parts(found, self.widths, dtype)
        return job.output.assemble(parts, table.names and list(job.output.names()))
