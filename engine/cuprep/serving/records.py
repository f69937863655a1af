"""Rows as requests bring them, as dicts or sequences, laid out in the fitted columns."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any, NamedTuple, Self, TypeAlias, TypeGuard, cast

import numpy as np

from cuprep.data.records import Record, are_records, cells_by_key, result_array, table_of_rows
from cuprep.data.types import Container

Fitted: TypeAlias = Any  # scikit-learn's estimators share methods, and no base class


class Heading(NamedTuple):
    """The columns that an estimator was fitted to."""

    keys: list[Hashable]  # their labels, or for an array their positions
    has_names: bool

    @classmethod
    def of(cls, fitted: Fitted) -> Self | None:
        """Return None if it is not fitted, or starts with a step that takes no table."""
        if steps := [x for _, x in getattr(fitted, "steps", ()) if hasattr(x, "fit")]:
            return cls.of(steps[0])
        if (names := getattr(fitted, "feature_names_in_", None)) is not None:
            return cls(list(names), True)
        if not hasattr(fitted, "n_features_in_"):
            return None
        return cls(list(getattr(fitted, "_labels", None) or range(fitted.n_features_in_)), False)

    def names(self) -> list[str]:
        """Return the names of the columns as `get_feature_names_out` takes them."""
        return [str(key) if self.has_names else f"x{j}" for j, key in enumerate(self.keys)]

    def cells_of(self, row: Record) -> Sequence[object]:
        """Return a cell for each column."""
        is_flat = hasattr(row, "__len__") and getattr(row, "ndim", 1) == 1
        if not is_flat or isinstance(row, str | bytes | Set):
            raise TypeError(f"a row is a dict or a 1-D sequence of cells, not {type(row).__name__}")
        is_keyed = hasattr(row, "keys") and (self.has_names or set(row.keys()) == set(self.keys))
        if isinstance(row, Mapping) or is_keyed:
            return cells_by_key(dict(cast(Mapping, row)), self.keys)
        if len(row) != len(self.keys):
            raise ValueError(f"the row has {len(row)} cells, and fit saw {len(self.keys)}")
        return row.tolist() if is_floats(row) else list(row)

    def table(self, rows: Sequence[Record]) -> Container:
        listed = list(map(self.cells_of, rows))
        cells = np.array(rows) if all(map(is_floats, rows)) else listed
        return table_of_rows(cells, self.keys if self.has_names else None)


def is_floats(row: Record) -> TypeGuard[np.ndarray]:
    return type(row) is np.ndarray and row.dtype.kind == "f"


def takes_records(fitted: Fitted, X: object) -> bool:
    """Return whether X is a list of dicts that stands for a table of the fitted columns."""
    return are_records(X) and Heading.of(fitted) is not None


def for_records(
    fitted: Fitted, method: Callable[[Container], Container], rows: Container
) -> Container:
    """Return a method's result for a list of dicts: an array, unless `set_output` is set."""
    heading = Heading.of(fitted)
    assert heading is not None
    result = method(heading.table(rows))
    return result if fitted._chosen_library() else result_array(result)
