"""Whether there is enough data to tell a relation from a coincidence. Evidence is in nats."""

import math

import numpy as np
from scipy import special

_FALSE_ALARMS = 1e-3  # expected among all the pairs of a table's unrelated columns
_LEAST_UNUSUAL = 3  # rows that differ from a column's most common value

SPARE_ROWS = 5  # beyond those that any fit of so many terms would match


def needed_evidence(n_columns: int) -> float:
    return math.log(max(math.comb(n_columns, 2), 1) / _FALSE_ALARMS)


def orderings(counts: np.ndarray) -> float:
    """The log of the number of ways to order values with these counts.

    An unrelated column matches one of them by chance, so no match is better evidence than this.
    """
    if not len(counts) or counts.sum() - counts.max() < _LEAST_UNUSUAL:
        return 0.0
    return float(special.gammaln(counts.sum() + 1) - special.gammaln(counts + 1).sum())


def least_correlation(n_rows: np.ndarray, evidence: float) -> np.ndarray:
    """The |r| that Student's test asks of so many rows."""
    sizes, which = np.unique(n_rows, return_inverse=True)
    spare = sizes - 2
    unexplained = special.betaincinv(spare.clip(1) / 2, 0.5, math.exp(-evidence))
    return np.where(spare >= SPARE_ROWS, np.sqrt(1 - unexplained), np.inf)[which]


def reason_if_constant(n_values: int) -> str:
    return "constant" if n_values else "constant: every cell is missing"
