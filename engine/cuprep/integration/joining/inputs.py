"""One of the tables to integrate."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from cuprep.data import Table, as_table


@dataclass(eq=False)
class InputTable:
    name: Hashable
    table: Table
    labels: list[Hashable]  # positions, for an array
    index_labels: dict[Hashable, Hashable]  # those from an index, and their names in it
    warnings: list[str] = field(default_factory=list)  # raised once the work is done
    guesses: dict[int, Hashable] = field(default_factory=dict)  # matches that no rows confirm

    def __str__(self) -> str:
        return f"source {self.name!r}"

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


def as_sources(tables: object) -> list[InputTable]:
    if not isinstance(tables, Mapping | list | tuple):
        raise TypeError(f"tables must be a list or a dict of tables, not a {type(tables).__name__}")
    if not tables:
        raise ValueError("tables is empty: give at least one source")
    sources = []
    for name, X in tables.items() if isinstance(tables, Mapping) else enumerate(tables):
        try:
            table, index_labels = as_table(X).index_as_columns()
        except (TypeError, ValueError) as error:
            raise type(error)(f"source {name!r}: {error}") from None
        if not table.builds_columns:
            raise TypeError(f"source {name!r} is a {table.library} frame: convert it to Arrow")
        labels = table.names or list(range(table.n_columns))
        if len(set(labels)) < len(labels):
            label = next(label for label in labels if labels.count(label) > 1)
            raise ValueError(f"source {name!r} has several columns named {label!r}: rename them")
        sources.append(InputTable(name, table, labels, index_labels))
    return sources
