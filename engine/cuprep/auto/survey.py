"""The cells from which each column of a source is judged."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cuprep.accumulators import gather
from cuprep.accumulators.census import Census, Censuses
from cuprep.data import Table, as_table
from cuprep.data.headings import names_codes, names_key, names_what_is_counted
from cuprep.data.relabelled import relabelled
from cuprep.data.sources import Source
from cuprep.parsing.kinds import shows_fractions
from cuprep_kernels.runtime.transfer import to_host

SAMPLE_ROWS = 2**12
MOST_CELLS = 2**20  # that differ, in a column that is not in memory; beyond that, rows are drawn
_FEW_CELLS = 2**12  # of each column, in the pass that they all share


class Survey:
    """A table in memory shows its own columns, and any other source a `Census` of each."""

    def __init__(self, source: Source, columns: Sequence[int]) -> None:
        self.source, self.table = source, source.table
        self._censuses: dict[int, Census | None] = {}
        if source.is_streamed:
            head = source.head
            counted = [j for j in columns if not _has_fractions(head, j)]
            n_rows, found = gather(Censuses(counted, _FEW_CELLS), source)
            self._censuses = dict(zip(counted, found, strict=True))
        self.n_rows = n_rows if source.is_streamed else self.table.n_rows
        self.step = 1 + (self.n_rows - 1) // SAMPLE_ROWS

    @cached_property
    def sample(self) -> Table:
        """Rows at even steps, on the host. They are all the rows of a short table."""
        step, table = self.step, self.table
        if step > 1 or not self.source.is_in_memory:
            table = self.source.take(np.arange(0, self.n_rows, step))
        if table.gpu_data is not None and table.names is None:
            table = as_table(to_host(table.gpu_data))
        return relabelled(table, list(map(self.table.label, range(table.n_columns))))

    def cells(self, j: int, is_quantity: bool) -> tuple[Table, int]:
        """Return a table that shows what a column holds, and the column's place in it.

        A column that `is_quantity`, or may be one, needs no labels if a few cells show fractions.
        """
        if is_quantity and _has_fractions(self.sample, j):
            return self.sample, j
        if not self.source.is_streamed:
            return self.table, j
        census = self._censuses[j] if j in self._censuses else self.census(j)
        if census is None:
            return self.sample, j
        name = "" if self.table.names is None else self.table.names[j]
        is_named = names_codes(name) or names_key(name, True) or names_what_is_counted(name, True)
        is_amount = is_quantity and not is_named and self.sample.kind(j) == "numeric"
        if census.share < 1 and not is_amount:
            census = self.census(j) or census
        return census.as_table(self.table.label(j)), 0

    def counts_each(self, counts: np.ndarray) -> bool:
        """Whether a column with these counts of its cells is counted whole in the shared pass."""
        return len(counts) <= _FEW_CELLS and counts.sum() == self.n_rows

    def census(self, j: int) -> Census | None:
        """Return a column's census, from a pass of its own unless it has few distinct cells."""
        if (census := self._censuses.get(j)) is not None and census.share == 1:
            return census
        return gather(Censuses([j], MOST_CELLS), self.source)[1][0]


def _has_fractions(table: Table, j: int) -> bool:
    try:
        return table.kind(j) == "numeric" and shows_fractions(table.values(j))
    except (TypeError, ValueError):  # objects, which may be lists
        return False
