"""Dropping the columns that say nothing new."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from cuprep.base.arguments import Rule, number
from cuprep.base.selector import Selector
from cuprep.data.selection import find_columns
from cuprep.data.sources import Source
from cuprep.integration.redundant.categories import redundant_categories
from cuprep.integration.redundant.numbers import redundant_numbers


class RedundancyFilter(Selector):
    """Drop each column that is constant, or that earlier kept columns already hold.

    A number goes if it is strongly correlated with one such column, or an exact linear
    combination of several. A category goes if it is another under different labels, and so
    does the later of a category and its integer code. Nothing goes for the sake of an identifier,
    a few rows or shared outliers, or if it has values where the columns that would stand for it
    have none.

    Parameters
    ----------
    threshold : float, default=0.95
        The Pearson correlation, of either sign, beyond which the later of two numbers goes.
        At 1, only exact relations count.
    categorical : name or list of names, optional
        Numeric columns to treat as categories, such as codes.

    Attributes
    ----------
    dropped_ : dict
        The reason for each dropped column, by its label. The keys are positions for an array,
        and for a frame whose labels repeat.

    Examples
    --------
    >>> from cuprep import RedundancyFilter
    >>> X = [[i % 4, i % 5, i % 4 + i % 5, 7] for i in range(20)]
    >>> RedundancyFilter().fit(X).dropped_
    {2: 'a linear combination of column 0, column 1', 3: 'constant'}
    """

    _cell_work = 160, 40
    _rules: ClassVar[dict[str, Rule]] = {
        "threshold": number(lambda r: 0 < r <= 1, "above 0 and at most 1")
    }
    _reads = "columns"
    _reasons: dict[int, str]

    def __init__(
        self, threshold: float = 0.95, *, categorical: Hashable | Sequence[Hashable] = None
    ) -> None:
        self.threshold = threshold
        self.categorical = categorical

    def _fit(self, source: Source) -> None:
        table = source.table
        is_number = np.array([table.kind(j) == "numeric" for j in range(table.n_columns)])
        if self.categorical is not None:
            is_number[find_columns(table, self.categorical, "categorical")] = False
        reasons: dict[int, str] = {}
        needed: set[int] = set()
        numbers = np.flatnonzero(is_number).tolist()
        if categories := np.flatnonzero(~is_number).tolist():
            reasons, needed = redundant_categories(source, categories, numbers)
        if numbers := [j for j in numbers if j not in reasons]:
            reasons |= redundant_numbers(source, numbers, self.threshold, needed)
        if table.n_rows == 1:  # in which every column looks constant
            reasons = {}
        self._support = np.ones(table.n_columns, bool)
        self._support[list(reasons)] = False
        self._reasons = dict(sorted(reasons.items()))

    @property
    def dropped_(self) -> dict[Hashable, str]:
        self._require_fitted()
        labels = self._input_labels()
        are_keys = self._labels is not None and len(set(labels)) == len(labels)
        return {labels[j] if are_keys else j: reason for j, reason in self._reasons.items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
