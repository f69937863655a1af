"""Transformers that work on each column by itself, and pass the others through."""

from collections import Counter
from collections.abc import Hashable, Sequence, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import OneToOneFeatureMixin

from cuprep.base.arguments import NONE, Rule, one_of
from cuprep.data import Table
from cuprep.data.selection import find_column
from cuprep.data.table import Categorical, NativeColumn, Part
from cuprep.legacy.estimator import Transformer
from cuprep_kernels.runtime.arrays import Array


def _is_list_of_names(value: Any) -> bool:
    if isinstance(value, str | Set) or not hasattr(value, "__len__"):
        return False
    return not any(isinstance(name, bool | np.bool_) for name in value)


COLUMNS = (
    NONE | one_of("numeric", "text") | Rule(_is_list_of_names, "a list of names (no set or mask)")
)


class ColumnwiseTransformer(OneToOneFeatureMixin, Transformer):
    columns: Any
    _positions: list[int] | None  # of the columns that it works on; None is all

    @property
    def _chosen(self) -> Sequence[int]:
        return self._positions or range(self.n_features_in_)

    def _spread(self, widths: Sequence[int] | np.ndarray) -> np.ndarray:
        """How many result columns each of the table's has, given those of the chosen ones."""
        result = np.ones(self.n_features_in_, np.int64)
        result[list(self._chosen)] = widths
        return result

    def _by_column(self, entries: Sequence[Any], table: Table) -> Sequence[Any]:
        """An argument that has an entry for each name in `columns`, in the table's order."""
        if self.columns is None or isinstance(self.columns, str):
            return entries
        places = {j: i for i, name in enumerate(self.columns) for j in find_column(table, name)}
        if len(self.columns) != len(places) or len(set(places.values())) != len(places):
            return entries  # names repeat, so they give no order
        return [entries[places[j]] for j in sorted(places)]

    def _choose_columns(self, table: Table) -> list[int] | None:
        if self.columns is None:
            return None
        if isinstance(self.columns, str):
            chosen = [j for j in range(table.n_columns) if table.kind(j) == self.columns]
        else:
            chosen = sorted({j for name in self.columns for j in find_column(table, name)})
        if not chosen:
            raise ValueError(f"columns={self.columns!r} selects none of the table's columns")
        return None if len(chosen) == table.n_columns else chosen

    def _result(self, table: Table, values: Array) -> Any:
        """scikit-learn makes a chosen output from an array, which has only one type for all."""
        library = self._output_library(table)
        if library == table.library:
            return table.replace_columns(self._positions, values)
        if self._positions is None:
            return table.array(values)
        return self._converted(table, table.replace_columns(self._positions, values))

    def _assembled(
        self, table: Table, parts: Sequence[Part], names: Sequence[Hashable] | None = None
    ) -> Any:
        """`_result` for columns that change their type or their number."""
        is_one_array = len(parts) == 1 and not isinstance(
            parts[0], int | Categorical | NativeColumn
        )
        if is_one_array and self._output_library(table) != table.library:
            return table.array(parts[0])
        if names is not None and table.names is not None:
            _check_new_names(names, table)
        return self._converted(table, table.assemble(parts, names))

    def _converted(self, table: Table, whole: Any) -> Any:
        """A result in the table's own container, in the one that the caller chose."""
        library = self._output_library(table)
        if table.names is None or library == table.library:
            return whole
        if library == "numpy":
            return np.asarray(whole)
        frame = nw.from_native(whole, eager_only=True)
        if library == "pandas":
            return frame.to_pandas()
        ordered = [
            nw.col(n).cast(nw.String).cast(t) for n, t in frame.schema.items() if t == nw.Enum
        ]
        return nw.from_native(frame.to_polars()).with_columns(ordered).to_native()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _check_new_names(names: Sequence[Hashable], table: Table) -> None:
    """Only labels that repeat in the table itself may repeat in the result."""
    if len(set(names)) < len(names):
        stems = tuple(str(name) for name, places in table.positions.items() if len(places) > 1)
        for name, count in Counter(names).items():
            if count > 1 and not str(name).removeprefix("missingindicator_").startswith(stems):
                raise ValueError(
                    f"the result would have {count} columns named {name!r}: rename a column that "
                    "one of them comes from"
                )
    if not names and table.library != "pandas":
        raise ValueError(f"the result has no columns, and in {table.library} would lose its rows")
