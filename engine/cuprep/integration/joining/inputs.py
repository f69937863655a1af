"""One of the tables to integrate."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cuprep.data import Table, as_table
from cuprep.data.libraries import LIBRARIES, Library
from cuprep.data.reconciling import Column


@dataclass(eq=False)
class InputTable:
    name: Hashable
    table: Table
    library: Library
    labels: list[Hashable]  # positions, for an array
    index_labels: dict[Hashable, Hashable]  # those from a pandas index, and their names in it
    warnings: list[str] = field(default_factory=list)  # raised once the work is done
    guesses: dict[int, Hashable] = field(default_factory=dict)  # matches that no rows confirm

    def __str__(self) -> str:
        return f"source {self.name!r}"

    def column(self, j: int) -> Column:
        return Column(self.library.column(self.table, j), self.library)

    def label(self, j: int) -> str:
        return f"column {self.labels[j]!r} of {self}"

    def all_warnings(self) -> list[str]:
        if not self.guesses:
            return sorted(self.warnings)
        pairs = {self.labels[j]: name for j, name in sorted(self.guesses.items())}
        guessed = (
            f"columns of {self} were aligned by a guess from their names and values: {pairs}. "
            "Pass that as mapping= to confirm it, with None for a column that is a different thing"
        )
        return [guessed, *sorted(self.warnings)]


def as_sources(tables: Any) -> list[InputTable]:
    if not isinstance(tables, Mapping | list | tuple):
        raise TypeError(f"tables must be a list or a dict of tables, not a {type(tables).__name__}")
    if not tables:
        raise ValueError("tables is empty: give at least one source")
    libraries: dict[str, Library] = {}
    sources = []
    for name, X in tables.items() if isinstance(tables, Mapping) else enumerate(tables):
        try:
            table, index_labels = _with_named_index(as_table(X))
        except (TypeError, ValueError) as error:
            raise type(error)(f"source {name!r}: {error}") from None
        if table.library not in LIBRARIES:
            raise TypeError(f"source {name!r} is a {table.library} frame: convert it to Arrow")
        labels = table.names or list(range(table.n_columns))
        if len(set(labels)) < len(labels):
            label = next(label for label in labels if labels.count(label) > 1)
            raise ValueError(f"source {name!r} has several columns named {label!r}: rename them")
        library = libraries.setdefault(table.library, LIBRARIES[table.library]())
        sources.append(InputTable(name, table, library, labels, index_labels))
    return sources


def _with_named_index(table: Table) -> tuple[Table, dict[Hashable, Hashable]]:
    """The named levels of a pandas index are data, so they are treated as columns."""
    if table.library != "pandas":
        return table, {}
    frame, index = table.native, table.native.index
    labels, levels = list(index.names), []
    for k, name in enumerate(index.names):
        if name is None or _repeats_a_column(index.get_level_values(k), frame):
            continue
        while labels[k] in frame or labels[k] in labels[:k]:
            labels[k] = f"{labels[k]}_index"
        levels.append(k)
    if not levels:
        return table, {}
    flat = as_table(frame.rename_axis(labels).reset_index([labels[k] for k in levels]))
    return flat, dict(zip(flat.names or [], (index.names[k] for k in levels), strict=False))


def _repeats_a_column(level: Any, frame: Any) -> bool:
    """As after `set_index(drop=False)`."""
    return level.name in frame and level.to_series(level).equals(frame[level.name].set_axis(level))
