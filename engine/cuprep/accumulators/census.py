"""Each column's distinct cells in their own type, with the number of rows that hold each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cuprep.accumulators.driver import Statistic
from cuprep.data import Table, as_table
from cuprep.data.adapters.arrow_text import ArrowText
from cuprep.data.adapters.text_counts import GrowingCounts
from cuprep.data.relabelled import relabelled
from cuprep.data.sources import Source
from cuprep.data.sources.batches import joined
from cuprep.data.types import Container
from cuprep_kernels.text import learn

_UNMERGED = 2**10  # cells, which may repeat until the end, as a merge costs more than they do


class Census(NamedTuple):
    """It is of all rows, or of a random `share` of them if they have too many distinct cells."""

    cells: Container  # a table of one column, in the order in which they first came
    counts: np.ndarray
    share: float = 1.0

    @classmethod
    def of(cls, cells: Container, counts: np.ndarray | None, share: float) -> "Census":
        table = as_table(cells)
        if text := table.arrow_text(0):
            codes = learn(text)[0]
        else:
            codes = np.where(table.missing_mask(0), 0, table.column(0).codes() + 1)
        firsts = np.full(codes.max() + 1, len(codes))
        firsts[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
        firsts = np.sort(firsts[firsts < len(codes)])
        totals = np.bincount(codes, counts).astype(np.int64, copy=False)
        return cls(table.take(firsts).native, totals[codes[firsts]], share)

    def thinned(self, share: float) -> "Census":
        """Return the census of a smaller share of the rows. It has at least one cell."""
        if share == self.share:
            return self
        seed = [len(self.counts), int(self.counts.sum())]
        counts = np.random.default_rng(seed).binomial(self.counts, share / self.share)
        counts[0] += not counts.any()
        kept = np.flatnonzero(counts)
        return Census(as_table(self.cells).take(kept).native, counts[kept], share)

    def within(self, most: float) -> "Census":
        census = self
        while len(census.counts) > most:
            census = census.thinned(
                census.share / 2 ** max(1, int(len(census.counts) / most).bit_length() - 1)
            )
        return census

    def as_table(self, label: str) -> Table:
        """Return a table in which each row stands for as many as its count."""
        table = relabelled(as_table(self.cells), [label])
        table.row_counts = self.counts
        return table


_Counted = tuple[int, list[Census | None]]


class _TextCensus:
    """Takes the batches of a scan in turn, and so hashes each cell only once."""

    def __init__(self, name: str, most: float) -> None:
        self._name, self._most, self._counts, self._share = name, most, GrowingCounts(), 1.0
        self._rng = np.random.default_rng(0)

    def add(self, text: ArrowText) -> None:
        if self._share < 1:
            text = ArrowText(
                text.column.cast("large_string").filter(self._rng.random(text.size) < self._share)
            )
        self._counts.add(text)
        if len(self._counts) > self._most:
            cells, counts, self._share = self.census.within(self._most)
            self._counts = GrowingCounts()
            self._counts.add(ArrowText(cells.column(0)), counts)

    @property
    def census(self) -> Census:
        return Census(*self._counts.cells(self._name), self._share)


@dataclass(frozen=True)
class Censuses(Statistic[_Counted, _Counted]):
    """Gives the number of rows, and a census of at most so many cells for each column.

    A column whose cells are not single values, as lists are not, gets None.
    """

    columns: Sequence[int]
    most: float = math.inf

    def collect(self, source: Source) -> _Counted:
        schema, texts = source.schema, {}
        for j in self.columns if source.is_scan else ():
            if schema.names and schema.text_column(j) is not None and not schema.holds_objects:
                texts[j] = _TextCensus(str(schema.names[j]), self.most)
        others = [j for j in self.columns if j not in texts]
        update = partial(self._update, texts, others)
        n_rows, found = source.reduce(update, self._merge, list(self.columns) or [0])
        by_column = {
            j: census and Census.of(*census) for j, census in zip(others, found, strict=True)
        }
        return n_rows, [texts[j].census if j in texts else by_column[j] for j in self.columns]

    def _update(self, texts: dict[int, _TextCensus], others: list[int], batch: Source) -> _Counted:
        table = batch.table

        def count(j: int) -> Census | None:
            try:
                cells = table.assemble([j], table.names and [table.names[j]])
                return Census.of(cells, None, 1.0).within(self.most)
            except (TypeError, NotImplementedError):
                return None

        table.map_columns(lambda j: texts[j].add(ArrowText.of(table.column(j).native)), list(texts))
        return table.n_rows, table.map_columns(count, others)

    def _merge(self, earlier: _Counted, later: _Counted) -> _Counted:
        return earlier[0] + later[0], list(map(self._merged, earlier[1], later[1]))

    def _merged(self, a: Census | None, b: Census | None) -> Census | None:
        if a is None or b is None:
            return None
        a, b = a.thinned(share := min(a.share, b.share)), b.thinned(share)
        counts = np.concatenate([a.counts, b.counts])
        both = Census(joined([a.cells, b.cells]), counts, share)
        return (
            both if len(counts) <= min(_UNMERGED, self.most) else Census.of(*both).within(self.most)
        )

    def result(self, state: _Counted) -> _Counted:
        return state
