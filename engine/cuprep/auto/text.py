"""A column of text, read by what `fit` found: as amounts, or as labels."""

import numpy as np

from cuprep.auto.surprises import Surprises
from cuprep.data import Table
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.errors import Terms
from cuprep.parsing.formats import Read
from cuprep.parsing.kinds import Levels, levels_from


def cells_of(table: Table, j: int) -> Cells:
    kinds = {j if table.names is None else table.names[j]: "category"}
    return Cells(table, j, Terms(table.label(j), f"overrides={kinds}", "give AutoPreprocessor", ""))


def for_rows(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From a value for each distinct cell. Code -1 is missing."""
    return np.append(values, np.nan).take(codes)


def unreadable(cells: Cells, read: Read) -> Surprises:
    rows, counts = np.flatnonzero(read.is_unread), cells.typed.counts
    n_values = counts[read.is_unread | ~np.isnan(read.values)].sum()
    return Surprises(cells.typed.at(rows), counts[rows], int(n_values))


def cleaned_levels(cleaning: Cleaning, rules: Rules) -> Levels:
    labels = cleaning.cleaned(rules)
    return levels_from(cleaning.typed.codes, cleaning.typed.cells if labels is None else labels)


def numbered_levels(cells: Cells, read: Read) -> Levels:
    """For labels that were numbers in `fit`. A cell that is no number stays a label of its own."""
    labels = np.where(read.is_unread, cells.typed.cells, read.values.astype(object))
    return levels_from(cells.typed.codes, labels)
