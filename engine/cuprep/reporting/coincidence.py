"""Whether chance explains that a row occurs again.

Every estimate is from the table's distinct rows, which accidental copies do not disturb, and errs
towards chance: a copy that stays costs less than an observation that goes.
"""

import numpy as np
from scipy.special import gammainc

from cuprep.parsing.kinds import Levels

_MOST_COLUMNS = 24  # the most distinctive are weighed
_ENOUGH_PAIRS = 10
_MOST_BY_CHANCE = 0.05  # of the rows that are taken for copies
_SIGNIFICANCE = 1e-3


def are_beyond_chance(columns: list[Levels], sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Return, for each repeated row, whether its values are too rare together to meet twice.

    `columns` hold distinct rows, the most distinctive column first. The first rows are those that
    repeat, and `sizes` says how often each occurs.
    """
    n_pairs, n_repeated = n_rows * (n_rows - 1) / 2, len(sizes)
    # One column proves nothing, so all its ties are put down to chance, those in question too.
    first = np.maximum(_shares(columns[0]).take(columns[0].codes), _n_pairs(sizes) / n_pairs)
    expected = n_pairs * (first * _chances(columns))[:n_repeated]  # were all rows as likely
    ordered, counts = np.sort(expected), np.arange(1, n_repeated + 1)
    is_clear = (ordered <= _MOST_BY_CHANCE * counts) & (gammainc(counts, ordered) <= _SIGNIFICANCE)
    return expected <= ordered[is_clear].max(initial=-1)


def by_distinctiveness(columns: list[Levels]) -> list[Levels]:
    """Return the columns that are worth weighing, with the fewest equal pairs first."""
    return sorted(columns, key=lambda column: _n_pairs(column.counts))[:_MOST_COLUMNS]


def _chances(columns: list[Levels]) -> np.ndarray:
    """Return, for each row, the chance that one which equals it in the first column does so in all.

    Each column counts by the share of its value, or by how often it agrees where more distinctive
    ones do, if that is more often.
    """
    groups = columns[0].codes.astype(np.int64)
    chances, shuffled = np.ones(len(groups)), np.random.default_rng(0).permutation(len(groups))
    neighbours, is_whole = [_neighbours(groups, shuffled)], groups > 0
    for column in columns[1:]:
        codes = column.codes.astype(np.int64)
        is_whole = is_whole & (codes > 0)
        n_before = _n_pairs(np.bincount(groups[is_whole]))
        groups = np.unique(groups * len(column.counts) + codes, return_inverse=True)[1]
        # One pair that keeps agreeing may be a near copy, and says nothing of chance.
        jointly = (_n_pairs(np.bincount(groups[is_whole])) - 1) / (n_before + 1)
        given = max(jointly, *(_agreement(codes, *pairs) for pairs in neighbours))
        chances *= np.maximum(_shares(column).take(codes), given)
        neighbours.append(_neighbours(codes, shuffled))
    return chances


def _n_pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1.0)) / 2


def _shares(column: Levels) -> np.ndarray:
    """Return the chance of each value in another row. Missing cells and zeros fill whole rows."""
    counts, labels, n = column.counts, column.labels, len(column.codes)
    n_tied = counts[counts > 1].sum() + 2
    if labels.dtype.kind in "fiu" and len(labels) > 1:  # values a step apart might have been equal
        steps = np.diff(labels.astype(np.float64) / 2)
        n_tied = max(n_tied, np.count_nonzero(steps <= 1.001 * steps.min()))
    shares = np.minimum((counts - 1 + min(n_tied / n, 1)) / max(n - 1, 1), 1)
    shares[0] = 1
    if labels.dtype.kind == "f":
        shares[1:][labels == 0] = 1
    return shares


def _neighbours(codes: np.ndarray, shuffled: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return pairs of rows that are equal in a column, or else adjacent, and how far apart."""
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    a, b = order[:-1], order[1:]
    is_equal = (codes[a] == codes[b]) & (codes[a] > 0)
    return (a[is_equal], b[is_equal], 0) if is_equal.sum() >= _ENOUGH_PAIRS else (a, b, 1)


def _agreement(codes: np.ndarray, a: np.ndarray, b: np.ndarray, reach: int) -> float:
    """Return the share of these pairs that agree in a column, less the few that any would give."""
    x, y = codes[a], codes[b]
    distances = np.abs(x - y)[(x > 0) & (y > 0)]
    by_chance = 2 * reach * len(distances) / max(codes.max(), 1)
    n_near = np.count_nonzero(distances <= reach) - 2 * by_chance - 2
    return float(max(np.count_nonzero(distances == 0), n_near) / max(len(distances), 1))
