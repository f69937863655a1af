"""A messy table made fit to measure, and what stood in the way."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

import cuprep
from cuprep.data import Table, as_table
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning
from cuprep.parsing.conventions import Given
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.quantities import as_numbers
from cuprep_kernels.runtime.arrays import namespace

_NO_INFINITY = {np.inf: None, -np.inf: None}


@dataclass(frozen=True)
class CleanedTable:
    """Columns go by position."""

    table: Table  # cleaned
    labels: list[Hashable]  # unique, and fit to be written in code
    is_renamed: bool
    arguments: dict[str, object]  # with which `ValueCleaner` gives `table`
    changes: list[dict[str, Any]]
    infinite: dict[int, int]  # cells
    refusals: dict[int, str]  # why a column stays text
    nested: list[int]
    numbers: dict[int, Table]  # the columns that cleaning leaves alone, each as an array

    def source(self, j: int) -> tuple[Table, int]:
        """Return where a column's cells are cheapest to read."""
        return (self.numbers[j], 0) if j in self.numbers else (self.table, j)


def read(table: Table) -> CleanedTable:
    labels = _plain_labels(table)
    is_renamed = table.names is not None and labels is not table.names
    columns = range(table.n_columns)
    if is_renamed:
        table = as_table(table.assemble(columns, labels))
    plain = [j for j in columns if table.names is None or table.is_exact(j)]
    numbers = {j: typed for j in plain if (typed := as_numbers(table, j))}
    nested = [j for j in columns if j not in numbers and is_nested(table, j)]
    sources = {j: (numbers[j], 0) if j in numbers else (table, j) for j in columns}
    infinite = {j: n for j in columns if j not in nested and (n := _count_infinite(*sources[j]))}
    numbers = {j: typed for j, typed in numbers.items() if j not in infinite}
    arguments: dict[str, Any] = {}
    if infinite:
        arguments["replace"] = {labels[j]: _NO_INFINITY for j in infinite}
    refusals: dict[int, str] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).* stays text, because")  # `changes_` has it too
        cleaner = cuprep.ValueCleaner(**arguments)
        try:
            cleaned = as_table(cleaner.fit_transform(table.to_native()))
        except (TypeError, ValueError, NotImplementedError):
            texts = [j for j in columns if table.kind(j) == "text" and j not in nested]
            refusals = {j: why for j in texts if (why := _refusal(table, j))}
            arguments["types"] = {labels[j]: "text" for j in refusals}
            arguments["types"] |= {labels[j]: "other" for j in nested}
            cleaned = as_table(cleaner.set_params(**arguments).fit_transform(table.to_native()))
    positions = {label: j for j, label in enumerate(labels)}
    changes = [each | {"column": positions[each["column"]]} for each in cleaner.changes_]
    return CleanedTable(
        cleaned, labels, is_renamed, arguments, changes, infinite, refusals, nested, numbers
    )


def _plain_labels(table: Table) -> list[Hashable]:
    """Return the table's own labels, unless they repeat or are neither text nor integers."""
    if table.names is None:
        return list(range(table.n_columns))
    are_plain = set(map(type, table.names)) <= {str, int}
    if are_plain and len(set(table.names)) == table.n_columns:
        return table.names
    labels: dict[str, None] = {}
    for name in table.names:
        label, copy = str(name), 1
        while label in labels:
            copy += 1
            label = f"{name} ({copy})"
        labels[label] = None
    return list(labels)


def _count_infinite(table: Table, j: int) -> int:
    if table.kind(j) != "numeric" or (values := table.values(j)).dtype.kind != "f":
        return 0
    return int(namespace(values).isinf(values).sum() or 0)


def is_nested(table: Table, j: int) -> bool:
    try:
        table.factorize(j)
        if table.kind(j) == "numeric":  # as objects with no text among them are taken to be
            table.values(j)
    except (TypeError, ValueError, NotImplementedError):
        return True
    return False


def _refusal(table: Table, j: int) -> str | None:
    """Return why a column of text cannot be cleaned, in a clause that calls it "it"."""
    try:
        cells = Cells(table, j, cleaner_terms(table, j)._replace(column="it"))
        if cells.is_text.any():
            column = Cleaning(cells, is_fit=True)
            column.cleaned(column.rules(None, Given()))
    except ValueError as error:
        return str(error)
    return None
