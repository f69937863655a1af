"""Transformers that work on each column by itself, and pass the others through."""

from collections.abc import Sequence, Set, Sized
from typing import TypeVar

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags

from cuprep.base.arguments import NONE, Rule, one_of
from cuprep.base.transformer import Transformer
from cuprep.data import Table
from cuprep.data.selection import find_column, unless_all
from cuprep.data.types import Columns, Positions

Entry = TypeVar("Entry")


def _is_list_of_names(value: object) -> bool:
    if isinstance(value, str | Set) or not isinstance(value, Sized) or not np.iterable(value):
        return False
    return not any(isinstance(name, bool | np.bool_) for name in value)


COLUMNS = (
    NONE | one_of("numeric", "text") | Rule(_is_list_of_names, "a list of names (no set or mask)")
)


class ColumnwiseTransformer(OneToOneFeatureMixin, Transformer):
    """Before `_fit` runs, the `columns` argument is resolved to `_positions`."""

    columns: Columns = None
    _positions: Positions

    def _start(self, table: Table) -> None:
        super()._start(table)
        self._positions = self._choose_columns(table)

    @property
    def _chosen(self) -> Sequence[int]:
        """The positions of the columns that it works on, even if that is all of them."""
        return self._positions or range(self.n_features_in_)

    def _columns_read(self, table: Table, is_fit: bool) -> Positions:
        return self._choose_columns(table) if is_fit else self._positions

    @property
    def _columns_rewritten(self) -> Positions:
        return self._positions if self._hands_on else None

    def _spread(self, widths: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return each column's width in the result, given those of the chosen ones."""
        result = np.ones(self.n_features_in_, np.int64)
        result[list(self._chosen)] = widths
        return result

    def _by_column(self, entries: Sequence[Entry], table: Table) -> Sequence[Entry]:
        """Return entries that follow the names in `columns`, in the table's order."""
        if self.columns is None or isinstance(self.columns, str):
            return entries
        places = {j: i for i, name in enumerate(self.columns) for j in find_column(table, name)}
        if len(self.columns) != len(places) or len(set(places.values())) != len(places):
            return entries  # names repeat, so they give no order
        return [entries[places[j]] for j in sorted(places)]

    def _choose_columns(self, table: Table) -> Positions:
        if self.columns is None:
            return None
        if isinstance(self.columns, str):
            chosen = [j for j in range(table.n_columns) if table.kind(j) == self.columns]
        else:
            chosen = sorted({j for name in self.columns for j in find_column(table, name)})
        if not chosen:
            raise ValueError(f"columns={self.columns!r} selects none of the table's columns")
        return unless_all(table, chosen)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
