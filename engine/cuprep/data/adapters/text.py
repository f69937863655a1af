"""Text with many distinct values, which its library counts and joins sooner than it is coded."""

from collections.abc import Callable
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from cuprep.data import cells
from cuprep.data.types import Container


class TextCounts(NamedTuple):
    groups: np.ndarray  # those that have text
    counts: np.ndarray  # two rows: each group's cells, and its distinct values
    labels: np.ndarray  # the groups' minima, then their maxima, then their modes


class TextColumn:
    """Plain text of Arrow's or polars'. `join` gives a column's bytes, with zeros between cells."""

    def __init__(self, native: Container, join: Callable[[Container], bytes]) -> None:
        self._text, self._join = nw.from_native(native, series_only=True).alias("text"), join

    def sample(self, size: int) -> tuple[int, int]:
        """Return how many of about `size` evenly spaced cells are present, and are distinct."""
        present = self._text.gather_every(len(self._text) // size).drop_nulls()
        return len(present), present.n_unique()

    def joined(self) -> bytes:
        """Return the cells that are present in UTF-8, each followed by a zero byte."""
        present = self._text.drop_nulls() if self._text.null_count() else self._text
        return self._join(present.to_native()) + b"\0"

    def counts(self) -> TextCounts:
        """Return the counts of the whole column, as one group."""
        text = self._text.drop_nulls()
        tally = text.value_counts(parallel=True, name="n")
        mode = tally["text"].filter(tally["n"] == tally["n"].max()).min()
        labels = cells.objects([text.min(), text.max(), mode])
        return TextCounts(np.zeros(1, int), np.array([[len(text)], [len(tally)]]), labels)

    def counts_by(self, codes: np.ndarray) -> TextCounts:
        """Return the counts within groups, from the group of each row."""
        text = self._text
        group = nw.new_series("group", codes, backend=text.implementation)
        rows = text.to_frame().with_columns(group).drop_nulls()
        tally = rows.group_by("group", "text").agg(n=nw.len())
        label, n = nw.col("text"), nw.col("n")
        found = tally.group_by("group").agg(
            count=n.sum(), distinct=nw.len(), most=n.max(), low=label.min(), high=label.max()
        )
        found = found.sort("group")
        groups = found["group"].to_numpy()
        most = np.zeros(groups[-1] + 1, np.int64)
        most[groups] = found["most"].to_numpy()
        is_mode = tally["n"].to_numpy() == most[tally["group"].to_numpy()]
        tied = tally.filter(nw.new_series("", is_mode, backend=text.implementation))
        modes = tied.group_by("group").agg(label.min()).sort("group")["text"]
        labels = np.concatenate([x.to_numpy() for x in (found["low"], found["high"], modes)])
        return TextCounts(groups, found.select("count", "distinct").to_numpy().T, labels)
