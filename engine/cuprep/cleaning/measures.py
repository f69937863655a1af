"""Which numeric columns measure something, and so can have outliers."""

from collections.abc import Hashable, Sequence

import numpy as np

from cuprep.data.headings import names_codes, names_rows
from cuprep_kernels.moments import Moments


def is_indicator(summary: Moments) -> np.ndarray:
    """Only zeros and ones have the greatest variance that values from 0 to 1 can have."""
    is_unit = (summary.low == 0) & (summary.high == 1) & (summary.origin == 0)
    share = np.where(is_unit, summary.mean, 0)
    return is_unit & (summary.squares >= summary.n_values * share * (1 - share) * (1 - 1e-7))


def identifies(summary: Moments, names: Sequence[Hashable] | None) -> np.ndarray:
    """Whether each column's counting or its name shows that its numbers are labels.

    Numbers that count the rows, in any order, are told by their range, mean and variance.
    """
    n, low, high = summary.n_values, summary.low, summary.high
    with np.errstate(over="ignore", invalid="ignore"):
        found = (high - low + 1 == n) & (np.abs(summary.mean - (low + high) / 2) * n < 0.5)
        found &= np.abs(summary.squares - n * (n * n - 1) / 12) <= 1e-9 * summary.squares
    if names is not None:
        found |= np.array([names_rows(name) or names_codes(name) for name in names])
    return found & (low == np.floor(low)) & (high == np.floor(high))
