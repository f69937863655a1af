"""Step 2: put the indicators on one scale."""

import numpy as np

from cuprep.clustering.equivalence.indicators import Indicators
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import namespace

METHODS = ("minmax", "zscore", "max")

_AT_THE_MEAN = 1e-12  # a smaller z-score is rounding, which must not give a row a direction


def standardise(indicators: Indicators, summary: Moments, method: str | None) -> Indicators:
    """In place. A constant column becomes 0, or under "max" its sign."""
    if method is None:
        return indicators
    (rows, origin), xp = indicators, namespace(indicators.rows)
    is_constant = summary.is_constant
    if is_constant.any():
        rows[...] = xp.where(xp.asarray(is_constant), xp.asarray(summary.low), rows)
    if method == "max":
        largest = np.maximum(np.abs(summary.low + origin), np.abs(summary.high + origin))
        largest[largest == 0] = 1
        rows /= xp.asarray(largest)
        return Indicators(rows, origin / largest)
    if method == "minmax":
        rows -= xp.asarray(summary.low)
        rows /= xp.asarray(np.where(is_constant, 1, summary.high - summary.low))
    else:
        rows -= xp.asarray(summary.shift)
        rows -= xp.asarray(summary.offset)
        rows /= xp.asarray(np.where(is_constant, np.inf, np.sqrt(summary.squares / len(rows))))
        rows *= xp.abs(rows) > _AT_THE_MEAN
    return Indicators(rows, np.zeros_like(origin))
