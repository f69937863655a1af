"""Whether there is enough data to tell a relation from a coincidence. Evidence is in nats."""

import math

import numpy as np
from scipy import special

# Expected among all the pairs of a table's unrelated columns. An exact match loses no value of
# the table at hand, so less is asked of it, and only tables of a few rows come near its bar.
_FALSE_CORRELATIONS = 1e-3
_FALSE_MATCHES = 0.101
_FALSE_MATCH = 0.01  # of any one pair
_LEAST_UNUSUAL = 3  # rows that differ from a column's most common value
_LEAST_ROWS = 5


def needed_evidence(n_columns: int, n_terms: int = 1) -> float:
    among_all = math.log(_n_pairs(n_columns) / _FALSE_MATCHES) + (n_terms - 1) * math.log(2)
    return max(among_all, -math.log(_FALSE_MATCH))


def needed_rows(n_terms: int) -> int:
    """Any fit matches `n_terms + 1` rows, so a combination needs 2 to 5 more."""
    return max(n_terms + 1 + min(max(n_terms, 2), 5), _LEAST_ROWS)


def orderings(counts: np.ndarray) -> float:
    """The log of the number of ways to order values with these counts.

    An unrelated column matches one of them by chance, so no match is better evidence than this.
    """
    if len(counts) < 2 or counts.sum() - counts.max() < min(_LEAST_UNUSUAL, counts.sum() // 2):
        return 0.0
    return float(special.gammaln(counts.sum() + 1) - special.gammaln(counts + 1).sum())


def least_correlation(n_rows: np.ndarray, n_columns: int) -> np.ndarray:
    """The |r| that Student's test asks of so many rows."""
    sizes, which = np.unique(n_rows, return_inverse=True)
    chance = _FALSE_CORRELATIONS / _n_pairs(n_columns)
    unexplained = special.betaincinv((sizes - 2).clip(1) / 2, 0.5, chance)
    return np.where(sizes > 3, np.sqrt(1 - unexplained), np.inf)[which]


def reason_if_constant(n_values: int) -> str:
    return "constant" if n_values else "constant: every cell is missing"


def _n_pairs(n_columns: int) -> int:
    return max(math.comb(n_columns, 2), 1)
