"""The labels in some columns, over all rows so far: the partial result of a fit to categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuprep.data import Table, cells
from cuprep.data.coded_columns import CodedColumns, unknown_labels
from cuprep.data.labels import Tally
from cuprep.transformation.categories import UNKNOWN, positions_among


class Seen(NamedTuple):
    """Host values, with an entry for each chosen column."""

    n_rows: int
    names: list[str]  # as messages give them
    tallies: list[Tally]

    @classmethod
    def of(cls, found: CodedColumns, is_counted: bool) -> "Seen":
        tallies = [
            Tally(
                cells.plain(found.labels[c]),
                found.has_missing[c],
                found.counts(c) if is_counted else None,
                _order(found.table, j),
            )
            for c, j in enumerate(found.columns)
        ]
        return cls(found.table.n_rows, list(map(found.table.label, found.columns)), tallies)

    def merge(self, other: "Seen") -> "Seen":
        tallies = list(map(Tally.merge, self.tallies, other.tallies, self.names))
        return Seen(self.n_rows + other.n_rows, self.names, tallies)

    def among(self, known: Sequence[np.ndarray]) -> "Seen":
        """Without the labels that are no categories, which a pickle must not hold."""
        tallies = []
        for tally, categories in zip(self.tallies, known, strict=True):
            is_kept = positions_among(tally.labels, categories) != UNKNOWN
            counts = None if tally.counts is None else tally.counts[np.append(True, is_kept)]
            tallies.append(tally._replace(labels=tally.labels[is_kept], counts=counts, order=None))
        return self._replace(tallies=tallies)

    def label(self, c: int) -> str:
        return self.names[c]

    def unknown(self, c: int, positions: np.ndarray) -> list[Any]:
        return unknown_labels(self.tallies[c].labels, self.tallies[c].has_missing, positions)

    def as_state(self) -> tuple[Any, ...]:
        """As a pickle may hold it."""
        return self.n_rows, self.names, list(map(tuple, self.tallies))

    @classmethod
    def from_state(cls, state: Sequence[Any]) -> "Seen":
        return cls(state[0], state[1], list(map(Tally._make, state[2])))


def _order(table: Table, j: int) -> np.ndarray | None:
    order = table.declared_order(j)
    return None if order is None else cells.plain(cells.objects(order))


def seen_in_partitions(table: Any, task: Any) -> Seen:
    """`task` of each partition of a `DaskTable`, merged: one pass."""
    seen = table.partitions.reduce(task, Seen.merge)
    if seen is None:
        raise ValueError("the table is empty: it has no rows (0 samples)")
    return seen
