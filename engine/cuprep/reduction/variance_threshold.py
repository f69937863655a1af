"""Dropping the columns that hardly vary."""

from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.base.arguments import Rule, number
from cuprep.base.attributes import fitted_array
from cuprep.base.selector import Selector
from cuprep.data.sources import Source


class VarianceThreshold(Selector):
    """Keep the columns whose variance is above a threshold. Missing cells are skipped.

    Parameters
    ----------
    threshold : float, default=0.0
        With 0, only the columns that hold one value or none are dropped.

    Attributes
    ----------
    variances_ : ndarray
        Each column's variance. With a threshold of 0, a whole column has its range if that is less.

    Examples
    --------
    >>> from cuprep import VarianceThreshold
    >>> VarianceThreshold().fit_transform([[7, 1], [7, 3]]).tolist()
    [[1], [3]]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "threshold": number(lambda v: 0 <= v < np.inf, "of at least 0")
    }
    _reads, _takes_sparse = "passes", True
    _cell_work = 50, 40

    def __init__(self, threshold: float = 0.0) -> None:
        self.threshold = threshold

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments()
        self.variances_ = stats.variance * ~stats.is_constant
        if self.threshold == 0:
            ranges = np.where(stats.n_values == stats.n_rows, stats.range, np.inf)
            self.variances_ = np.minimum(self.variances_, ranges)
        if not self._support.any():
            cause = " (X contains only one sample)" if stats.n_rows == 1 else ""
            raise ValueError(
                f"No feature in X meets the variance threshold {self.threshold}{cause}"
            )

    @property
    def _support(self) -> np.ndarray:  # type: ignore[override]
        return fitted_array(self, "variances_", self.n_features_in_) > self.threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
