"""Instructions that read a column of any type as `fit` found it: as quantities, or as labels."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np

from cuprep.data import Table
from cuprep.data.cell_lists import column_cells
from cuprep.data.cells import is_missing, objects
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.formats import Format, Read, read
from cuprep.parsing.kinds import Levels, levels_from, levels_of
from cuprep.parsing.quantities import DURATIONS, POINTS, floats, seconds, typed_times
from cuprep.parsing.units import FULL_CLOCK
from cuprep.plan.features import stacked
from cuprep.plan.plan import Instruction, Job, Made
from cuprep.plan.surprises import Surprises, report_unreadable
from cuprep_kernels.runtime.arrays import Array

Spelling: TypeAlias = tuple[frozenset[str], Mapping[str, str] | None]
"""The markers of missing cells in a column of text, and its usual spellings."""


@dataclass(frozen=True)
class ParseColumn(Instruction[None, Made]):
    """Reads one column, unless a fit on the same batch has already done so."""

    column: int

    def run(self, given: None, job: Job) -> Made:
        if self.column in job.batch.read_in_fit:
            return job.batch.read_in_fit.pop(self.column)
        return self.read(job.batch.table, self.column)

    @abstractmethod
    def read(self, table: Table, j: int) -> Made: ...


@dataclass(frozen=True)
class ParseQuantity(ParseColumn[Array]):
    """Gives numbers, or times in seconds, less `origin` and with NaN where they are missing."""

    format: Format
    origin: int
    errors: str

    def reads_as_it_lies(self, table: Table) -> bool:
        """Whether the column's own numbers are the amounts."""
        is_plain = self.format.takes_bare_numbers_as_they_are and not self.origin
        return is_plain and table.is_exact(self.column)

    def read(self, table: Table, j: int) -> Array:
        form, origin, is_date = self.format, self.origin, self.format.kind == "date"
        if table.kind(j) == "numeric" and form.takes_bare_numbers_as_they_are:
            return floats(table.values(j), origin)
        may_be_times = is_date or FULL_CLOCK in form.factors
        if may_be_times and (found := typed_times(table, j, POINTS if is_date else DURATIONS)):
            return for_rows(found[0], seconds(found[1], origin))
        cells = Cells(table, j, cleaner_terms(table, j))
        each = read(cells, form)
        strays = unreadable(cells, each)
        report_unreadable(strays, table.label(j), self.errors, form.strays, form.stray_share)
        return for_rows(cells.typed.codes, (seconds if is_date else floats)(each.values, origin))


@dataclass(frozen=True)
class StackQuantities(Instruction[None, Array]):
    """Reads columns side by side."""

    readers: Sequence[ParseQuantity]

    def run(self, given: None, job: Job) -> Array:
        return stacked([reader.run(None, job) for reader in self.readers], job.batch.table).T


@dataclass(frozen=True)
class ParseVectors(ParseColumn[np.ndarray]):
    """Gives a row of numbers for each cell that is a list of this length, and NaN for others."""

    length: int
    errors: str

    def read(self, table: Table, j: int) -> np.ndarray:
        cells = objects(nested_cells(table, j))
        fits = np.array([vector_length(cell) == self.length for cell in cells])
        is_present = np.array([cell is not None for cell in cells])
        strays = cells[is_present & ~fits]
        found = Surprises(strays, np.ones(len(strays)), int(is_present.sum()))
        report_unreadable(found, table.label(j), self.errors, (), 0.0)
        vectors = np.full((len(cells), self.length), np.nan)
        if fits.any():
            vectors[fits] = np.array(cells[fits].tolist(), np.float64)
        if np.isinf(vectors).any():
            raise ValueError(f"{table.label(j)} has infinite values")
        return vectors


@dataclass(frozen=True)
class ParseLabels(ParseColumn[Levels]):
    """Gives a column's labels. Those that are not text are taken as they are."""

    spelling: Spelling | None = None  # if the labels were text in `fit`
    format: Format | None = None  # if they were numbers. Other text stays a label of its own.
    is_nested: bool = False  # so that each cell counts as its text

    def read(self, table: Table, j: int) -> Levels:
        if self.is_nested:
            lists = (
                sorted(x, key=str) if isinstance(x, set) else x for x in nested_cells(table, j)
            )
            texts = objects([None if cell is None else str(cell) for cell in lists])
            return levels_from(np.arange(len(texts)), texts)
        if table.kind(j) == "text" and self.spelling:
            cleaning = Cleaning(Cells(table, j, cleaner_terms(table, j)), is_fit=False)
            markers, spellings = self.spelling
            return cleaned_levels(cleaning, Rules("text", {}, markers=markers, spellings=spellings))
        if table.kind(j) == "text" and self.format:
            cells = Cells(table, j, cleaner_terms(table, j))
            each = read(cells, self.format)
            labels = np.where(each.is_unread, cells.typed.cells, each.values.astype(object))
            return levels_from(cells.typed.codes, labels)
        return levels_of(table, j)


def for_rows(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a value for each row, from one for each distinct cell. Code -1 is missing."""
    return np.append(values, np.nan).take(codes)


def unreadable(cells: Cells, read: Read) -> Surprises:
    rows, counts = np.flatnonzero(read.is_unread), cells.typed.counts
    n_values = counts[read.is_unread | ~np.isnan(read.values)].sum()
    return Surprises(cells.typed.at(rows), counts[rows], int(n_values))


def cleaned_levels(cleaning: Cleaning, rules: Rules) -> Levels:
    labels = cleaning.cleaned(rules)
    typed = cleaning.typed
    return levels_from(typed.codes, typed.cells if labels is None else labels, typed.row_counts)


def nested_cells(table: Table, j: int) -> list[object]:
    """Return a column of cells such as lists in plain Python, with None where it is missing."""
    cells = (x.tolist() if isinstance(x, np.ndarray) else x for x in column_cells(table, j))
    return [
        x if isinstance(x, list | tuple | dict | set) or not is_missing(x) else None for x in cells
    ]


def vector_length(cell: object) -> int:
    """Return the length of a list of numbers, and 0 for any other cell."""
    if isinstance(cell, list | tuple) and all(x is None or isinstance(x, Real) for x in cell):
        return len(cell)
    return 0
