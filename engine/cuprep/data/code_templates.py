"""Source code that differs by the library of a table named `X`, for scripts that users run."""

from collections.abc import Hashable
from typing import NamedTuple

from cuprep.data import is_dask, is_scanned
from cuprep.data.table import Table
from cuprep.data.types import TableLike

_DROP = {"pandas": "X.drop(columns=[{}])", "pyarrow": "X.drop_columns([{}])"}
_COLLECT = {"pyarrow": ".read_all()", "polars": ".collect()"}
_COLLECT |= dict.fromkeys(["numpy", "pandas"], ".compute()")

RENAME = "X = X.set_axis"
"""The start of a call that takes new labels and `axis=1`. Only pandas' labels can need it."""


class CodeTemplates(NamedTuple):
    library: str
    is_list: bool  # which must become an array before any of this code runs
    collect: str = ""  # the call that brings a lazy result of X into memory

    @classmethod
    def of(cls, X: TableLike, table: Table) -> "CodeTemplates":
        if is_dask(X) or is_scanned(X):
            return cls(table.library, False, _COLLECT[table.library])
        return cls(table.library, False) if hasattr(X, "shape") else cls("numpy", True)

    @property
    def goes_by_position(self) -> bool:
        return self.library == "numpy"

    def keep_rows(self, mask: str) -> str:
        """Return the statement that keeps the rows that the mask of this name marks."""
        return f"X = X[{mask}]" if self.library in ("numpy", "pandas") else f"X = X.filter({mask})"

    def split_off(self, label: Hashable) -> str:
        """Return the statements that move a column from `X` to `y`."""
        if self.goes_by_position:
            others = f"[j for j in range(X.shape[1]) if j != {label}]"
            return f"y = X[:, {label}]\nX = X[:, {others}]"
        return f"y = X[{label!r}]\nX = " + _DROP.get(self.library, "X.drop([{}])").format(
            repr(label)
        )
