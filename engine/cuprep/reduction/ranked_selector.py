"""What the selectors that rank columns against a target share."""

import numpy as np

from cuprep.base.arguments import NONE, integer, one_of
from cuprep.base.selector import Selector
from cuprep.data import Table
from cuprep.data.sources import Source
from cuprep.data.targets import as_target
from cuprep.data.types import Container
from cuprep.messages import warn

HOW_MANY = NONE | integer(1) | one_of("all")


class RankedSelector(Selector):
    _uses_target = True

    k: int | str | None
    scores_: np.ndarray
    ranking_: np.ndarray

    @property
    def _most(self) -> int | None:
        return None if isinstance(self.k, str) else self.k

    def _target_of(self, source: Source) -> Table:
        table = source.table
        target = as_target(source.y, table, self)
        if self._most is not None and self._most > table.n_columns:
            raise ValueError(
                f"k={self.k} is more than the number of columns: X has {table.n_columns} feature(s)"
            )
        return target

    def _keep_best(
        self, table: Table, order: np.ndarray, passed: np.ndarray, is_identifier: np.ndarray
    ) -> None:
        """Keep the first `k` in this order of the columns that passed, and never an identifier."""
        order = order[np.argsort(is_identifier[order], kind="stable")]
        if self._most is not None and self._most > (n_usable := int((~is_identifier).sum())):
            warn(f"k={self.k}, but only {n_usable} of the columns are not identifiers")
        support = np.zeros(table.n_columns, bool)
        support[order[(passed & ~is_identifier)[order]][: self._most]] = True
        self._support, self.ranking_ = support, np.argsort(order) + 1

    def __sklearn_tags__(self) -> Container:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
