"""What the selectors that rank columns against a target share."""

from typing import Any

import numpy as np

from cuprep.base.arguments import NONE, integer, one_of
from cuprep.data import Table
from cuprep.data.targets import as_target
from cuprep.legacy.selector import Selector
from cuprep.messages import warn

HOW_MANY = NONE | integer(1) | one_of("all")


class RankedSelector(Selector):
    k: Any
    scores_: np.ndarray
    ranking_: np.ndarray

    @property
    def _most(self) -> int | None:
        return None if self.k == "all" else self.k

    def _table_and_target(self, X: Any, y: Any) -> tuple[Table, Table]:
        table = self._table_to_fit(X)
        target = as_target(y, table, self)
        if self._most is not None and self._most > table.n_columns:
            raise ValueError(
                f"k={self.k} is more than the number of columns: X has {table.n_columns} feature(s)"
            )
        return table, target

    def _keep_best(
        self,
        table: Table,
        order: np.ndarray,
        passed: np.ndarray,
        is_identifier: np.ndarray,
        **state: Any,
    ) -> None:
        """Keep the first `k` in this order of the columns that passed, and never an identifier."""
        order = order[np.argsort(is_identifier[order], kind="stable")]
        if self._most is not None and self._most > (n_usable := int((~is_identifier).sum())):
            warn(f"k={self.k}, but only {n_usable} of the columns are not identifiers")
        support = np.zeros(table.n_columns, bool)
        support[order[(passed & ~is_identifier)[order]][: self._most]] = True
        self._set_fitted(table, _support=support, ranking_=np.argsort(order) + 1, **state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
